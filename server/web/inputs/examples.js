// The models that the page offers ready-made.

import { send } from "../client/api.js";

/** @typedef {{title: string, description: string, request: string | Fields}} Example */

/** A request is the address of one of api/examples/, or a body. @type {Example[]} */
export const EXAMPLES = [
  {
    title: "Machine maintenance",
    description:
      "A machine earns less as it wears. Each period you run it, or pay for a repair that may " +
      "fail. When is a repair worth it? Lower the discount and watch the answer change.",
    request: "assets/maintenance.json",
  },
  {
    title: "A small shop",
    description:
      "The shelf holds four units, and each day the shop may order two more. When should it?",
    request: "assets/shop.json",
  },
  {
    title: "Warehouse stock",
    description:
      "Demand averages 10 a period. An order costs 64, a unit in stock 1 and a unit short 9. " +
      "When should you order, and how much? A state is the stock, and an action is the order.",
    request: {
      template: "inventory",
      parameters: {
        demand: { poisson: 10 },
        unmet_demand: "backorder",
        holding_cost: 1,
        shortage_cost: 9,
        order_cost: 64,
      },
      criterion: "average",
    },
  },
  {
    title: "A selling season",
    description:
      "Demand rises and fades over twelve weeks, so the best order (the action) depends on the " +
      "week as well as the stock (the state).",
    request: {
      template: "inventory",
      parameters: {
        demand_by_period: [2, 3, 5, 8, 12, 15, 15, 11, 7, 4, 2, 1].map((poisson) => ({ poisson })),
        unmet_demand: "lost",
        holding_cost: 1,
        shortage_cost: 8,
        order_cost: 10,
        max_stock: 30,
      },
    },
  },
  {
    title: "Gridworld",
    description: "A walker on a slippery floor must reach the goal and keep out of the hazards.",
    request: {
      template: "gridworld",
      parameters: {
        map: ["S...#.......", ".##.#.###.H.", ".#....#.....", ".#.H#.#.#H#.", "....#...#..G"],
      },
      discount: 0.98,
    },
  },
  {
    title: "A slow solve to watch",
    description:
      "A large forest, solved by plain value iteration at a discount near 1. Watch the error fall, " +
      "cancel it, or set the method to Auto.",
    request: {
      template: "forest",
      parameters: { states: 20000, fire_probability: 0.001 },
      discount: 0.999,
      method: "value_iteration",
    },
  },
  {
    title: "A million states",
    description:
      "A forest with a million ages. Each year you wait and risk a fire (action 0), or " +
      "cut it (action 1).",
    request: { template: "forest", parameters: { states: 1000000 }, discount: 0.95 },
  },
];

/**
 * A request as JSON that is pleasant to edit: only what is too long for a line is spread out.
 * @param {unknown} value
 * @returns {string}
 */
export function formatRequest(value, indent = "") {
  if (typeof value !== "object" || value === null) {
    return JSON.stringify(value);
  }
  const isList = Array.isArray(value);
  const [open, close] = isList ? "[]" : "{}";
  const items = Object.entries(value).map(
    ([name, item]) =>
      (isList ? "" : `${JSON.stringify(name)}: `) + formatRequest(item, `${indent}  `),
  );
  const line = open + items.join(", ") + close;
  const spread = items.map((item) => `\n${indent}  ${item}`);
  return indent && line.length <= 50 ? line : `${open}${spread.join(",")}\n${indent}${close}`;
}

/** @param {Example} example */
export async function loadExample({ request }) {
  return typeof request === "string" ? (await send(request)).text() : formatRequest(request);
}
