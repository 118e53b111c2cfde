// Charts the value and the policy by state. With few of each, the bars' colours are the policy.

import { formatAction } from "../client/solution.js";
import { makeActionColours, getColour, haveDistinctColours } from "../support/colours.js";
import { findElement } from "../support/dom.js";
import { createActionKeys } from "../support/legend.js";
import { Plot } from "../support/plot.js";
import { describeByState, fitsBars } from "./by_state.js";

const valuePlot = new Plot("value-chart");
const policyPlot = new Plot("policy-chart");

/**
 * @param {Solution} solution
 * @param {(state: number) => void} onSelect
 */
export function showPolicyChart(solution, onSelect) {
  const { actions, value, policy, policy_by_period } = solution.result;
  const title = solution.valueTitle;
  const indices = solution.getActionIndices(policy);
  const byColour = fitsBars(solution) && haveDistinctColours(actions.length);
  const kind = `${solution.isProven ? "Optimal policy" : "Policy so far"} and ${title.toLowerCase()}`;
  findElement("h2", "chart-title").textContent = policy_by_period ? `${kind}, now` : kind;

  findElement("p", "value-meaning").textContent = solution.result.gain
    ? `Gain is the long-run ${solution.minimises ? "cost" : "reward"} for each period. Bias is how much starting in a state adds to the total.`
    : `A state’s ${title.toLowerCase()} is the total to expect from there on, under this policy.`;

  valuePlot.draw(() => {
    const colourOf = makeActionColours(actions.length);
    const barColour = byColour ? (/** @type {number} */ at) => colourOf(indices[at]) : undefined;
    const keys = byColour ? createActionKeys(actions, indices.includes(-1)) : [];
    findElement("div", "value-key").replaceChildren(...keys);
    const series = { title, values: value, colour: getColour("series-1"), barColour };
    return describeByState(solution, series, onSelect);
  });

  policyPlot.box.hidden = byColour;
  if (!byColour) {
    const getActionName = (/** @type {number} */ at) =>
      at === -1 ? formatAction(null) : (actions[at] ?? "");
    policyPlot.draw(() => {
      const series = {
        title: "Action",
        values: indices,
        colour: getColour("series-2"),
        nameOf: getActionName,
      };
      return describeByState(solution, series, onSelect);
    });
  }
}
