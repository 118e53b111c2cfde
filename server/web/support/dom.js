// Builds the page's elements. Strings always become text nodes, so a user's names stay text.

/** @typedef {Node | string} Content */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {Content[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function createElement(tag, properties = {}, ...children) {
  const created = document.createElement(tag);
  Object.assign(created, properties);
  created.append(...children);
  return created;
}

/**
 * The element of index.html that has this id.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} id
 */
export function findElement(tag, id) {
  const found = document.querySelector(`${tag}#${id}`);
  if (!found) {
    throw new Error(`the page has no ${tag}#${id}`);
  }
  return /** @type {HTMLElementTagNameMap[Tag]} */ (found);
}

/**
 * @param {string} label
 * @param {() => void} onclick
 * @param {string} className
 */
export function createButton(label, onclick, className = "") {
  return createElement("button", { type: "button", className, onclick }, label);
}

/** @param {string} text */
export function createHint(text) {
  return createElement("p", { className: "hint" }, ...renderInlineCode(text));
}

/**
 * Text in which `backticks` mark code, as in the API's descriptions.
 * @param {string} text
 */
export function renderInlineCode(text) {
  return text.split("`").map((part, index) => (index % 2 ? createElement("code", {}, part) : part));
}

/**
 * @typedef {{title: string, numeric?: boolean}} Column
 * @param {Column[]} columns
 * @param {Content[][]} rows
 */
export function createTable(columns, rows) {
  /** @type {(tag: "th" | "td", cells: Content[]) => HTMLTableRowElement} */
  const createRow = (tag, cells) => {
    const created = cells.map((cell, index) =>
      createElement(tag, { className: columns[index].numeric ? "numeric" : "" }, cell),
    );
    return createElement("tr", {}, ...created);
  };
  const titles = columns.map((column) => column.title);
  const head = createElement("thead", {}, createRow("th", titles));
  const body = createElement("tbody", {}, ...rows.map((cells) => createRow("td", cells)));
  return createElement("table", {}, head, body);
}

/**
 * Replaces a container's content, keeping the keyboard on the control with the same `name`.
 * @param {HTMLElement} container
 * @param {Content[]} children
 */
export function replaceContent(container, ...children) {
  const focused = document.activeElement;
  const name = container.contains(focused) ? focused?.getAttribute("name") : null;
  container.replaceChildren(...children);
  if (name) {
    const twin = container.querySelector(`[name="${CSS.escape(name)}"]`);
    /** @type {HTMLElement | null} */ (twin)?.focus({ preventScroll: true });
  }
}

/**
 * @param {string} name
 * @param {Blob} content
 */
export function downloadFile(name, content) {
  const href = URL.createObjectURL(content);
  createElement("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/**
 * The value of the radio button that is checked in a group.
 * @param {HTMLFieldSetElement} group
 */
export function getCheckedValue(group) {
  return group.querySelector(":checked")?.getAttribute("value");
}

/**
 * Shows the browser's own message beside an input, until it is typed in again.
 * @param {HTMLInputElement} input
 * @param {string} message
 */
export function showInputError(input, message) {
  input.setCustomValidity(message);
  input.reportValidity();
  input.oninput = input.onblur = () => input.setCustomValidity("");
}
