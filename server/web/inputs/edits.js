// The user's changes to a copy of the optimal policy.

import { findName } from "../client/solution.js";
import { createButton, findElement, showInputError } from "../support/dom.js";

/** @typedef {{from: number, to: number, action: Name}} Edit states from..to take the action */

const MAX_SUGGESTIONS = 200;

const [fromInput, toInput, actionInput] = ["from", "to", "action"].map((part) =>
  findElement("input", `edit-${part}`),
);

/**
 * @param {(Name | null)[]} policy
 * @param {Edit[]} edits
 */
export function applyEdits(policy, edits) {
  const copy = [...policy];
  for (const { from, to, action } of edits) {
    for (let state = from; state <= to; state++) {
      copy[state] = policy[state] === null ? null : action;
    }
  }
  return copy;
}

/**
 * The edits with one more, and without those that it overrides.
 * @param {Edit[]} edits
 * @param {Edit} edit
 */
export function appendEdit(edits, edit) {
  return [...edits.filter(({ from, to }) => from < edit.from || to > edit.to), edit];
}

/**
 * @param {Solution} solution
 * @returns {Edit | null}
 */
function readForm(solution) {
  const one = solution.findState(fromInput.value);
  const other = toInput.value ? solution.findState(toInput.value) : one;
  const action = solution.result.actions[findName(solution.result.actions, actionInput.value)];
  if (one < 0 || other < 0) {
    showInputError(one < 0 ? fromInput : toInput, "No state has this name.");
  } else if (action === undefined) {
    showInputError(actionInput, "No action has this name.");
  } else {
    return { from: Math.min(one, other), to: Math.max(one, other), action };
  }
  return null;
}

/** Starts the next edit at this state. @param {Name} name */
export function suggestState(name) {
  fromInput.value = String(name);
}

export function clearEditForm() {
  findElement("form", "edit-form").reset();
}

/**
 * @param {Solution} solution
 * @param {Edit[]} edits
 * @param {(edits: Edit[]) => void} onChange
 */
export function showEdits(solution, edits, onChange) {
  const suggestions = solution.result.actions.slice(0, MAX_SUGGESTIONS);
  findElement("datalist", "action-names").replaceChildren(
    ...suggestions.map((name) => new Option(String(name), String(name))),
  );
  findElement("form", "edit-form").onsubmit = (event) => {
    event.preventDefault();
    const edit = readForm(solution);
    if (edit) {
      onChange(appendEdit(edits, edit));
    }
  };
  const chips = edits.map((edit) => {
    const states = [...new Set([edit.from, edit.to])].map((state) => solution.getStateName(state));
    const text = `${states.join(" to ")}: ${edit.action}`;
    const remove = () => {
      fromInput.focus();
      onChange(edits.filter((other) => other !== edit));
    };
    return Object.assign(createButton(`${text} ×`, remove, "chip"), { ariaLabel: `Undo ${text}` });
  });
  findElement("div", "edits").replaceChildren(...chips);
}
