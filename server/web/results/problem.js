// Shows why a request was rejected: each error with its location.

import { createElement, createHint } from "../support/dom.js";
import { formatCount } from "../support/format.js";

/** @param {LocatedError} error */
function formatLocation(error) {
  const fields = /** @type {const} */ (["line", "column", "state", "action"]);
  const known = fields.filter((field) => (error[field] ?? null) !== null);
  const text = known.map((field) => `${field} ${JSON.stringify(error[field])}`).join(", ");
  const pointer = error.pointer ? createElement("code", {}, error.pointer) : "";
  const code = createElement("span", { className: "code" }, error.code);
  return createElement("div", { className: "place" }, pointer, text, code);
}

/** @param {ProblemDetails} problem */
export function renderProblem(problem) {
  const errors = problem.errors?.length ? problem.errors : [problem];
  const errorCount = Math.max(problem.error_count ?? 0, errors.length);
  const unlisted = errorCount - errors.length;
  const items = errors.map((error) => createElement("li", {}, formatLocation(error), error.detail));
  return createElement(
    "section",
    { className: "card problem" },
    createElement("h2", {}, errors.length > 1 ? formatCount(errorCount, "error") : problem.title),
    createElement("ul", {}, ...items),
    createHint(unlisted > 0 ? `And ${formatCount(unlisted, "more error")}.` : ""),
  );
}
