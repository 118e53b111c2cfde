// A model as the user gave it, and the calls that carry it to each task.

import { post } from "./api.js";
import { parseOrUndefined, splitMembers } from "./members.js";

/** @typedef {[name: string, json: Blob | string]} Member */

export const JSON_TYPE = "application/json";
export const NPZ_TYPE = "application/x-npz";
export const CSV_TYPE = "text/csv";

// The members of a JSON request that are not its model: those that the page's controls take
// over, those that the page has no use for, and those that go to its main solve alone.
const GOAL = ["criterion", "discount", "horizon"];
const CONTROLLED = [...GOAL, "method"];
const IGNORED = ["at", "task", "id"];
const SOLVE_OPTIONS = [
  ...["tolerance", "max_iterations", "time_limit", "allow_partial", "initial_policy"],
  ...["initial_value", "trace_limit", "include", "start", "start_distribution"],
];
const MAX_QUERY_LENGTH = 6000; // Proxies commonly reject a request line of 8 KB.

/** @param {Fields} fields */
function listDefinedEntries(fields) {
  return Object.entries(fields).filter(([, value]) => value !== undefined && value !== null);
}

/**
 * @param {Member[]} members
 * @param {Fields} fields these replace members of the same name
 */
function buildJsonBody(members, fields) {
  const all = new Map(members);
  listDefinedEntries(fields).forEach(([name, value]) => all.set(name, JSON.stringify(value)));
  const parts = [...all].flatMap(([name, json], index) => [
    `${index ? "," : "{"}\n  ${JSON.stringify(name)}: `,
    json,
  ]);
  return new Blob([...parts, "\n}"], { type: JSON_TYPE });
}

/**
 * All but the controls' own words go as JSON, or a state named null or [1] would be misread.
 * @param {[string, unknown][]} entries
 */
function buildQueryString(entries) {
  const pairs = entries.map(([name, value]) => [
    name,
    typeof value === "string" && CONTROLLED.includes(name) ? value : JSON.stringify(value),
  ]);
  return pairs.length ? `?${new URLSearchParams(pairs)}` : "";
}

export class Source {
  /** What a JSON request says for the page's controls. @type {Fields} */
  settings = {};
  /** @type {unknown} */
  template;
  /** @type {Fields} */
  parameters = {};
  /** Whether the model itself sets a finite horizon. */
  hasPeriods = false;
  /** Whether it gives a criterion, a discount or a horizon, or could where the page cannot see. */
  mayStateGoal = false;
  /** Null if the content can only be sent whole. @type {Member[] | null} */
  #model = null;
  /** @type {Member[]} */
  #solveOptions = [];
  /** @type {string | undefined} */
  #storedId;

  /**
   * @param {Blob} content
   * @param {string} type
   */
  constructor(content, type) {
    this.content = content.slice(0, content.size, type);
    this.mayStateGoal = type !== CSV_TYPE;
    this.file = content instanceof File ? content.name : undefined;
  }

  /**
   * @param {Blob} content
   * @param {string} type
   */
  static async read(content, type) {
    const source = new Source(content, type);
    const members = type === JSON_TYPE ? await splitMembers(content) : null;
    if (members) {
      await source.#takeMembers(members);
    }
    return source;
  }

  /** @param {Map<string, Blob>} members */
  async #takeMembers(members) {
    /** @param {string} name */
    const read = async (name) => {
      const value = parseOrUndefined((await members.get(name)?.text()) ?? "null");
      return Array.isArray(value) && value.length === 1 ? value[0] : value; // R writes [x] for x.
    };
    for (const name of CONTROLLED) {
      this.settings[name] = await read(name);
      if (this.settings[name] === undefined) {
        return; // Sent whole, it gets the server's own account of what is wrong.
      }
    }
    this.template = await read("template");
    this.parameters = (await read("parameters")) ?? {};
    this.hasPeriods = members.has("stages") || Boolean(this.parameters.demand_by_period);
    this.mayStateGoal = [...GOAL, "stages", "model_id"].some((name) => members.has(name));
    [...CONTROLLED, ...IGNORED].forEach((name) => members.delete(name));
    this.#model = [...members].filter(([name]) => !SOLVE_OPTIONS.includes(name));
    this.#solveOptions = [...members].filter(([name]) => SOLVE_OPTIONS.includes(name));
  }

  /**
   * The content untouched, with options in the query string.
   * @param {string} endpoint
   * @param {Fields} fields
   * @returns {Call}
   */
  buildRawCall(endpoint, fields = {}) {
    // An npz file may hold options of its own, which a null takes away.
    const entries =
      this.content.type === NPZ_TYPE ? Object.entries(fields) : listDefinedEntries(fields);
    return {
      path: `v1/${endpoint}${buildQueryString(entries)}`,
      body: this.content,
      file: this.file,
    };
  }

  /**
   * The main solve, with whatever options came with the model.
   * @param {"solve" | "jobs"} endpoint
   * @param {Fields} fields
   * @returns {Call}
   */
  buildSolveCall(endpoint, fields) {
    if (!this.#model) {
      return this.buildRawCall(endpoint, fields);
    }
    const body = buildJsonBody([...this.#model, ...this.#solveOptions], fields);
    return { path: `v1/${endpoint}`, body };
  }

  /**
   * Runs a task on the model alone. A file is stored first if the fields outgrow a query string.
   * @param {string} task
   * @param {Fields} fields
   * @param {AbortSignal} signal
   */
  async run(task, fields, signal) {
    const path = `v1/${task}`;
    if (this.#model) {
      return post({ path, body: buildJsonBody(this.#model, fields) }, signal);
    }
    const whole = this.#storedId ? null : this.buildRawCall(task, fields);
    if (whole && whole.path.length <= MAX_QUERY_LENGTH) {
      return post(whole, signal);
    }
    this.#storedId ??= (await post(this.buildRawCall("models"), signal)).id;
    return post({ path, body: buildJsonBody([], { model_id: this.#storedId, ...fields }) }, signal);
  }
}
