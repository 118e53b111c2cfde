// Long lists of numbers, cut down to what a chart can show.

/** @typedef {{x: number, y: number}} Point */

const BUCKET_COUNT = 400;

/**
 * The indices of the least and the greatest entry in [from, to).
 * @param {ArrayLike<number>} values
 */
export function findExtremes(values, from = 0, to = values.length) {
  let least = from;
  let greatest = from;
  for (let i = from + 1; i < to; i++) {
    least = values[i] < values[least] ? i : least;
    greatest = values[i] > values[greatest] ? i : greatest;
  }
  return { least, greatest };
}

/**
 * A few hundred points that keep the ends and every peak and trough a screen could show.
 * @param {ArrayLike<number>} values
 * @returns {Point[]} with indices as x
 */
export function downsample(values) {
  const stretch = Math.ceil(values.length / BUCKET_COUNT);
  const kept = new Set([0, values.length - 1]);
  for (let from = 0; from < values.length; from += stretch) {
    const { least, greatest } = findExtremes(values, from, Math.min(from + stretch, values.length));
    kept.add(least).add(greatest);
  }
  return [...kept].sort((a, b) => a - b).map((x) => ({ x, y: values[x] }));
}

/**
 * Where a value lies between two others, from 0 to 1.
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
export function normalizeValue(value, low, high) {
  return high > low ? (value - low) / (high - low) : 0.5;
}
