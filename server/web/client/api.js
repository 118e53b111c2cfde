// Calls the public API. Paths are relative, so the page also works under a proxy's prefix.

import { ApiError, readEvents, readJson } from "./responses.js";

/**
 * @typedef {object} Call
 * @property {string} path with its query string
 * @property {Blob} body whose type is the Content-Type
 * @property {string} [file] the name of the user's file, when that is the whole body
 */

const KEY_ITEM = "mdpd-key";

/** @type {(wasRejected: boolean) => Promise<string | null>} */
let askForKey = async () => null;

/** Keeps one request of a kind in flight: starting another aborts the one before. */
export class LatestRequest {
  #controller = new AbortController();

  start() {
    this.abort();
    this.#controller = new AbortController();
    return this.#controller.signal;
  }

  abort() {
    this.#controller.abort();
  }
}

/** @param {typeof askForKey} ask gives a key, or null if the user has none */
export function onKeyNeeded(ask) {
  askForKey = ask;
}

export function hasKey() {
  return sessionStorage.getItem(KEY_ITEM) !== null;
}

/**
 * Any failure as a problem to show.
 * @param {unknown} error
 * @returns {ProblemDetails}
 */
export function toProblemDetails(error) {
  if (error instanceof ApiError) {
    return error.problem;
  }
  const cause = error instanceof Error ? error.message : String(error);
  return { code: "", title: "No answer", detail: `${cause}. Is mdpd still running?` };
}

/** @param {Response} response */
async function readError(response) {
  if (!response.headers.get("Content-Type")?.includes("problem+json")) {
    return new Error(`HTTP ${response.status} ${response.statusText}`);
  }
  return new ApiError(await readJson(response));
}

/**
 * Like fetch, but it sends the key, asks for one if need be, and throws on an error.
 * @param {string} path
 * @param {RequestInit} options
 * @returns {Promise<Response>}
 */
export async function send(path, options = {}) {
  const key = sessionStorage.getItem(KEY_ITEM);
  const headers = new Headers(options.headers);
  if (key !== null) {
    headers.set("Authorization", `Bearer ${key}`);
  }
  const response = await fetch(path, { ...options, headers });
  if (response.status === 401) {
    const current = sessionStorage.getItem(KEY_ITEM);
    const better = current === key ? await askForKey(key !== null) : current;
    if (better !== null) {
      sessionStorage.setItem(KEY_ITEM, better);
      return send(path, options);
    }
  }
  if (!response.ok) {
    throw await readError(response);
  }
  return response;
}

/**
 * @param {string} path
 * @param {AbortSignal} [signal]
 */
export async function get(path, signal) {
  return readJson(await send(path, { signal }));
}

/**
 * @param {Call} call
 * @param {AbortSignal} [signal]
 */
export async function post({ path, body }, signal) {
  return readJson(await send(path, { method: "POST", body, signal }));
}

/**
 * Posts a call and reports its progress until the response comes.
 * @param {Call} call
 * @param {AbortSignal} signal
 * @param {(entry: TraceEntry) => void} onProgress
 * @returns {Promise<SolveResponse>}
 */
export async function postWithProgress({ path, body }, signal, onProgress) {
  const headers = { Accept: "text/event-stream" };
  const response = await send(path, { method: "POST", body, signal, headers });
  for await (const { name, data } of readEvents(response)) {
    signal.throwIfAborted();
    if (name === "progress") {
      onProgress(JSON.parse(data));
    } else if (name === "done") {
      const result = JSON.parse(data);
      if ("code" in result) {
        throw new ApiError(result);
      }
      return result;
    }
  }
  throw new Error("The connection closed before the response");
}
