// A Chart.js chart in the page's style, drawn again when the theme changes.

import { getColour, onThemeChange } from "./colours.js";
import { createElement, findElement } from "./dom.js";
import { truncateText } from "./format.js";

/** @typedef {import("chart.js").ChartConfiguration<"bar" | "line" | "scatter">} Configuration */
/** @typedef {import("chart.js").Chart} LiveChart */

export class Plot {
  /** @type {{destroy(): void, draw(): void} | null} */
  #chart = null;
  /** @type {(() => Configuration) | null} */
  #describe = null;
  #canvas = createElement("canvas");

  /** @param {string} id of the div that sets its size and names it for a screen reader */
  constructor(id) {
    this.box = findElement("div", id);
    this.box.append(this.#canvas);
    onThemeChange(() => this.#describe && this.draw(this.#describe));
  }

  /** @param {() => Configuration} describe */
  draw(describe) {
    this.#describe = describe;
    this.#chart?.destroy();
    applyStyle();
    this.#chart = new Chart(this.#canvas, describe());
  }

  /** Paints the same chart again, for a plugin whose state has changed. */
  repaint() {
    this.#chart?.draw();
  }
}

function applyStyle() {
  Object.assign(Chart.defaults, {
    animation: false,
    maintainAspectRatio: false,
    locale: "en",
    color: getColour("muted"),
    borderColor: getColour("line"),
  });
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  Chart.defaults.plugins.legend.display = false;
  Chart.defaults.plugins.tooltip.displayColors = false;
}

/** @param {string} text */
export function makeAxisTitle(text) {
  return { display: true, text };
}

/**
 * An axis over indices 0..length-1, labelled with their names.
 * @param {string} title
 * @param {number} length
 * @param {(index: number) => Name} nameOf
 */
export function makeNamedAxis(title, length, nameOf) {
  const most = length <= 12 ? 12 : 8;
  const rough = Math.max(1, length / most);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  // Where names count up in ones, as stock levels do, the round ones are labelled.
  const [first, last] = [nameOf(0), nameOf(length - 1)];
  const offset =
    typeof first === "number" && last === first + length - 1
      ? ((-Math.round(first) % step) + step) % step
      : 0;
  return {
    type: /** @type {const} */ ("linear"),
    min: -0.5,
    max: length - 0.5,
    offset: false,
    title: makeAxisTitle(title),
    grid: { display: false, offset: false },
    afterBuildTicks: (/** @type {import("chart.js").Scale} */ axis) => {
      axis.ticks = Array.from({ length: Math.ceil((length - offset) / step) }, (_, i) => ({
        value: offset + i * step,
      }));
    },
    ticks: {
      callback: (/** @type {string | number} */ at) => truncateText(String(nameOf(Number(at))), 14),
    },
  };
}

/**
 * The index on one of a chart's named axes that the pointer is over.
 * @param {import("chart.js").Scale} axis
 * @param {number | null} pixel
 */
export function getIndexAt(axis, pixel) {
  const value = Math.round(axis.getValueForPixel(pixel ?? 0) ?? 0);
  return Math.max(0, Math.min(value, Math.floor(axis.max)));
}
