// The policy and value as a table, one page at a time however many states there are.

import { formatAction } from "../client/solution.js";
import {
  createElement,
  findElement,
  replaceContent,
  showInputError,
  createTable,
} from "../support/dom.js";
import { formatCount, formatNumber } from "../support/format.js";

/**
 * @typedef {object} Listing
 * @property {Solution} solution
 * @property {number} selected a state, or -1
 * @property {(state: number) => void} onSelect
 * @property {Comparison | null} comparison
 */

const PAGE_LENGTH = 10;

const findInput = findElement("input", "find");
let first = 0;

/**
 * @param {Listing} listing
 * @returns {(import("../support/dom.js").Column & {cell(state: number): Node | string})[]}
 */
function listColumns({ solution, selected, comparison }) {
  const { policy, value, gain } = solution.result;
  /** Its click reaches the row. @param {number} state */
  const renderNameButton = (state) =>
    createElement(
      "button",
      { className: "link", name: `state-${state}`, ariaPressed: String(state === selected) },
      String(solution.getStateName(state)),
    );
  /** @type {(title: string, values?: number[]) => ReturnType<typeof listColumns>} */
  const makeNumberColumns = (title, values) =>
    values ? [{ title, numeric: true, cell: (state) => formatNumber(values[state]) }] : [];
  /** @param {number} state */
  const renderEditedAction = (state) => {
    const action = comparison?.policy[state] ?? null;
    return createElement(action === policy[state] ? "span" : "strong", {}, formatAction(action));
  };
  return [
    { title: "State", cell: renderNameButton },
    { title: "Action", cell: (state) => formatAction(policy[state]) },
    ...makeNumberColumns("Gain", gain),
    ...makeNumberColumns(solution.valueTitle, value),
    ...(comparison ? [{ title: "Yours", cell: renderEditedAction }] : []),
    ...makeNumberColumns("Loss", comparison?.loss),
  ];
}

/** @param {Listing} listing */
function showPager(listing) {
  const { solution, onSelect } = listing;
  const last = Math.min(first + PAGE_LENGTH, solution.length);
  findElement("div", "pager").hidden = solution.length <= PAGE_LENGTH;
  findElement("span", "page-range").textContent =
    `${formatCount(first + 1)}–${formatCount(last)} of ${formatCount(solution.length)}`;
  for (const [id, step] of Object.entries({ previous: -PAGE_LENGTH, next: PAGE_LENGTH })) {
    const turn = findElement("button", id);
    turn.disabled = first + step < 0 || first + step >= solution.length;
    turn.onclick = () => {
      first += step;
      showStateTable(listing);
    };
  }
  findElement("form", "find-form").onsubmit = (event) => {
    event.preventDefault();
    const state = solution.findState(findInput.value);
    if (state < 0) {
      showInputError(findInput, "No state has this name.");
    } else {
      onSelect(state);
    }
  };
}

/** Makes the page that holds a state the one that is shown next. @param {number} state */
export function showPageOfState(state) {
  first = state - (state % PAGE_LENGTH);
}

/** @param {Listing} listing */
export function showStateTable(listing) {
  const length = Math.min(PAGE_LENGTH, listing.solution.length - first);
  const states = Array.from({ length }, (_, row) => first + row);
  const shown = listColumns(listing);
  const created = createTable(
    shown,
    states.map((state) => shown.map(({ cell }) => cell(state))),
  );
  states.forEach((state, index) => {
    const row = created.tBodies[0].rows[index];
    row.classList.toggle("selected", state === listing.selected);
    row.onclick = () => listing.onSelect(state);
  });
  replaceContent(findElement("div", "states"), created);
  showPager(listing);
}
