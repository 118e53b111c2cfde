// The residual and the error bound by iteration, on a log scale, while and after solving.

import { getColour } from "../support/colours.js";
import { findElement } from "../support/dom.js";
import { formatCount, formatNumber } from "../support/format.js";
import { createColourKey } from "../support/legend.js";
import { Plot, makeAxisTitle } from "../support/plot.js";

const MAX_ENTRIES = 1000;
const LINES = /** @type {const} */ ([
  { field: "error_bound", label: "Error bound", shade: "series-5" },
  { field: "residual", label: "Residual", shade: "series-3" },
]);

const card = findElement("section", "convergence-card");
const plot = new Plot("convergence");

/** A trace that arrives an entry at a time, and thins itself to stay small. */
export class LiveTrace {
  /** @type {TraceEntry[]} */
  #kept = [];
  #stride = 1;
  #seen = 0;
  /** @type {TraceEntry | undefined} */
  latest;

  /** @param {TraceEntry} entry */
  add(entry) {
    this.latest = entry;
    if (this.#seen++ % this.#stride === 0) {
      this.#kept.push(entry);
    }
    if (this.#kept.length > MAX_ENTRIES) {
      this.#kept = this.#kept.filter((_, index) => index % 2 === 0);
      this.#stride *= 2;
    }
  }

  get entries() {
    return this.latest ? [...new Set([...this.#kept, this.latest])] : [];
  }
}

/** Labels at most seven whole powers of ten. @param {import("chart.js").Scale} axis */
function makePowerTicks(axis) {
  const [low, high] = [Math.ceil(Math.log10(axis.min)), Math.floor(Math.log10(axis.max))];
  const step = Math.max(1, Math.ceil((high - low) / 6));
  const length = Math.floor((high - low) / step) + 1;
  axis.ticks = Array.from({ length }, (_, i) => ({ value: Number(`1e${high - i * step}`) }));
  axis.ticks.reverse();
}

/**
 * @param {TraceEntry[]} trace
 * @returns {import("../support/plot.js").Configuration}
 */
function describeChart(trace) {
  const datasets = LINES.map(({ field, label, shade }) => ({
    label,
    // A log scale has no place for an exact 0, nor for a bound that is not known.
    data: trace.map((entry) => ({ x: entry.iteration, y: entry[field] ?? 0 })).filter(({ y }) => y),
    borderColor: getColour(shade),
    backgroundColor: getColour(shade),
    borderWidth: 2,
    clip: 4, // The last point lies on the frame.
    pointRadius: trace.length > 40 ? 0 : 2.5,
  }));
  const shown = datasets.filter(({ data }) => data.length);
  const powers = shown.flatMap(({ data }) => data.map(({ y }) => Math.log10(y)));
  findElement("div", "convergence-key").replaceChildren(
    ...shown.map(({ label, borderColor }) => createColourKey(label, borderColor)),
  );
  return {
    type: "line",
    data: { datasets },
    options: {
      interaction: { mode: "nearest", intersect: false },
      scales: {
        x: {
          type: "linear",
          min: 0,
          max: trace[trace.length - 1].iteration,
          title: makeAxisTitle("Iteration"),
          grid: { display: false },
          ticks: { precision: 0, maxTicksLimit: 6, maxRotation: 0, includeBounds: false },
        },
        y: {
          type: "logarithmic",
          min: 10 ** (Math.ceil(Math.min(...powers)) - 1),
          max: 10 ** (Math.floor(Math.max(...powers)) + 1),
          afterBuildTicks: makePowerTicks,
          ticks: { callback: (value) => Number(value).toExponential(0).replace("e+", "e") },
        },
      },
      plugins: {
        tooltip: {
          callbacks: {
            title: ([{ parsed }]) => `Iteration ${formatCount(parsed.x)}`,
            label: ({ dataset, parsed }) => `${dataset.label}: ${formatNumber(parsed.y, 3)}`,
          },
        },
      },
    },
  };
}

/** @param {TraceEntry[]} trace */
export function showConvergence(trace) {
  card.hidden = !trace.some((entry) => entry.residual || entry.error_bound);
  if (!card.hidden) {
    findElement("p", "convergence-meaning").textContent = trace.some((entry) => entry.residual)
      ? "The residual is what one more step would change. The bound is the proven worst error."
      : "Each step is exact, so the bound holds only rounding error.";
    plot.draw(() => describeChart(trace));
  }
}
