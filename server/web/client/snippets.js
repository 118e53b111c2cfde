// A call written out for a shell or for a script. Names stay data, and the key is never shown.

import { hasKey } from "./api.js";
import { JSON_TYPE } from "./source.js";

export const BODY_FILE = "request.json";
const MAX_INLINE_BODY_BYTES = 16_000;

/**
 * Whether a call's body is too long to print, and is no file that the user already has.
 * @param {Call} call
 */
export function needsBodyFile(call) {
  return !call.file && call.body.size > MAX_INLINE_BODY_BYTES;
}

/** @param {Call} call */
async function readInlineBody(call) {
  return call.file || needsBodyFile(call) ? null : call.body.text();
}

/** @param {Call} call */
function getUrl(call) {
  return new URL(call.path, document.baseURI).href;
}

/** @param {string} text */
function quoteForShell(text) {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

/** @param {string} text */
function quoteForScript(text) {
  return `\`${text.replace(/[\\`$]/g, "\\$&").replaceAll("<", "\\x3c")}\``;
}

/** @param {Call} call */
export async function formatCurl(call) {
  const body = await readInlineBody(call);
  const parts = [`curl ${quoteForShell(getUrl(call))}`];
  if (hasKey()) {
    parts.push('-H "Authorization: Bearer $MDPD_API_KEY"');
  }
  if (call.body.type !== JSON_TYPE) {
    parts.push(`-H ${quoteForShell(`Content-Type: ${call.body.type}`)}`);
  }
  // Unlike -d, --data-raw never takes a leading @ for a file to read.
  parts.push(
    body === null
      ? `--data-binary ${quoteForShell(`@./${call.file ?? BODY_FILE}`)}`
      : `--data-raw ${quoteForShell(body)}`,
  );
  return parts.join(parts.length > 2 ? " \\\n  " : " ");
}

/** @param {Call} call */
export async function formatFetch(call) {
  const body = await readInlineBody(call);
  const key = hasKey() ? ", Authorization: `Bearer ${key}`" : "";
  return [
    `const body = ${body === null ? 'document.querySelector("[type=file]").files[0]' : quoteForScript(body)};`,
    `const response = await fetch(${JSON.stringify(getUrl(call))}, {`,
    '  method: "POST",',
    `  headers: { "Content-Type": "${call.body.type}"${key} },`,
    "  body,",
    "});",
    "const result = await response.json();",
    "if (!response.ok) throw new Error(result.detail);",
  ].join("\n");
}
