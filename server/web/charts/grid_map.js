// A gridworld's map, shaded by value, with an arrow for each state's action.

import { getColour, getRampColour } from "../support/colours.js";
import { findElement } from "../support/dom.js";
import { formatNumber } from "../support/format.js";
import { createColourKey, createRampKey } from "../support/legend.js";
import { Plot } from "../support/plot.js";
import { findExtremes, normalizeValue } from "../support/series.js";

/** @typedef {{left: number, top: number, size: number}} Square */
/** @typedef {{mark: string, state: number, level: number, action: Name | null}} Cell */
/** @typedef {(context: CanvasRenderingContext2D, at: Square, row: number, column: number) => void} Painter */

const QUARTER_TURNS = ["right", "down", "left", "up"];
const MARKS = new Map([
  ["#", { meaning: "wall", shade: "edge" }],
  ["G", { meaning: "goal", shade: "good" }],
  ["H", { meaning: "hazard", shade: "bad" }],
  ["C", { meaning: "cliff", shade: "series-2" }],
]);
const MIN_ARROW_PIXELS = 9; // pixels
const SPARSE_ARROW = 22; // pixels; where cells are too small, one arrow of this size stands for many
const MAX_CELLS = 200; // along each side; a larger map is sampled

const card = findElement("section", "map-card");
const plot = new Plot("map");
let markedState = -1;

class Grid {
  /**
   * @param {Solution} solution
   * @param {string[]} rows
   */
  constructor(solution, rows) {
    this.rows = rows;
    this.width = rows.reduce((widest, row) => Math.max(widest, row.length), 1);
    /** The state in each cell, or -1. The template names states "row,column". */
    this.states = new Int32Array(rows.length * this.width).fill(-1);
    for (let state = 0; state < solution.length; state++) {
      const [row, column] = String(solution.getStateName(state)).split(",");
      this.states[Number(row) * this.width + Number(column)] = state;
    }
  }

  /**
   * @param {number} row
   * @param {number} column
   */
  getStateAt(row, column) {
    return column >= 0 && column < this.width ? (this.states[row * this.width + column] ?? -1) : -1;
  }

  /** The top left cell, with the map centred. @param {{width: number, height: number}} canvas */
  getFirstSquare({ width, height }) {
    const size = Math.min(width / this.width, height / this.rows.length);
    return {
      left: (width - size * this.width) / 2,
      top: (height - size * this.rows.length) / 2,
      size,
    };
  }

  /**
   * Paints each block of `stride` by `stride` cells as the cell in its middle.
   * @param {import("../support/plot.js").LiveChart} chart
   * @param {number} stride
   * @param {Painter} painter
   */
  paint(chart, stride, painter) {
    const { left, top, size } = this.getFirstSquare(chart);
    /** @type {(first: number, length: number) => number} */
    const getMiddle = (first, length) => Math.min(first + Math.floor(stride / 2), length - 1);
    for (let row = 0; row < this.rows.length; row += stride) {
      for (let column = 0; column < this.width; column += stride) {
        const square = { left: left + column * size, top: top + row * size, size: size * stride };
        painter(chart.ctx, square, getMiddle(row, this.rows.length), getMiddle(column, this.width));
      }
    }
  }
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Square} square
 * @param {string} shade
 */
function paintSquare(context, { left, top, size }, shade) {
  context.fillStyle = shade;
  if (size < MIN_ARROW_PIXELS) {
    context.fillRect(Math.floor(left), Math.floor(top), Math.ceil(size), Math.ceil(size));
  } else {
    context.fillRect(left, top, size - 1, size - 1);
  }
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Square} square
 * @param {Name} action
 * @param {string} ink
 */
function paintArrow(context, { left, top, size }, action, ink) {
  context.save();
  context.translate(left + size / 2, top + size / 2);
  context.rotate((QUARTER_TURNS.indexOf(String(action)) * Math.PI) / 2);
  context.scale(size / 20, size / 20);
  Object.assign(context, { strokeStyle: ink, lineWidth: Math.max(1, 22 / size), lineCap: "round" });
  context.stroke(new Path2D("M-4.5 0H4.5M1.5 -3L4.5 0L1.5 3"));
  context.restore();
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Square} square
 * @param {string} letter
 * @param {string} ink
 */
function paintLetter(context, { left, top, size }, letter, ink) {
  const font = `600 ${size * 0.45}px ${Chart.defaults.font.family}`;
  Object.assign(context, { fillStyle: ink, font, textAlign: "center", textBaseline: "middle" });
  context.fillText(letter, left + size / 2, top + size / 2);
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Square} square
 * @param {Cell} cell
 * @param {string} ink
 */
function paintCellSigns(context, square, { mark, state, action }, ink) {
  if (action !== null) {
    paintArrow(context, square, action, ink);
  } else if (mark !== "#") {
    paintLetter(context, square, mark, ink);
  }
  if (state >= 0 && state === markedState) {
    Object.assign(context, { strokeStyle: ink, lineWidth: 2 });
    context.strokeRect(square.left + 1, square.top + 1, square.size - 3, square.size - 3);
  }
  if (mark === "S") {
    paintLetter(context, { ...square, size: square.size / 2.2 }, mark, ink);
  }
}

/**
 * Makes the functions that paint a cell's colour and its signs, and shows the key to the colours.
 * @param {Solution} solution
 * @param {Grid} grid
 * @returns {{paintGround: Painter, paintSigns: Painter}}
 */
function makeCellPainters({ result, valueTitle }, grid) {
  const moving = result.value.filter((_, state) => result.policy[state] !== null);
  const [low, high] = Object.values(findExtremes(moving)).map((index) => moving[index]);
  const [paper, text] = [getColour("card"), getColour("text")];
  const marks = [...MARKS].filter(([mark]) => grid.rows.some((row) => row.includes(mark)));
  const shades = new Map(marks.map(([mark, { shade }]) => [mark, getColour(shade)]));
  findElement("div", "map-key").replaceChildren(
    createRampKey(valueTitle, formatNumber(low, 3), formatNumber(high, 3)),
    ...marks.map(([, { meaning, shade }]) => createColourKey(meaning, getColour(shade))),
  );
  /** @type {(row: number, column: number) => Cell} */
  const getCellAt = (row, column) => {
    const [mark, state] = [grid.rows[row][column] ?? "#", grid.getStateAt(row, column)];
    const level = normalizeValue(result.value[state], low, high);
    return { mark, state, level, action: result.policy[state] ?? null };
  };
  return {
    paintGround(context, square, row, column) {
      const { mark, level, action } = getCellAt(row, column);
      paintSquare(
        context,
        square,
        action === null ? (shades.get(mark) ?? paper) : getRampColour(level),
      );
    },
    paintSigns(context, square, row, column) {
      const cell = getCellAt(row, column);
      paintCellSigns(
        context,
        square,
        cell,
        cell.action !== null && cell.level < 0.55 ? text : paper,
      );
    },
  };
}

/**
 * @param {Solution} solution
 * @param {Grid} grid
 * @param {(state: number) => void} onSelect
 * @returns {import("../support/plot.js").Configuration}
 */
function describeChart(solution, grid, onSelect) {
  const { paintGround, paintSigns } = makeCellPainters(solution, grid);
  /** @param {import("../support/plot.js").LiveChart} chart */
  const paint = (chart) => {
    const { size } = grid.getFirstSquare(chart);
    const longestSide = Math.max(grid.width, grid.rows.length);
    grid.paint(chart, Math.ceil(longestSide / MAX_CELLS), paintGround);
    grid.paint(chart, size < MIN_ARROW_PIXELS ? Math.ceil(SPARSE_ARROW / size) : 1, paintSigns);
  };
  return {
    type: "scatter",
    data: { datasets: [] },
    plugins: [{ id: "cells", afterDraw: paint }],
    options: {
      scales: { x: { display: false }, y: { display: false } },
      onClick: ({ x, y }, _, chart) => {
        const { left, top, size } = grid.getFirstSquare(chart);
        const state = grid.getStateAt(
          Math.floor(((y ?? 0) - top) / size),
          Math.floor(((x ?? 0) - left) / size),
        );
        if (state >= 0) {
          onSelect(state);
        }
      },
    },
  };
}

/**
 * @param {Solution} solution
 * @param {(state: number) => void} onSelect
 */
export function showGridMap(solution, onSelect) {
  const { template, parameters } = solution.source ?? {};
  card.hidden = template !== "gridworld" || !parameters?.map;
  if (!card.hidden) {
    const lines = [parameters?.map]
      .flat()
      .join("\n")
      .toUpperCase()
      .split(/[\r\n]/);
    const grid = new Grid(solution, lines.map((line) => line.trim()).filter(Boolean));
    plot.box.style.aspectRatio = `${grid.width} / ${grid.rows.length}`;
    plot.draw(() => describeChart(solution, grid, onSelect));
  }
}

/** Outlines the selected state. @param {number} state */
export function markOnMap(state) {
  markedState = state;
  if (!card.hidden) {
    plot.repaint();
  }
}
