// The Solve view: sends the chosen model and goal whenever either changes, and shows what comes.

import { LatestRequest, post, toProblemDetails, postWithProgress } from "../client/api.js";
import { Solution } from "../client/solution.js";
import { JSON_TYPE } from "../client/source.js";
import { adoptGoal, getGoal, getMethod, startGoalInput } from "../inputs/goal.js";
import { startModelInput } from "../inputs/model.js";
import { hideSolution, isSolutionFor, showSolution } from "../results/solution_view.js";
import { LiveTrace, showConvergence } from "../charts/convergence.js";
import { renderProblem } from "../results/problem.js";
import { formatProgress, showOutcome, showProgress, showStatus } from "../results/status.js";
import { showCall, showDownloads } from "../results/export.js";
import { findElement } from "../support/dom.js";

const REDRAW_INTERVAL_MS = 150; // milliseconds between redraws while solving; a quicker solve shows no wait

const results = findElement("div", "results");
const problemBox = findElement("div", "problem");
const cancelButton = findElement("button", "cancel");
const againButton = findElement("button", "again");
const solving = new LatestRequest();
const loading = new LatestRequest();

/** @type {Promise<Source>} */
let latestModel;
/** @type {Source | null} */
let source = null;
let trace = new LiveTrace();
let ticker = 0;

function redrawProgress() {
  if (cancelButton.hidden) {
    results.classList.add("slow");
    cancelButton.hidden = false;
    againButton.hidden = true;
    problemBox.replaceChildren();
    showStatus("Solving…", "reading the model");
    showConvergence([]);
    if (!isSolutionFor(source)) {
      hideSolution();
    }
  }
  if (trace.latest) {
    showProgress(trace.latest);
    showConvergence(trace.entries);
  }
}

/** Aborts the solve in flight, and starts waiting for another. */
function beginSolve() {
  trace = new LiveTrace();
  ticker ||= setInterval(redrawProgress, REDRAW_INTERVAL_MS);
  findElement("div", "answer").ariaBusy = findElement("section", "state-card").ariaBusy = "true";
  showDownloads(null);
  return solving.start();
}

/**
 * Stops waiting, and shows a solution, a problem, both or neither.
 * @param {Solution | null} solution
 * @param {ProblemDetails | null} problem
 */
function finishSolve(solution, problem) {
  clearInterval(ticker);
  ticker = 0;
  results.classList.remove("slow");
  cancelButton.hidden = true;
  againButton.hidden = solution !== null || Boolean(problem?.errors);
  problemBox.replaceChildren(...(problem ? [renderProblem(problem)] : []));
  showDownloads(solution);
  if (solution) {
    showOutcome(solution);
    showSolution(solution);
  } else {
    showStatus("Not solved", "", "bad");
    hideSolution();
  }
  showConvergence(solution?.result.trace ?? trace.entries);
  findElement("div", "answer").ariaBusy = findElement("section", "state-card").ariaBusy = "false";
}

function cancelSolve() {
  loading.abort();
  solving.abort();
  finishSolve(null, null);
  showStatus("Cancelled", trace.latest ? formatProgress(trace.latest) : "");
  againButton.focus();
}

/**
 * The page rewrites a JSON request, so only the original gives a syntax error's true line.
 * @param {ProblemDetails} problem
 * @param {Source} model
 * @param {AbortSignal} signal
 */
async function locateInOriginal(problem, model, signal) {
  if (problem.code !== "malformed_body" || model.content.type !== JSON_TYPE) {
    return problem;
  }
  return post(model.buildRawCall("validate"), signal).then(() => problem, toProblemDetails);
}

/**
 * @param {Source} model
 * @param {Fields} fields
 * @param {AbortSignal} signal
 * @returns {Promise<{result?: SolveResponse, problem: ProblemDetails | null}>}
 */
async function attemptSolve(model, fields, signal) {
  const call = model.buildSolveCall("solve", fields);
  showCall(call);
  try {
    return {
      result: await postWithProgress(call, signal, (entry) => trace.add(entry)),
      problem: null,
    };
  } catch (error) {
    const problem = await locateInOriginal(toProblemDetails(error), model, signal);
    return { result: problem.partial, problem };
  } finally {
    if (!signal.aborted) {
      showCall(call); // The server may have asked for a key meanwhile.
    }
  }
}

function getChosenFields() {
  return { ...getGoal(), method: getMethod() };
}

/** Solves for the goal that the controls show. @param {Source} model */
async function solve(model) {
  const signal = beginSolve();
  const { result, problem } = await attemptSolve(model, getChosenFields(), signal);
  if (!signal.aborted) {
    finishSolve(result ? new Solution(result, model, getGoal()) : null, problem);
  }
}

/** Solves for the model's own goal, and has the controls follow. @param {Source} model */
async function solveAsWritten(model) {
  const signal = beginSolve();
  const { result, problem } = await attemptSolve(model, model.settings, signal);
  if (signal.aborted) {
    return;
  }
  if (result) {
    const { criterion, discount, policy_by_period } = result;
    const horizon = policy_by_period?.length;
    const hasPeriods = model.hasPeriods || Boolean(result.model.stages);
    adoptGoal({ ...model.settings, criterion, discount, horizon }, hasPeriods);
    finishSolve(new Solution(result, model, getGoal()), problem);
  } else if (problem?.code === "missing_field") {
    solve(model); // It may lack only what the controls give.
  } else {
    finishSolve(null, problem);
  }
}

/** @param {Promise<Source>} reading */
async function loadSource(reading) {
  const signal = loading.start();
  latestModel = reading;
  source = null;
  beginSolve();
  try {
    const model = await reading;
    signal.throwIfAborted();
    source = model;
    adoptGoal(model.settings, model.hasPeriods);
    (model.mayStateGoal ? solveAsWritten : solve)(model);
  } catch (error) {
    if (!signal.aborted) {
      showCall(null);
      finishSolve(null, toProblemDetails(error));
    }
  }
}

async function runAsJob() {
  if (!source) {
    return;
  }
  try {
    await post(source.buildSolveCall("jobs", getChosenFields()));
    if (ticker) {
      cancelSolve(); // The job takes its place.
    }
    location.hash = "jobs";
  } catch (error) {
    problemBox.replaceChildren(renderProblem(toProblemDetails(error)));
    problemBox.scrollIntoView({ block: "center" });
  }
}

/**
 * Shows the result of a solve job in place of the current solution.
 * @param {SolveResponse | undefined} result
 * @param {ProblemDetails | null} problem
 */
export function showJobResult(result, problem) {
  loading.abort();
  solving.abort();
  trace = new LiveTrace();
  location.hash = "solve";
  findElement("main", "solve-view").hidden = false; // Charts need their size before the hash is noticed.
  showCall(null);
  finishSolve(result ? new Solution(result) : null, problem);
  findElement("p", "facts").prepend("A job’s result, not the chosen model’s. ");
  againButton.hidden = false;
}

export function startWorkbench() {
  cancelButton.onclick = cancelSolve;
  againButton.onclick = () => (source ? solve(source) : loadSource(latestModel));
  findElement("button", "run-job").onclick = runAsJob;
  startGoalInput(() => source && solve(source));
  startModelInput(loadSource);
}
