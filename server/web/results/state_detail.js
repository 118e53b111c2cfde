// One state's actions: the Q of each, and its gap to the best.

import { LatestRequest, toProblemDetails } from "../client/api.js";
import {
  createButton,
  createElement,
  findElement,
  createHint,
  createTable,
} from "../support/dom.js";
import { formatCount, formatNumber, quoteName } from "../support/format.js";
import { renderProblem } from "./problem.js";

const MAX_ACTIONS = 200;
const MIN_WARM_START_SECONDS = 1; // seconds of solving

const card = findElement("section", "state-card");
const heading = findElement("h2", "state-title");
const detail = findElement("div", "state-detail");
const request = new LatestRequest();

/**
 * Solves again for one state's Q, since Q for all states may be far larger than the response.
 * @param {Solution} solution
 * @param {number} state
 * @param {AbortSignal} signal
 * @returns {Promise<SolveResponse>}
 */
async function solveAt(solution, state, signal) {
  const { result } = solution;
  const isWarm = result.timing.solve > MIN_WARM_START_SECONDS && result.criterion !== "finite";
  const fields = {
    at: [solution.getStateName(state)],
    include: ["q"],
    trace_limit: 0,
    initial_value: isWarm ? result.value : null,
  };
  return solution.run("solve", fields, signal);
}

/**
 * @param {SolveResponse} result for one state
 * @param {(action: Name) => void} onTry
 */
function renderActionTable({ actions, policy: [best], q: [values] = [], model, gain }, onTry) {
  const sign = model.objective === "min" ? -1 : 1;
  const bestValue = values[actions.indexOf(best ?? "")] ?? 0;
  const ranked = actions
    .flatMap((name, action) => {
      const value = values[action];
      return value === null ? [] : [{ name, value, gap: sign * (bestValue - value) }];
    })
    .sort((a, b) => Number(b.name === best) - Number(a.name === best) || a.gap - b.gap);
  const rows = ranked.slice(0, MAX_ACTIONS).map(({ name, value, gap }) => {
    const tryIt = createButton("Try", () => onTry(name), "link");
    tryIt.ariaLabel = `Try ${name} in your own policy`;
    return name === best
      ? [createElement("strong", {}, String(name)), formatNumber(value), "best", ""]
      : [String(name), formatNumber(value), formatNumber(gap, 4), tryIt];
  });
  const numeric = ["Q", "Gap", ""].map((title) => ({ title, numeric: true }));
  const notes = [
    ranked.length > MAX_ACTIONS
      ? `These are the best ${MAX_ACTIONS} of ${formatCount(ranked.length)}.`
      : "",
    ranked.length < actions.length
      ? `${formatCount(actions.length - ranked.length, "action")} cannot be taken here.`
      : "",
    gain && ranked.some(({ gap }) => gap < 0) ? "A negative gap comes with a worse gain." : "",
  ];
  return [
    createHint("Q is the result of taking an action now, and acting optimally afterwards."),
    createTable([{ title: "Action" }, ...numeric], rows),
    createHint(notes.join(" ").trim()),
  ];
}

export function hideStateDetail() {
  request.abort();
  card.hidden = true;
}

/**
 * @param {Solution} solution
 * @param {number} state or -1 for none
 * @param {(action: Name) => void} onTry
 */
export async function showStateDetail(solution, state, onTry) {
  const signal = request.start();
  card.hidden = false;
  heading.textContent =
    state < 0 ? "Actions" : `Actions in state ${quoteName(solution.getStateName(state))}`;
  detail.ariaBusy = "true";
  /** @type {Node[]} */
  let content;
  try {
    if (state < 0) {
      content = [createHint("Select a state in a chart or the table to weigh its actions.")];
    } else if (solution.result.policy[state] === null) {
      content = [createHint("The process stops here, so there is nothing to choose.")];
    } else {
      content = renderActionTable(await solveAt(solution, state, signal), onTry);
    }
  } catch (error) {
    content = [renderProblem(toProblemDetails(error))];
  }
  if (!signal.aborted) {
    detail.replaceChildren(...content);
    detail.ariaBusy = "false";
  }
}
