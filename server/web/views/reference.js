// The API view: /openapi.json, laid out for reading.

import { get, toProblemDetails } from "../client/api.js";
import { renderProblem } from "../results/problem.js";
import {
  createElement,
  findElement,
  createHint,
  renderInlineCode,
  createTable,
} from "../support/dom.js";
import { formatTitle } from "../support/format.js";

/**
 * @typedef {{$ref?: string, description?: string, content?: Record<string, {schema?: Schema}>}} Message
 * @typedef {{$ref?: string, name: string, in: string, description?: string, schema?: Schema}} Parameter
 * @typedef {object} Operation
 * @property {string[]} [tags]
 * @property {string} [summary]
 * @property {string} [description]
 * @property {Parameter[]} [parameters]
 * @property {Message} [requestBody]
 * @property {Record<string, Message>} responses
 * @typedef {object} Specification
 * @property {{title: string, version: string, description?: string}} info
 * @property {{name: string, description?: string}[]} [tags]
 * @property {Record<string, Record<string, Operation> & {parameters?: Parameter[]}>} paths
 */

/** @type {(text: string, className?: string) => HTMLElement} */
const createCode = (text, className = "") => createElement("code", { className }, text);

const METHODS = ["get", "post", "put", "patch", "delete"];
const MAX_NESTED_FIELDS = 12; // A larger object is a whole request or response, listed elsewhere.
const FIELD_COLUMNS = ["Field", "Type", "Meaning"].map((text) => ({ title: text }));

const view = findElement("main", "api-view");
/** @type {Specification} */
let specification;

/**
 * Follows references. What stands beside one, such as a description, wins.
 * @template {{$ref?: string}} Part
 * @param {Part} part
 * @returns {Part}
 */
function resolveReference(part) {
  if (!part.$ref) {
    return part;
  }
  const { $ref, ...own } = part;
  const steps = $ref.split("/").slice(1);
  const target = steps.reduce((at, step) => at[step], /** @type {any} */ (specification));
  return { ...resolveReference(target), ...own };
}

/**
 * @param {Schema} schema
 * @returns {string}
 */
function formatType(schema) {
  const { enum: choices, const: only, items, type, oneOf, anyOf, allOf } = resolveReference(schema);
  if (choices || only !== undefined) {
    return (choices ?? [only]).map((choice) => JSON.stringify(choice)).join(" | ");
  }
  const variants = oneOf ?? anyOf ?? (type ? null : allOf);
  if (variants) {
    return [...new Set(variants.map(formatType))].join(" | ");
  }
  const item = items && formatType(items);
  return [type ?? "any"]
    .flat()
    .map((one) => (one === "array" && item ? `[${item}]` : one))
    .join(" | ");
}

/**
 * @param {Schema} schema
 * @returns {Record<string, Schema>} its own properties and those of its parts
 */
function collectProperties(schema) {
  const { properties, allOf = [], oneOf = [], anyOf = [] } = resolveReference(schema);
  return Object.assign({}, ...[...allOf, ...oneOf, ...anyOf].map(collectProperties), properties);
}

/**
 * An object's fields, each followed by those that it holds in turn.
 * @param {Schema} schema
 * @returns {[name: string, schema: Schema][]}
 */
function listFields(schema) {
  return Object.entries(collectProperties(schema)).flatMap(([name, field]) => {
    const { items } = resolveReference(field);
    const inner = Object.entries(collectProperties(items ?? field));
    const prefix = items ? `${name}[].` : `${name}.`;
    const nested = inner.length <= MAX_NESTED_FIELDS ? inner : [];
    return [
      [name, field],
      ...nested.map(([one, part]) => /** @type {[string, Schema]} */ ([prefix + one, part])),
    ];
  });
}

/** @param {[name: string, schema: Schema][]} fields */
function renderFieldTable(fields) {
  const rows = fields.map(([name, schema]) => {
    const { description = "", default: usual } = resolveReference(schema);
    const meaning =
      usual === undefined ? description : `${description} Default: \`${JSON.stringify(usual)}\`.`;
    return [
      createCode(name),
      createCode(formatType(schema), "type"),
      createElement("span", {}, ...renderInlineCode(meaning)),
    ];
  });
  return rows.length ? createTable(FIELD_COLUMNS, rows) : "";
}

/** @param {string | undefined} text */
function renderParagraphs(text) {
  return (text?.split("\n\n") ?? []).map((part) =>
    createElement("p", {}, ...renderInlineCode(part)),
  );
}

/**
 * @param {string} heading
 * @param {Message} message
 */
function renderMessage(heading, message) {
  const { description, content = {} } = resolveReference(message);
  const schema = Object.values(content)[0]?.schema;
  return [
    createElement("h3", {}, heading, " ", createCode(Object.keys(content).join(", "), "type")),
    ...renderParagraphs(description),
    renderFieldTable(schema ? listFields(schema) : []),
  ];
}

/**
 * @param {Operation} operation
 * @param {Parameter[]} shared those of its path
 */
function renderOperationParts({ description, parameters = [], requestBody, responses }, shared) {
  const all = [...shared, ...parameters].map(resolveReference);
  /** @type {[string, Schema][]} */
  const fields = all.map((one) => [
    `${one.name} (${one.in})`,
    { ...one.schema, description: one.description },
  ]);
  return [
    ...renderParagraphs(description),
    ...(all.length ? [createElement("h3", {}, "Parameters"), renderFieldTable(fields)] : []),
    ...(requestBody ? renderMessage("Request", requestBody) : []),
    ...Object.entries(responses).flatMap(([status, result]) =>
      renderMessage(status === "default" ? "Other responses" : `Response ${status}`, result),
    ),
  ];
}

function listOperations() {
  return Object.entries(specification.paths).flatMap(([path, item]) =>
    METHODS.filter((method) => item[method]).map((method) => {
      const operation = item[method];
      const summary = createElement(
        "summary",
        {},
        createCode(method.toUpperCase(), "method"),
        createCode(path),
        createElement("span", { className: "hint" }, ...renderInlineCode(operation.summary ?? "")),
      );
      const parts = renderOperationParts(operation, item.parameters ?? []);
      const node = createElement("details", {}, summary, ...parts);
      return { tag: operation.tags?.[0] ?? "endpoints", node };
    }),
  );
}

/**
 * @param {string} heading
 * @param {Node[]} content
 */
function renderCard(heading, ...content) {
  return createElement(
    "section",
    { className: "card" },
    createElement("h2", {}, heading),
    ...content,
  );
}

export async function showReference() {
  try {
    if (specification) {
      return;
    }
    specification = await get("openapi.json");
  } catch (error) {
    view.replaceChildren(renderProblem(toProblemDetails(error)));
    return;
  }
  const { info, tags = [] } = specification;
  const all = listOperations();
  const link = createElement(
    "p",
    {},
    "For tools: ",
    createElement("a", { href: "openapi.json" }, "openapi.json"),
  );
  view.replaceChildren(
    renderCard(`${info.title} ${info.version}`, ...renderParagraphs(info.description), link),
    ...[...new Set(all.map(({ tag }) => tag))].map((tag) =>
      renderCard(
        formatTitle(tag),
        createHint(tags.find(({ name }) => name === tag)?.description ?? ""),
        ...all.filter((one) => one.tag === tag).map(({ node }) => node),
      ),
    ),
  );
}
