// Simulated returns of policies: their means with error bars, and a table.

import { getColour } from "../support/colours.js";
import { findElement, createTable } from "../support/dom.js";
import { formatCount, formatNumber, quoteName } from "../support/format.js";
import { Plot, makeAxisTitle, makeNamedAxis } from "../support/plot.js";

const ERRORS_FOR_95_PERCENT = 1.96;
const MAX_DECIMAL_PLACES = 6;
const CAP = 6; // pixels

const plot = new Plot("returns-chart");

/**
 * A mean, cut off at the second digit of its margin.
 * @param {number} mean
 * @param {number} standardError
 */
function formatInterval(mean, standardError) {
  const margin = ERRORS_FOR_95_PERCENT * standardError;
  const places = 1 - Math.floor(Math.log10(margin));
  return places >= 0 && places <= MAX_DECIMAL_PLACES
    ? `${mean.toFixed(places)} ± ${margin.toFixed(places)}`
    : `${formatNumber(mean, 5)} ± ${formatNumber(margin, 2)}`;
}

/**
 * @param {Returns[]} results
 * @param {string} title
 * @returns {import("../support/plot.js").Configuration}
 */
function describeChart(results, title) {
  const colours = [getColour("series-1"), getColour("series-7")];
  const bars = results.map(({ mean, std_error }) =>
    [-1, 1].map((side) => mean + side * ERRORS_FOR_95_PERCENT * std_error),
  );
  /** @param {import("../support/plot.js").LiveChart} chart */
  const paintBars = ({ ctx: context, scales }) =>
    bars.forEach((ends, row) => {
      const [left, right] = ends.map((end) => scales.x.getPixelForValue(end));
      const y = scales.y.getPixelForValue(row);
      const caps = [left, right].map((x) => `M${x} ${y - CAP}v${2 * CAP}`).join("");
      Object.assign(context, { strokeStyle: colours[row], lineWidth: 2 });
      context.stroke(new Path2D(`M${left} ${y}H${right}${caps}`));
    });
  const [low, high] = [Math.min(...bars.flat()), Math.max(...bars.flat())];
  const margin = (high - low) / 10 || 1;
  const data = results.map(({ mean }, row) => ({ x: mean, y: row }));
  return {
    type: "scatter",
    data: { datasets: [{ data, backgroundColor: colours, pointRadius: 4 }] },
    plugins: [{ id: "error-bars", beforeDatasetsDraw: paintBars }],
    options: {
      events: [],
      scales: {
        x: {
          title: makeAxisTitle(`${title}, with its 95% interval`),
          min: low - margin,
          max: high + margin,
          ticks: { maxTicksLimit: 7, includeBounds: false },
        },
        y: { ...makeNamedAxis("", results.length, (row) => results[row].name), reverse: true },
      },
    },
  };
}

/**
 * @param {Returns[]} results the optimal policy's, then the user's
 * @param {{start: Name, steps: number, episodes: number}} trial
 * @param {boolean} minimises
 */
export function showReturns(results, { start, steps, episodes }, minimises) {
  const title = minimises ? "Mean cost" : "Mean return";
  const { difference, difference_std_error } = results[1];
  findElement("p", "returns-verdict").textContent =
    `Over ${formatCount(episodes, "run")} of ${formatCount(steps, "step")} from state ${quoteName(start)}, with the same luck ` +
    `for both, yours differs by ${formatInterval(difference, difference_std_error)}.`;
  plot.draw(() => describeChart(results, title));
  const columns = [title, "Exact, for these steps"].map((text) => ({ title: text, numeric: true }));
  const rows = results.map((one) => [
    one.name,
    formatInterval(one.mean, one.std_error),
    formatNumber(one.expected, 5),
  ]);
  findElement("div", "returns").replaceChildren(
    createTable([{ title: "Policy" }, ...columns], rows),
  );
}
