// The line above the results, which shows the status of the solve.

import { findElement } from "../support/dom.js";
import {
  formatBound,
  formatCount,
  formatDuration,
  formatNumber,
  formatWords,
} from "../support/format.js";

const verdict = findElement("h2", "verdict");
const facts = findElement("p", "facts");

/**
 * @param {string} headline
 * @param {string} detail
 * @param {"" | "good" | "bad"} tone
 */
export function showStatus(headline, detail, tone = "") {
  verdict.textContent = headline;
  verdict.className = tone;
  facts.textContent = detail;
}

/** @param {TraceEntry} entry */
export function formatProgress({ iteration, residual, error_bound }) {
  const proven = error_bound === null ? "" : ` · bound ${formatBound(error_bound)}`;
  return `iteration ${formatCount(iteration)} · residual ${formatNumber(residual, 2)}${proven}`;
}

/** Leaves the headline alone, since a screen reader speaks each change of it. @param {TraceEntry} entry */
export function showProgress(entry) {
  facts.textContent = formatProgress(entry);
}

/** @param {Solution} solution */
export function showOutcome({ result, isProven, valueTitle }) {
  const { model, error_bound, timing } = result;
  const opening = isProven ? "Solved" : `Stopped early (${formatWords(result.status)})`;
  const bounded = result.gain ? "gain" : valueTitle.toLowerCase();
  const unbounded = isProven ? "no action improves on this policy" : "nothing is proven";
  const claim =
    error_bound === null
      ? unbounded
      : `every ${bounded} is right to within ${formatBound(error_bound)}`;
  const detail = [
    formatCount(model.states, "state"),
    formatCount(model.actions, "action"),
    formatWords(result.method),
    `${formatCount(result.iterations, "iteration")} in ${formatDuration(timing.solve)}`,
  ];
  showStatus(`${opening}: ${claim}`, detail.join(" · "), isProven ? "good" : "bad");
}
