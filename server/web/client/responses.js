// Reads a response as JSON or as server-sent events. EventSource can neither POST nor send a key.

// Chromium holds no string beyond 536 million characters, and parsing one holds up the page.
const MAX_RESPONSE_MEGABYTES = 300;

/** The server's RFC 9457 response to a request that it could not fulfil, or the page's like it. */
export class ApiError extends Error {
  /** @param {ProblemDetails} problem */
  constructor(problem) {
    super(problem.detail);
    this.problem = problem;
  }
}

/**
 * The body's text as it arrives. Aborts one that is more than the page can hold.
 * @param {Response} response
 */
async function* readChunks(response) {
  if (!response.body) {
    return;
  }
  const reader = response.body.getReader();
  const decoder = new TextDecoder();
  let bytes = 0;
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    bytes += chunk.value.length;
    if (bytes > MAX_RESPONSE_MEGABYTES * 1e6) {
      await reader.cancel();
      throw new ApiError({
        code: "",
        title: "Too large for this page",
        detail:
          `The response is over ${MAX_RESPONSE_MEGABYTES} MB. Choose fewer periods or states, or run it as ` +
          "a job and download the result.",
      });
    }
    yield decoder.decode(chunk.value, { stream: true });
  }
}

/** @param {Response} response */
export async function readJson(response) {
  let text = "";
  for await (const chunk of readChunks(response)) {
    text += chunk;
  }
  return JSON.parse(text);
}

/**
 * Each chunk is searched once, so a line of many megabytes costs no more than its length.
 * @param {Response} response
 */
async function* readLines(response) {
  let unfinished = "";
  for await (const chunk of readChunks(response)) {
    const lines = chunk.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    yield* lines;
  }
}

/** @param {Response} response */
export async function* readEvents(response) {
  let event = { name: "", data: "" };
  for await (const line of readLines(response)) {
    if (line.startsWith("event:")) {
      event.name = line.slice("event:".length).trim();
    } else if (line.startsWith("data:")) {
      event.data += line.slice("data:".length);
    } else if (line === "") {
      yield event;
      event = { name: "", data: "" };
    }
  }
}
