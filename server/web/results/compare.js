// Compares the user's policy with the optimal one, exactly and then by simulation.

import { LatestRequest, toProblemDetails } from "../client/api.js";
import { applyEdits } from "../inputs/edits.js";
import { getColour } from "../support/colours.js";
import { findElement } from "../support/dom.js";
import { formatNumber, quoteName } from "../support/format.js";
import { Plot } from "../support/plot.js";
import { findExtremes } from "../support/series.js";
import { describeByState } from "../charts/by_state.js";
import { renderProblem } from "./problem.js";
import { showReturns } from "../charts/returns.js";

/** @typedef {{policy: (Name | null)[], loss: number[]}} Comparison */

const EPISODES = 1000;
const MAX_STEPS = 1000;
const NEGLIGIBLE_WEIGHT = 1e-3;

const panel = findElement("div", "comparison");
const [problem, lossPart, returnsPart] = ["compare-problem", "loss-part", "returns-part"].map(
  (id) => findElement("div", id),
);
const plot = new Plot("loss-chart");
const requests = new LatestRequest();

/**
 * How much worse `edited` is in each state. What is within the two error bounds counts as nothing.
 * @param {Solution} solution
 * @param {SolveResponse} edited
 */
function computeLossByState({ result, minimises }, edited) {
  const [best, own] = [result.gain ?? result.value, edited.gain ?? edited.value];
  const doubt = (result.error_bound ?? 0) + (edited.error_bound ?? 0);
  return best.map((value, state) => {
    const loss = minimises ? own[state] - value : value - own[state];
    return Math.abs(loss) > Math.max(doubt, 1e-12 * Math.abs(value)) ? loss : 0;
  });
}

/**
 * @param {Solution} solution
 * @param {number[]} loss
 * @param {number} worst the state that loses most
 * @param {(state: number) => void} onSelect
 */
function showLoss(solution, loss, worst, onSelect) {
  const unit = solution.result.gain ? " a period" : "";
  findElement("p", "loss-verdict").textContent =
    loss[worst] > 0
      ? `Yours loses up to ${formatNumber(loss[worst], 4)}${unit}, starting from state ${quoteName(solution.getStateName(worst))}.`
      : "Yours loses nothing: it is optimal too.";
  plot.box.hidden = loss[worst] <= 0;
  plot.draw(() =>
    describeByState(
      solution,
      { title: "Loss", values: loss, colour: getColour("series-7") },
      onSelect,
    ),
  );
}

/** The steps until the discount weight is negligible, capped. @param {SolveResponse} result */
function computeSimulationSteps({ policy_by_period, discount = 1 }) {
  const faded = discount < 1 ? Math.log(NEGLIGIBLE_WEIGHT) / Math.log(discount) : Infinity;
  return policy_by_period?.length ?? Math.max(1, Math.min(Math.ceil(faded), MAX_STEPS));
}

export function hideComparison() {
  requests.abort();
  panel.hidden = true;
}

/**
 * @param {Solution} solution
 * @param {import("../inputs/edits.js").Edit[]} edits at least one
 * @param {{onSelect(state: number): void, onLoss(comparison: Comparison): void}} listeners
 */
export async function comparePolicy(solution, edits, { onSelect, onLoss }) {
  const { result } = solution;
  const signal = requests.start();
  const now = applyEdits(result.policy, edits);
  const policy = result.policy_by_period?.map((period) => applyEdits(period, edits)) ?? now;
  let hasLoss = false;
  panel.ariaBusy = "true";
  try {
    const edited = await solution.run("evaluate", { policy, trace_limit: 0 }, signal);
    const loss = computeLossByState(solution, edited);
    const { least, greatest } = findExtremes(loss);
    const isEven = formatNumber(loss[least]) === formatNumber(loss[greatest]);
    const worst = isEven ? edits[0].from : greatest;
    panel.hidden = lossPart.hidden = false;
    problem.replaceChildren();
    showLoss(solution, loss, worst, onSelect);
    onLoss({ policy: now, loss });
    hasLoss = true;

    const trial = {
      start: solution.getStateName(worst),
      steps: computeSimulationSteps(result),
      episodes: EPISODES,
    };
    const policies = [
      { name: "Optimal", policy: result.policy_by_period ?? result.policy },
      { name: "Yours", policy },
    ];
    const { results } = await solution.run("simulate", { ...trial, policies }, signal);
    returnsPart.hidden = false;
    showReturns(results, trial, solution.minimises);
  } catch (error) {
    if (signal.aborted) {
      return;
    }
    panel.hidden = false;
    lossPart.hidden = !hasLoss;
    returnsPart.hidden = true;
    problem.replaceChildren(renderProblem(toProblemDetails(error)));
  }
  panel.ariaBusy = "false";
}
