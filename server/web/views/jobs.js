// The Jobs view: the server's jobs with their progress, refreshed while it is open.

import { LatestRequest, get, toProblemDetails, send } from "../client/api.js";
import { ApiError } from "../client/responses.js";
import { renderProblem } from "../results/problem.js";
import { formatProgress } from "../results/status.js";
import {
  createButton,
  downloadFile,
  createElement,
  findElement,
  replaceContent,
  createTable,
} from "../support/dom.js";
import { formatWords } from "../support/format.js";
import { showJobResult } from "./workbench.js";

const PAGE_LENGTH = 20;
const REFRESH_INTERVAL_MS = 700; // milliseconds
const COLUMNS = ["Job", "Task", "Created", "State", "Progress", ""].map((title) => ({ title }));

const problemBox = findElement("div", "jobs-problem");
const [newer, older] = ["newer", "older"].map((id) => findElement("button", id));
const polling = new LatestRequest();

/** The cursor of each page from the second to the one that is shown. @type {string[]} */
const cursors = [];
/** Rows are kept while their job is unchanged, so that a refresh does not disturb a click. */
let shownShape = "";

/** @param {Job} job */
function getJobPath(job) {
  return `v1/jobs/${encodeURIComponent(job.id)}`;
}

/** @param {Job} job */
async function openJob(job) {
  try {
    showJobResult(await get(`${getJobPath(job)}/result`), null);
  } catch (error) {
    const problem = toProblemDetails(error);
    showJobResult(problem.partial, problem);
  }
}

/** @param {Job} job */
async function downloadResult(job) {
  const result = await send(`${getJobPath(job)}/result`).then(
    (response) => response.blob(),
    (error) =>
      error instanceof ApiError ? new Blob([JSON.stringify(error.problem)]) : Promise.reject(error),
  );
  downloadFile(`job-${job.id}.json`, result);
}

/** @param {Job} job */
async function deleteJob(job) {
  if (confirm("Delete this job and its result?")) {
    await send(getJobPath(job), { method: "DELETE" });
  }
}

/** @param {Job} job */
function renderActions(job) {
  /** @type {(label: string, act: (job: Job) => Promise<unknown>) => HTMLElement} */
  const renderAction = (label, act) => {
    const run = () => act(job).then(() => problemBox.replaceChildren(), showFailure);
    return Object.assign(createButton(label, run, "link"), { name: `${label}-${job.id}` });
  };
  if (job.state === "queued" || job.state === "running") {
    return [renderAction("Cancel", () => send(`${getJobPath(job)}/cancel`, { method: "POST" }))];
  }
  const viewable = job.task === "solve" ? [renderAction("Open", openJob)] : [];
  return [...viewable, renderAction("Download", downloadResult), renderAction("Delete", deleteJob)];
}

/** @param {Job} job */
function formatJobProgress(job) {
  if (job.state === "failed" && job.code) {
    return formatWords(job.code);
  }
  return job.progress ? formatProgress(job.progress) : "";
}

/** @param {Job} job */
function renderRow(job) {
  const created = new Date(job.created_at);
  return [
    createElement("code", { title: job.id }, job.id.slice(0, 8)),
    job.task,
    created.toLocaleString([], { dateStyle: "medium", timeStyle: "short" }),
    createElement("strong", { className: job.state }, job.state),
    createElement("span", { className: "hint progress" }),
    createElement("div", { className: "buttons" }, ...renderActions(job)),
  ];
}

/** @param {{jobs: Job[], next_cursor: string | null}} page */
function showPage({ jobs, next_cursor }) {
  const list = findElement("div", "jobs");
  const shape = JSON.stringify(jobs.map(({ id, state }) => [id, state]));
  if (shape !== shownShape) {
    shownShape = shape;
    replaceContent(
      list,
      jobs.length ? createTable(COLUMNS, jobs.map(renderRow)) : "There are no jobs.",
    );
  }
  list
    .querySelectorAll(".progress")
    .forEach((cell, i) => (cell.textContent = formatJobProgress(jobs[i])));
  newer.hidden = cursors.length === 0;
  older.hidden = next_cursor === null;
  newer.onclick = () => {
    cursors.pop();
    showJobs();
  };
  older.onclick = () => {
    older.hidden = true; // Until the next cursor is known.
    cursors.push(next_cursor ?? "");
    showJobs();
  };
}

/** @param {unknown} error */
function showFailure(error) {
  problemBox.replaceChildren(renderProblem(toProblemDetails(error)));
}

export async function showJobs() {
  const signal = polling.start();
  const cursor = cursors.length ? `&cursor=${encodeURIComponent(cursors[cursors.length - 1])}` : "";
  let isFailing = true;
  while (!signal.aborted) {
    try {
      if (!document.hidden) {
        showPage(await get(`v1/jobs?limit=${PAGE_LENGTH}${cursor}`, signal));
        if (isFailing) {
          problemBox.replaceChildren();
        }
        isFailing = false;
      }
    } catch (error) {
      if (signal.aborted) {
        return;
      }
      showFailure(error);
      if (toProblemDetails(error).code === "unauthorized") {
        return; // The user has declined to give a key.
      }
      isFailing = true;
    }
    await new Promise((resume) => setTimeout(resume, REFRESH_INTERVAL_MS));
  }
}

export function hideJobs() {
  polling.abort();
}
