// A solve's response, with its names resolved and the means to ask more about the same problem.

export class Solution {
  /** @type {Map<Name | null, number>} */
  #actionIndices;

  /**
   * @param {SolveResponse} result
   * @param {Source | null} source null for a job's result, whose model the page does not have
   * @param {Fields} goal the criterion, with its discount and horizon
   */
  constructor(result, source = null, goal = {}) {
    this.result = result;
    this.source = source;
    this.goal = goal;
    this.length = result.value.length;
    this.isProven = result.status === "converged";
    this.minimises = result.model.objective === "min";
    this.#actionIndices = new Map(result.actions.map((name, index) => [name, index]));
  }

  /**
   * Runs another task on the same model and goal.
   * @param {string} task
   * @param {Fields} fields
   * @param {AbortSignal} signal
   */
  async run(task, fields, signal) {
    // A model in MATLAB's axis order takes no default name until it is told where they start.
    const { index_base } = this.result.model;
    return this.source?.run(task, { ...this.goal, index_base, ...fields }, signal);
  }

  /** What `value` holds, as a heading. */
  get valueTitle() {
    if (this.result.gain) {
      return "Bias";
    }
    return this.minimises ? "Cost" : "Value";
  }

  /** @param {number} state */
  getStateName(state) {
    return this.result.states?.[state] ?? state + this.result.model.index_base;
  }

  /**
   * @param {string} text a name as the user typed it
   * @returns {number} its index, or -1
   */
  findState(text) {
    if (this.result.states) {
      return findName(this.result.states, text);
    }
    const state = text.trim() ? Number(text) - this.result.model.index_base : -1;
    return Number.isInteger(state) && state >= 0 && state < this.length ? state : -1;
  }

  /**
   * @param {Name | null} action
   * @returns {number} its index, or -1 where the process stops
   */
  getActionIndex(action) {
    return this.#actionIndices.get(action) ?? -1;
  }

  /** @param {(Name | null)[]} policy */
  getActionIndices(policy) {
    return policy.map((action) => this.getActionIndex(action));
  }
}

/**
 * @param {Name[]} names
 * @param {string} text
 */
export function findName(names, text) {
  const number = text.trim() ? Number(text) : NaN;
  const exact = names.findIndex((name) => name === text || name === number);
  const loose = text.trim().toLowerCase();
  return exact >= 0 ? exact : names.findIndex((name) => String(name).toLowerCase() === loose);
}

/** @param {Name | null} action */
export function formatAction(action) {
  return action === null ? "(stop)" : String(action);
}
