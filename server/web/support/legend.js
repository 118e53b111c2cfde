// Keys to the colours of a chart.

import { makeActionColours, haveDistinctColours, getRampColour } from "./colours.js";
import { createElement } from "./dom.js";
import { truncateText } from "./format.js";

/**
 * @param {string} background
 * @param {string} className
 */
function createSwatch(background, className) {
  const created = createElement("span", { className });
  created.style.background = background;
  return created;
}

/**
 * @param {Name} name
 * @param {string} colour
 */
export function createColourKey(name, colour) {
  return createElement("span", {}, createSwatch(colour, "swatch"), truncateText(String(name), 30));
}

/**
 * @param {string} title
 * @param {Name} low
 * @param {Name} high
 */
export function createRampKey(title, low, high) {
  const bar = createSwatch(
    `linear-gradient(to right, ${[0, 0.5, 1].map(getRampColour)})`,
    "swatch wide",
  );
  return createElement("span", {}, `${title}: ${low}`, bar, String(high));
}

/**
 * @param {Name[]} actions
 * @param {boolean} stops whether the process stops in some state
 */
export function createActionKeys(actions, stops) {
  const colourOf = makeActionColours(actions.length);
  const keys = haveDistinctColours(actions.length)
    ? ["Action:", ...actions.map((name, action) => createColourKey(name, colourOf(action)))]
    : [createRampKey("Action", actions[0], actions[actions.length - 1])];
  return stops ? [...keys, createColourKey("(stop)", colourOf(-1))] : keys;
}
