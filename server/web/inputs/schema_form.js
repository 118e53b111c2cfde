// Builds a form from a JSON Schema. The server alone validates the values.

import { parseOrUndefined } from "../client/members.js";
import { createElement, createHint } from "../support/dom.js";
import { formatTitle, formatWords } from "../support/format.js";

/**
 * @typedef {object} Control
 * @property {HTMLElement} node
 * @property {() => unknown} read gives undefined while it is blank
 */

/** @typedef {(schema: Schema, value: unknown) => Control} Builder */

/** @type {Builder} */
function buildNumberControl(schema, value) {
  const node = createElement("input", { type: "number", step: "any", value: String(value ?? "") });
  node.placeholder = String(schema.default ?? "");
  return { node, read: () => (node.value === "" ? undefined : node.valueAsNumber) };
}

/** @type {Builder} */
function buildChoiceControl(schema, value) {
  const choices = schema.enum ?? [false, true];
  const options = choices.map((choice) => new Option(formatWords(String(choice))));
  const node = createElement("select", {}, ...options);
  const [chosen, usual] = [choices.indexOf(value), choices.indexOf(schema.default)];
  node.selectedIndex = chosen >= 0 ? chosen : usual;
  const isDefault = () => node.selectedIndex === usual;
  return { node, read: () => (isDefault() ? undefined : choices[node.selectedIndex]) };
}

/** A list of strings, such as a map, one on each line. @type {Builder} */
function buildLinesControl(_schema, value) {
  const text = [value ?? []].flat().join("\n");
  const rows = Math.min(text.split("\n").length + 1, 16);
  const node = createElement("textarea", { value: text, rows, wrap: "off", spellcheck: false });
  return { node, read: () => (node.value.trim() ? node.value.trim().split("\n") : undefined) };
}

/** Anything else is typed as JSON; a list may do without its brackets. @type {Builder} */
function buildJsonControl(schema, value) {
  const node = createElement("input", { value: JSON.stringify(value) ?? "", spellcheck: false });
  node.placeholder = JSON.stringify(schema.examples?.[0] ?? schema.default) ?? "";
  const read = () => {
    const text = node.value.trim();
    const json = schema.type === "array" && !text.startsWith("[") ? `[${text}]` : text;
    return text ? (parseOrUndefined(json) ?? text) : undefined;
  };
  return { node, read };
}

/** A choice among objects, such as the ways to state a demand. @type {Builder} */
function buildVariantControl(schema, value) {
  const variants = schema.oneOf ?? [];
  const given = Object.keys(value ?? {});
  const matchesValue = (/** @type {Schema} */ one) => given.every((name) => one.properties?.[name]);
  const forms = variants.map((one) => buildObjectControl(one, matchesValue(one) ? value : {}));
  const select = createElement("select", {}, ...variants.map((one) => new Option(one.title)));
  select.ariaLabel = schema.title ?? null;
  select.selectedIndex = Math.max(0, variants.findIndex(matchesValue));
  const show = () => forms.forEach(({ node }, i) => (node.hidden = i !== select.selectedIndex));
  select.onchange = show;
  show();
  const formNodes = forms.map((form) => form.node);
  const node = createElement("fieldset", { className: "fields" }, select, ...formNodes);
  return { node, read: () => forms[select.selectedIndex].read() };
}

/**
 * @param {Schema} schema
 * @returns {Builder}
 */
function selectBuilder(schema) {
  const types = [schema.type].flat();
  if (schema.oneOf?.every((variant) => variant.properties)) {
    return buildVariantControl;
  }
  if (schema.enum || types.includes("boolean")) {
    return buildChoiceControl;
  }
  if (types.includes("number") || types.includes("integer")) {
    return buildNumberControl;
  }
  return schema.items?.type === "string" ? buildLinesControl : buildJsonControl;
}

/**
 * @param {string} name
 * @param {Schema} schema
 * @param {unknown} value
 */
function buildLabelledControl(name, schema, value) {
  const { node, read } = selectBuilder(schema)(schema, value);
  node.setAttribute("name", name);
  const [label, help] = [schema.title ?? formatTitle(name), createHint(schema.description ?? "")];
  const parts =
    node instanceof HTMLFieldSetElement
      ? [label, help, node]
      : [createElement("label", {}, label, node), help];
  return { name, read, node: createElement("div", {}, ...parts) };
}

/**
 * The form for an object. Properties that are neither required nor given are folded away.
 * @type {Builder}
 */
export function buildObjectControl(schema, value) {
  const given = /** @type {Fields} */ (value ?? {});
  const controls = Object.entries(schema.properties ?? {}).map(([name, property]) =>
    buildLabelledControl(name, property, given[name]),
  );
  const node = createElement("div", { className: "fields" });
  const folded = createElement("div", { className: "fields" });
  for (const { name, node: field } of controls) {
    const matters = name in given || schema.required?.includes(name) || controls.length <= 4;
    (matters ? node : folded).append(field);
  }
  if (folded.hasChildNodes()) {
    node.append(
      createElement("details", {}, createElement("summary", {}, "More parameters"), folded),
    );
  }
  const read = () => {
    const entries = controls.map((control) => [control.name, control.read()]);
    const filled = entries.filter(([, one]) => one !== undefined);
    return filled.length ? Object.fromEntries(filled) : undefined;
  };
  return { node, read };
}
