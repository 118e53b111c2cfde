// A finite horizon's policy or value, as a heat map of states against periods.

import { formatAction } from "../client/solution.js";
import { makeActionColours, getRampColour } from "../support/colours.js";
import { getCheckedValue, findElement } from "../support/dom.js";
import { formatNumber } from "../support/format.js";
import { createActionKeys, createRampKey } from "../support/legend.js";
import { Plot, makeNamedAxis, getIndexAt } from "../support/plot.js";
import { findExtremes, normalizeValue } from "../support/series.js";

/** @typedef {{keys: (Node | string)[], colourAt(period: number, state: number): string}} Colouring */

const MAX_CELLS = 200; // along each side; beyond that, a cell shows the entry at its middle
/** The periods and the states that each key moves by. @type {Record<string, number[]>} */
const MOVES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowDown: [0, -1], ArrowUp: [0, 1] };

const card = findElement("section", "heat-card");
const kinds = findElement("fieldset", "heat-kind");
const readout = findElement("p", "heat-cell");
const plot = new Plot("heat");
let cursor = { period: 0, state: 0 };

/**
 * @param {Solution} solution
 * @param {(Name | null)[][]} policies
 * @returns {Colouring}
 */
function colourByAction(solution, policies) {
  const { actions, policy } = solution.result;
  const colourOf = makeActionColours(actions.length);
  return {
    keys: createActionKeys(actions, policy.includes(null)),
    colourAt: (period, state) => colourOf(solution.getActionIndex(policies[period][state])),
  };
}

/**
 * @param {Solution} solution
 * @param {number[][]} values
 * @returns {Colouring}
 */
function colourByValue(solution, values) {
  const ends = values.flatMap((row) => Object.values(findExtremes(row)).map((state) => row[state]));
  const [low, high] = Object.values(findExtremes(ends)).map((index) => ends[index]);
  return {
    keys: [createRampKey(solution.valueTitle, formatNumber(low, 4), formatNumber(high, 4))],
    colourAt: (period, state) => getRampColour(normalizeValue(values[period][state], low, high)),
  };
}

/**
 * Cuts an axis into cells on whole pixels.
 * @param {number} length
 * @param {number} from
 * @param {number} to
 */
function splitIntoCells(length, from, to) {
  const total = Math.min(length, MAX_CELLS);
  const getEdge = (/** @type {number} */ cell) => Math.round(from + ((to - from) * cell) / total);
  return Array.from({ length: total }, (_, cell) => ({
    index: Math.floor(((cell + 0.5) * length) / total),
    start: getEdge(cell),
    size: getEdge(cell + 1) - getEdge(cell),
  }));
}

/**
 * Spells out a cell, or the nearest one to it.
 * @param {Solution} solution
 * @param {number} column
 * @param {number} row
 */
function readCell(solution, column, row) {
  const { policy_by_period: policies = [], value_by_period: values = [] } = solution.result;
  const period = Math.max(0, Math.min(column, policies.length - 1));
  const state = Math.max(0, Math.min(row, solution.length - 1));
  cursor = { period, state };
  readout.textContent =
    `Period ${period}, state ${solution.getStateName(state)}: ` +
    `action ${formatAction(policies[period][state])}, ` +
    `${solution.valueTitle.toLowerCase()} ${formatNumber(values[period][state])}`;
}

/**
 * @param {Solution} solution
 * @param {(state: number) => void} onSelect
 * @returns {import("../support/plot.js").Configuration}
 */
function describeChart(solution, onSelect) {
  const { policy_by_period: policies = [], value_by_period: values = [] } = solution.result;
  const { keys, colourAt } =
    getCheckedValue(kinds) === "action"
      ? colourByAction(solution, policies)
      : colourByValue(solution, values.slice(0, policies.length));
  findElement("div", "heat-key").replaceChildren(...keys);

  /** @param {import("../support/plot.js").LiveChart} chart */
  const paint = ({ ctx: context, chartArea: area }) => {
    const rows = splitIntoCells(solution.length, area.bottom, area.top);
    for (const column of splitIntoCells(policies.length, area.left, area.right)) {
      for (const row of rows) {
        context.fillStyle = colourAt(column.index, row.index);
        context.fillRect(
          column.start,
          row.start,
          column.size - Number(column.size > 12),
          row.size + Number(row.size < -12),
        );
      }
    }
  };
  return {
    type: "scatter",
    data: { datasets: [] },
    plugins: [{ id: "cells", afterDraw: paint }],
    options: {
      scales: {
        x: makeNamedAxis("Periods from now", policies.length, (period) => period),
        y: makeNamedAxis("State", solution.length, (state) => solution.getStateName(state)),
      },
      onClick: (event, _, { scales }) => onSelect(getIndexAt(scales.y, event.y)),
      onHover: (event, _, { scales }) => {
        readCell(solution, getIndexAt(scales.x, event.x), getIndexAt(scales.y, event.y));
      },
    },
  };
}

/**
 * @param {Solution} solution
 * @param {(state: number) => void} onSelect
 */
export function showHeatMap(solution, onSelect) {
  card.hidden = !solution.result.policy_by_period?.length;
  if (!card.hidden) {
    readout.textContent = "Point at a cell to read it, or move among them with the arrow keys.";
    cursor = { period: 0, state: 0 };
    plot.box.onkeydown = (event) => {
      const move = MOVES[event.key];
      if (move && !event.altKey) {
        event.preventDefault();
        readCell(solution, cursor.period + move[0], cursor.state + move[1]);
      }
    };
    const draw = () => plot.draw(() => describeChart(solution, onSelect));
    kinds.onchange = draw;
    draw();
  }
}
