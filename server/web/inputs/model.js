// The four ways to give a model: an example, a template's form, pasted JSON and a file.

import { get } from "../client/api.js";
import { CSV_TYPE, JSON_TYPE, NPZ_TYPE, Source } from "../client/source.js";
import { getCheckedValue, findElement, createHint } from "../support/dom.js";
import { formatTitle } from "../support/format.js";
import { EXAMPLES, loadExample, formatRequest } from "./examples.js";
import { buildObjectControl } from "./schema_form.js";

/** @typedef {{name: string, description: string, parameters: Schema}} Template */

/** @type {Record<string, string>} */
const FILE_TYPES = { csv: CSV_TYPE, tsv: CSV_TYPE, txt: CSV_TYPE, npz: NPZ_TYPE };

const kinds = findElement("fieldset", "model-kind");
const exampleSelect = findElement("select", "example");
const templateSelect = findElement("select", "template");
const jsonText = findElement("textarea", "json");
const fileInput = findElement("input", "file");
const panels = {
  example: findElement("div", "example-panel"),
  template: findElement("form", "template-panel"),
  json: findElement("form", "json-panel"),
  file: findElement("div", "file-panel"),
};

/** @type {(source: Promise<Source>) => void} */
let deliver = () => {};
/** @type {Template[]} */
let templates = [];
/** @type {import("./schema_form.js").Control | null} */
let parametersForm = null;
/** What the page last wrote in the JSON box. Anything else there is the user's work, and stays. */
let offeredText = "";

/** @param {string} text */
function createSource(text) {
  if (jsonText.value === offeredText) {
    jsonText.value = offeredText = text;
  }
  return Source.read(new Blob([text]), JSON_TYPE);
}

async function readExample() {
  const example = EXAMPLES[exampleSelect.selectedIndex];
  findElement("p", "example-story").textContent = example.description;
  return createSource(await loadExample(example));
}

function buildTemplateForm() {
  const { description, parameters } = templates[templateSelect.selectedIndex];
  parametersForm = buildObjectControl(parameters, parameters.examples?.[0]);
  findElement("div", "template-fields").replaceChildren(
    createHint(description),
    parametersForm.node,
  );
}

async function readTemplate() {
  if (!parametersForm) {
    templates = (await get("v1/templates")).templates;
    templateSelect.replaceChildren(
      ...templates.map(({ name }) => new Option(formatTitle(name), name)),
    );
    buildTemplateForm();
  }
  const parameters = parametersForm?.read() ?? {};
  return createSource(formatRequest({ template: templateSelect.value, parameters }));
}

function showPanel() {
  for (const [kind, panel] of Object.entries(panels)) {
    panel.hidden = kind !== getCheckedValue(kinds);
  }
}

/** @param {File | undefined} file */
function loadFile(file) {
  if (!file) {
    return;
  }
  location.hash = "solve";
  /** @type {HTMLInputElement} */ (kinds.querySelector("[value=file]")).checked = true;
  showPanel();
  findElement("strong", "file-name").textContent = file.name;
  const extension = file.name.split(".").pop()?.toLowerCase() ?? "";
  deliver(Source.read(file, FILE_TYPES[extension] ?? JSON_TYPE));
  fileInput.value = ""; // So that choosing the same file again, after an edit, counts as a change.
}

function listenForFiles() {
  fileInput.onchange = () => loadFile(fileInput.files?.[0]);
  document.ondragover = document.ondrop = (event) => {
    if (event.dataTransfer?.types.includes("Files")) {
      event.preventDefault();
      loadFile(event.dataTransfer.files[0]); // The list is empty until the drop.
    }
  };
}

/**
 * Starts with the first example.
 * @param {typeof deliver} onModel
 */
export function startModelInput(onModel) {
  deliver = onModel;
  exampleSelect.append(...EXAMPLES.map((example) => new Option(example.title)));
  exampleSelect.onchange = () => deliver(readExample());
  templateSelect.onchange = () => {
    buildTemplateForm();
    deliver(readTemplate());
  };
  panels.template.onsubmit = (event) => {
    event.preventDefault();
    deliver(readTemplate());
  };
  panels.json.onsubmit = (event) => {
    event.preventDefault();
    deliver(Source.read(new Blob([jsonText.value]), JSON_TYPE));
  };
  kinds.onchange = () => {
    showPanel();
    if (!panels.example.hidden || !panels.template.hidden) {
      deliver(panels.example.hidden ? readTemplate() : readExample());
    }
  };
  listenForFiles();
  deliver(readExample());
}
