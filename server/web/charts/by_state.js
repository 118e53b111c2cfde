// Describes a chart of one number for each state: bars for a few states, a thinned line for many.

import { formatNumber, truncateText } from "../support/format.js";
import { makeAxisTitle, makeNamedAxis } from "../support/plot.js";
import { downsample } from "../support/series.js";

/**
 * @typedef {object} Series
 * @property {string} title
 * @property {ArrayLike<number>} values
 * @property {string} colour
 * @property {(state: number) => string} [barColour]
 * @property {(index: number) => Name} [nameOf] if the values are indices of names, to be
 *   drawn in steps
 */

const MAX_BARS = 60;
const AXIS_WIDTH = 72; // The same for all, so that stacked charts line up.

/** @param {Solution} solution */
export function fitsBars(solution) {
  return solution.length <= MAX_BARS;
}

/**
 * @param {Solution} solution
 * @param {Series} series
 * @param {(state: number) => void} onSelect
 * @returns {import("../support/plot.js").Configuration}
 */
export function describeByState(solution, { title, values, colour, barColour, nameOf }, onSelect) {
  const data = downsample(values);
  const margin = Math.max(0.5, solution.length / 100); // Keeps the end states off the frame.
  const asBars = fitsBars(solution) && !nameOf;
  const formatValue = (/** @type {number} */ value) =>
    nameOf ? String(nameOf(value)) : formatNumber(value);
  const dataset = asBars
    ? {
        data,
        backgroundColor: data.map(({ x }) => barColour?.(x) ?? colour),
        maxBarThickness: 64,
        borderRadius: 2,
      }
    : {
        data,
        borderColor: colour,
        backgroundColor: colour,
        borderWidth: 2,
        pointRadius: fitsBars(solution) ? 2 : 0,
        stepped: nameOf ? /** @type {const} */ ("middle") : false,
      };
  return {
    type: asBars ? "bar" : "line",
    data: { datasets: [dataset] },
    options: {
      interaction: { mode: "nearest", axis: "x", intersect: false },
      onClick: (_, [nearest]) => nearest && onSelect(data[nearest.index].x),
      scales: {
        x: {
          ...makeNamedAxis("State", solution.length, (state) => solution.getStateName(state)),
          min: -margin,
          max: solution.length - 1 + margin,
        },
        y: {
          title: makeAxisTitle(title),
          afterFit: (axis) => (axis.width = Math.max(axis.width, AXIS_WIDTH)),
          bounds: nameOf ? "data" : "ticks",
          ticks: {
            maxTicksLimit: 6,
            includeBounds: false,
            precision: nameOf ? 0 : undefined,
            callback: (value) => truncateText(formatValue(Number(value)), 10),
          },
        },
      },
      plugins: {
        tooltip: {
          callbacks: {
            title: ([{ parsed }]) => `State ${solution.getStateName(parsed.x)}`,
            label: ({ parsed }) => `${title}: ${formatValue(parsed.y)}`,
          },
        },
      },
    },
  };
}
