// Colours for canvases, taken from the style sheet so that they follow the light or dark theme.

const DISTINCT_COLOURS = 8;
const darkTheme = matchMedia("(prefers-color-scheme: dark)");

/** @param {() => void} listener */
export function onThemeChange(listener) {
  darkTheme.addEventListener("change", listener);
}

/** @param {string} name of a custom property in base.css */
export function getColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/** @param {number} share from 0, which is close to the background, to 1 */
export function getRampColour(share) {
  const [faint, strong] = darkTheme.matches ? [17, 72] : [93, 30];
  return `hsl(${195 + 25 * share} 62% ${faint + (strong - faint) * share}%)`;
}

/** @param {number} actions */
export function haveDistinctColours(actions) {
  return actions <= DISTINCT_COLOURS;
}

/**
 * A colour for each action: distinct ones for a few, a ramp in their order for many.
 * @param {number} actions
 * @returns {(action: number) => string} where -1 is a state at which the process stops
 */
export function makeActionColours(actions) {
  const stop = getColour("stop");
  const distinct = Array.from({ length: DISTINCT_COLOURS }, (_, i) => getColour(`series-${i + 1}`));
  return (action) => {
    if (action < 0) {
      return stop;
    }
    return haveDistinctColours(actions) ? distinct[action] : getRampColour(action / (actions - 1));
  };
}
