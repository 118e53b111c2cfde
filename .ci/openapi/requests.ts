// Requests that the types generated from api/openapi.json must accept, and some that they must not.
// `check` appends the README's requests.

import type { components } from "./generated.js";

type Schemas = components["schemas"];
type SolveRequest = Schemas["SolveRequest"];

export const template: SolveRequest = {
  template: "inventory",
  parameters: {
    demand: { poisson: 4 },
    unmet_demand: "lost",
    holding_cost: 1,
    shortage_cost: 9,
  } satisfies Schemas["InventoryParameters"],
  criterion: "average",
};

export const gymnasium: SolveRequest = {
  gymnasium: { 0: { 0: [[1, 0, 2.5, true]] } },
  discount: 0.9,
};

export const stages: SolveRequest = { stages: [{ template: "forest" }, { model_id: "a" }] };

export const simulation: Schemas["SimulateRequest"] = {
  template: "forest",
  horizon: 500,
  start: 0,
  policies: [{ policy: "optimal" }],
};

// @ts-expect-error: an outcome has four elements.
export const shortOutcome: SolveRequest = { gymnasium: { 0: { 0: [[1, 0]] } } };

// @ts-expect-error: a stage is a model.
export const invalidStage: SolveRequest = { stages: [{ P: "text" }] };

// @ts-expect-error: the parameter is fire_probability.
export const unknownParameter: Schemas["ForestParameters"] = { fire: 0.1 };
