// Cuts a JSON object into its members without parsing their values. JSON.parse would reject the
// -Infinity that Python writes, and would stall the page on a large model.

const [QUOTE, BACKSLASH, COMMA, COLON, OPEN_OBJECT, CLOSE_OBJECT, OPEN_LIST, CLOSE_LIST] =
  new TextEncoder().encode('"\\,:{}[]');
const SPACE = 0x20;

/**
 * The index of the next comma, colon or closing bracket that is in no string, list or object.
 * @param {Uint8Array} bytes
 * @param {number} from
 */
function findNextSeparator(bytes, from) {
  let depth = 0;
  for (let at = from; at < bytes.length; at++) {
    const byte = bytes[at];
    if (byte === QUOTE) {
      do {
        at += bytes[at] === BACKSLASH ? 2 : 1;
      } while (at < bytes.length && bytes[at] !== QUOTE);
    } else if (byte === OPEN_OBJECT || byte === OPEN_LIST) {
      depth++;
    } else if (byte === CLOSE_OBJECT || byte === CLOSE_LIST) {
      if (depth-- === 0) {
        return at;
      }
    } else if (depth === 0 && (byte === COMMA || byte === COLON)) {
      return at;
    }
  }
  return bytes.length;
}

/**
 * @param {Uint8Array} bytes
 * @param {number} from
 * @param {number} to
 * @returns {[number, number]} the range without the white space around it
 */
function trimRange(bytes, from, to) {
  while (from < to && bytes[from] <= SPACE) {
    from++;
  }
  while (from < to && bytes[to - 1] <= SPACE) {
    to--;
  }
  return [from, to];
}

/**
 * @param {string} text
 * @returns {unknown} undefined if it is not JSON
 */
export function parseOrUndefined(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/**
 * @param {Blob} json
 * @returns {Promise<Map<string, Blob> | null>} null unless it is one object with distinct keys
 */
export async function splitMembers(json) {
  const bytes = new Uint8Array(await json.arrayBuffer());
  const decoder = new TextDecoder(); // It drops a byte order mark.
  /** @type {(from: number, to?: number) => string} */
  const decodeRange = (from, to) => decoder.decode(bytes.subarray(from, to)).trim();
  const members = new Map();
  let at = bytes.indexOf(OPEN_OBJECT);
  if (at < 0 || decodeRange(0, at) !== "") {
    return null;
  }
  do {
    const colon = findNextSeparator(bytes, at + 1);
    const name = bytes[colon] === COLON ? parseOrUndefined(decodeRange(at + 1, colon)) : undefined;
    if (typeof name !== "string" || members.has(name)) {
      return null;
    }
    at = findNextSeparator(bytes, colon + 1);
    members.set(name, json.slice(...trimRange(bytes, colon + 1, at)));
  } while (bytes[at] === COMMA);
  return bytes[at] === CLOSE_OBJECT && decodeRange(at + 1) === "" ? members : null;
}
