// Numbers and identifiers as people read them. Downloads keep every digit.

const whole = new Intl.NumberFormat("en");

/**
 * @param {number | null | undefined} value
 * @param {number} digits significant ones
 */
export function formatNumber(value, digits = 6) {
  if (value === null || value === undefined) {
    return "–";
  }
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-4 || size >= 10 ** (digits + 4))) {
    return Number(value.toPrecision(digits)).toExponential().replace("e+", "e");
  }
  return String(size >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits)));
}

/**
 * A bound to two digits, rounded up so that what the page states is still true.
 * @param {number} value
 */
export function formatBound(value) {
  const nearest = Number(value.toPrecision(2));
  const step = 10 ** (Math.floor(Math.log10(nearest)) - 1);
  return formatNumber(nearest < value ? nearest + step : nearest, 2);
}

/**
 * @param {number} amount
 * @param {string} [noun] in the singular
 */
export function formatCount(amount, noun) {
  return whole.format(amount) + (noun ? ` ${noun}${amount === 1 ? "" : "s"}` : "");
}

/** @param {number} seconds */
export function formatDuration(seconds) {
  if (seconds < 1e-3) {
    return `${formatNumber(seconds * 1e6, 2)} µs`;
  }
  return seconds < 1 ? `${formatNumber(seconds * 1e3, 2)} ms` : `${formatNumber(seconds, 3)} s`;
}

/** A name inside a sentence. @param {Name} name */
export function quoteName(name) {
  return typeof name === "string" ? `“${truncateText(name, 60)}”` : String(name);
}

/** @param {string} identifier such as `holding_cost` */
export function formatWords(identifier) {
  return identifier.replaceAll("_", " ");
}

/** @param {string} identifier */
export function formatTitle(identifier) {
  return identifier.charAt(0).toUpperCase() + formatWords(identifier.slice(1));
}

/**
 * @param {string} text
 * @param {number} length
 */
export function truncateText(text, length) {
  const letters = [...text];
  return letters.length > length ? `${letters.slice(0, length - 1).join("")}…` : text;
}
