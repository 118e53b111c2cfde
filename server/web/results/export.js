// Exports the call as a command or a script, and the response as a file.

import { formatSolutionCsv } from "../client/csv.js";
import { BODY_FILE, formatCurl, formatFetch, needsBodyFile } from "../client/snippets.js";
import { getCheckedValue, downloadFile, findElement } from "../support/dom.js";

const card = findElement("section", "call-card");
const kinds = findElement("fieldset", "call-kind");
const snippet = findElement("pre", "call");
const copyButton = findElement("button", "copy-curl");
const bodyButton = findElement("button", "download-request");
const jsonButton = findElement("button", "download-json");
const csvButton = findElement("button", "download-csv");

/** @type {Call | null} */
let call = null;

async function showSnippet() {
  const [shown, kind] = [call, getCheckedValue(kinds)];
  const text = shown ? await (kind === "curl" ? formatCurl : formatFetch)(shown) : "";
  if (shown === call && kind === getCheckedValue(kinds)) {
    snippet.textContent = text;
  }
}

/** Browsers offer no clipboard to plain HTTP beyond localhost. There the user copies a selection. */
async function copyCurl() {
  const text = call ? await formatCurl(call) : "";
  try {
    await navigator.clipboard.writeText(text);
    copyButton.textContent = "Copied";
    setTimeout(() => (copyButton.textContent = "Copy as curl"), 1500);
  } catch {
    /** @type {HTMLInputElement} */ (kinds.elements[0]).checked = true;
    snippet.textContent = text;
    snippet.focus();
    getSelection()?.selectAllChildren(snippet);
  }
  if (!bodyButton.hidden) {
    bodyButton.focus(); // The command needs that file.
  }
}

kinds.onchange = showSnippet;
copyButton.onclick = copyCurl;
bodyButton.onclick = () => call && downloadFile(BODY_FILE, call.body);

/** @param {Call | null} latest */
export function showCall(latest) {
  call = latest;
  card.hidden = copyButton.disabled = !call;
  bodyButton.hidden = !call || !needsBodyFile(call);
  showSnippet();
}

/** @param {Solution | null} solution */
export function showDownloads(solution) {
  jsonButton.disabled = csvButton.disabled = !solution;
  if (solution) {
    jsonButton.onclick = () =>
      downloadFile("solution.json", new Blob([JSON.stringify(solution.result)]));
    csvButton.onclick = async () => downloadFile("solution.csv", await formatSolutionCsv(solution));
  }
}
