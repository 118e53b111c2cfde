// Shows a solution, and keeps what the user has done with it: the selected state and the edits.

import { clearEditForm, showEdits, suggestState, appendEdit } from "../inputs/edits.js";
import { findElement } from "../support/dom.js";
import { comparePolicy, hideComparison } from "./compare.js";
import { markOnMap, showGridMap } from "../charts/grid_map.js";
import { showHeatMap } from "../charts/heat_map.js";
import { showPolicyChart } from "../charts/policy_chart.js";
import { hideStateDetail, showStateDetail } from "./state_detail.js";
import { showStateTable, showPageOfState } from "./state_table.js";
import { showSummary } from "./summary.js";

// A solve this small may be repeated unasked, to show a state's Q.
const SMALL = { transitions: 1e6, iterations: 1000 };

const result = findElement("div", "answer");
const compareCard = findElement("section", "compare-card");

/** @type {Solution} */
let solution;
let selected = -1;
/** @type {import("../inputs/edits.js").Edit[]} */
let edits = [];
/** @type {Comparison | null} */
let comparison = null;

/** Gaps and losses are measured from the optimum, and need the model. */
function canExplore() {
  return solution.isProven && solution.source !== null;
}

function showTable() {
  showStateTable({ solution, selected, comparison, onSelect: selectState });
}

/** @param {Name} action */
function tryAction(action) {
  editPolicy(appendEdit(edits, { from: selected, to: selected, action }));
  compareCard.scrollIntoView({ block: "start" });
}

/** @param {number} state */
function selectState(state) {
  selected = state;
  showPageOfState(Math.max(state, 0));
  markOnMap(state);
  showTable();
  if (!canExplore()) {
    hideStateDetail();
    return;
  }
  showStateDetail(solution, state, tryAction);
  suggestState(state < 0 ? "" : solution.getStateName(state));
}

/** @param {import("../inputs/edits.js").Edit[]} changed */
function editPolicy(changed) {
  edits = changed;
  comparison = null;
  showEdits(solution, edits, editPolicy);
  showTable();
  if (edits.length === 0 || !canExplore()) {
    hideComparison();
    return;
  }
  /** @param {Comparison} result */
  const onLoss = (result) => {
    comparison = result;
    showTable();
  };
  comparePolicy(solution, edits, { onSelect: selectState, onLoss });
}

/** @param {Solution["source"]} source */
export function isSolutionFor(source) {
  return source !== null && source === solution?.source;
}

/**
 * The selection and the edits carry over while the model stays the same.
 * @param {Solution} next
 */
export function showSolution(next) {
  if (!isSolutionFor(next.source)) {
    const { model, iterations } = next.result;
    const isSmall = model.transitions <= SMALL.transitions && iterations <= SMALL.iterations;
    selected = isSmall ? Math.max(0, next.findState("0")) : -1;
    edits = [];
    clearEditForm();
  }
  solution = next;
  comparison = null;
  result.hidden = false;
  compareCard.hidden = !canExplore();
  showSummary(solution.result);
  showGridMap(solution, selectState);
  showHeatMap(solution, selectState);
  showPolicyChart(solution, selectState);
  selectState(selected);
  editPolicy(edits);
}

export function hideSolution() {
  result.hidden = true;
  hideStateDetail();
  hideComparison();
}
