// Asks the user for the server's key.

import { findElement } from "../support/dom.js";

const dialog = findElement("dialog", "key-dialog");
const input = findElement("input", "key");

/** Requests that are rejected together share one prompt. @type {Promise<string | null> | null} */
let question = null;
/** @type {(key: string | null) => void} */
let resolveKey = () => {};

/** @param {string | null} key */
function resolvePrompt(key) {
  question = null;
  input.value = "";
  dialog.close();
  resolveKey(key);
}

findElement("form", "key-form").onsubmit = (event) => {
  event.preventDefault();
  resolvePrompt(input.value.trim());
};
findElement("button", "key-cancel").onclick = () => resolvePrompt(null);
dialog.oncancel = () => resolvePrompt(null);

/** @param {boolean} wasRejected whether the request had a key */
export function askForKey(wasRejected) {
  question ??= new Promise((resolve) => {
    resolveKey = resolve;
    findElement("p", "key-refused").hidden = !wasRejected;
    dialog.showModal();
  });
  return question;
}
