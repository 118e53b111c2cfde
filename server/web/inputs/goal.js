// The controls for the criterion, the discount, the horizon and the method.

import { findElement } from "../support/dom.js";
import { formatTitle } from "../support/format.js";

const ITERATIVE = [
  "auto",
  "policy_iteration",
  "modified_policy_iteration",
  "value_iteration",
  "gauss_seidel",
];

/** @type {Record<string, {label: string, meaning: string, methods: string[], discount?: number}>} */
const CRITERIA = {
  discounted: {
    label: "Discounted",
    meaning: "Each period counts for less than the one before, by the discount.",
    methods: [...ITERATIVE, "linear_program"],
    discount: 0.95,
  },
  finite: {
    label: "Finite horizon",
    meaning: "Only the next few periods count, so the policy may change as they run out.",
    methods: ["auto", "backward_induction"],
    discount: 1,
  },
  total: {
    label: "Total",
    meaning: "Everything counts in full until the process ends.",
    methods: ITERATIVE,
  },
  average: {
    label: "Average",
    meaning: "Only the long-run average for each period counts.",
    methods: ITERATIVE,
  },
};

const criterionSelect = findElement("select", "criterion");
const methodSelect = findElement("select", "method");
const numbers = ["discount", "horizon"].map((name) => ({
  name,
  row: findElement("div", `${name}-row`),
  box: findElement("input", name),
  slider: findElement("input", `${name}-slider`),
}));

/** Values from a user's JSON are kept as they came, so that the server judges them. @type {Fields} */
const choice = { criterion: "discounted", discount: 0.95, horizon: 12, method: "auto" };
let modelHasPeriods = false;

function getCriterion() {
  return CRITERIA[String(choice.criterion)] ?? CRITERIA.discounted;
}

/** The fields that say what is to be optimised. @returns {Fields} */
export function getGoal() {
  return {
    criterion: choice.criterion,
    discount: getCriterion().discount ? choice.discount : choice.criterion === "total" ? 1 : null,
    horizon: choice.criterion === "finite" && !modelHasPeriods ? choice.horizon : null,
  };
}

export function getMethod() {
  return choice.method === "auto" ? null : choice.method;
}

function showControls() {
  const { meaning, methods, discount } = getCriterion();
  criterionSelect.value = String(choice.criterion);
  criterionSelect.disabled = modelHasPeriods && choice.criterion === "finite";
  findElement("p", "criterion-meaning").textContent = meaning;
  methodSelect.replaceChildren(...methods.map((method) => new Option(formatTitle(method), method)));
  methodSelect.value = String(choice.method);
  const [discountControls, horizonControls] = numbers;
  discountControls.row.hidden = !discount;
  discountControls.slider.max = choice.criterion === "finite" ? "1" : "0.995";
  horizonControls.row.hidden = choice.criterion !== "finite" || modelHasPeriods;
  for (const { name, box, slider } of numbers) {
    box.value = slider.value = typeof choice[name] === "number" ? String(choice[name]) : "";
  }
}

/** @param {unknown} name */
function chooseCriterion(name) {
  if (name !== choice.criterion) {
    choice.criterion = name;
    choice.discount = getCriterion().discount ?? 1;
  }
  if (!getCriterion().methods.includes(String(choice.method))) {
    choice.method = "auto";
  }
}

/**
 * Sets the controls to what a model's own request says. If it says nothing, they stay.
 * @param {Fields} given
 * @param {boolean} hasPeriods
 */
export function adoptGoal(given, hasPeriods) {
  const isFinite = hasPeriods || (given.horizon ?? null) !== null;
  const byDiscount = given.discount === 1 ? "total" : "discounted";
  const unstated = modelHasPeriods ? "discounted" : choice.criterion;
  const implied = (given.discount ?? null) === null ? unstated : byDiscount;
  chooseCriterion(given.criterion ?? (isFinite ? "finite" : implied));
  choice.discount = given.discount ?? (isFinite ? 1 : choice.discount);
  choice.horizon = given.horizon ?? choice.horizon;
  choice.method = given.method ?? "auto";
  modelHasPeriods = hasPeriods;
  showControls();
}

/** @param {() => void} onChange */
export function startGoalInput(onChange) {
  const entries = Object.entries(CRITERIA);
  criterionSelect.append(...entries.map(([name, { label }]) => new Option(label, name)));
  criterionSelect.onchange = () => {
    chooseCriterion(criterionSelect.value);
    showControls();
    onChange();
  };
  methodSelect.onchange = () => {
    choice.method = methodSelect.value;
    onChange();
  };
  for (const { name, box, slider } of numbers) {
    /** @param {HTMLInputElement} moved */
    const syncInputs = (moved) => {
      if (moved.value !== "") {
        choice[name] = moved.valueAsNumber;
        box.value = slider.value = moved.value;
        onChange();
      }
    };
    slider.oninput = () => syncInputs(slider);
    box.onchange = () => syncInputs(box);
  }
  showControls();
}
