// The few figures that summarize a solution: a template's summary, or the average criterion's gain.

import { createElement, findElement, createTable } from "../support/dom.js";
import { formatNumber, formatTitle } from "../support/format.js";
import { findExtremes } from "../support/series.js";

const MAX_PERIODS = 60; // A longer horizon is left to the heat map.

/** @param {Summary} summary */
function formatInventoryRule({ reorder_point, order_up_to, bound_binding }) {
  const rule =
    typeof reorder_point === "number" && typeof order_up_to === "number"
      ? `When stock is ${reorder_point} or less, order up to ${order_up_to}.`
      : "This policy is not a simple rule of ordering up to one level: see the table.";
  const warning = " The limit on stock or backlog shapes this answer, so try a wider one.";
  return bound_binding ? rule + warning : rule;
}

/** @param {Summary} summary */
function renderRulesByPeriod({ reorder_point_by_period: points, order_up_to_by_period: levels }) {
  if (!points || !levels || points.length > MAX_PERIODS) {
    return "";
  }
  const periods = points.map((_, period) => ({ title: String(period), numeric: true }));
  return createTable(
    [{ title: "Period" }, ...periods],
    [
      ["Reorder point", ...points.map((point) => formatNumber(point))],
      ["Order up to", ...levels.map((level) => formatNumber(level))],
    ],
  );
}

/**
 * @param {SolveResponse} result
 * @returns {[label: string, figure: string][]}
 */
function listFigures({ summary, gain }) {
  if (summary) {
    return Object.entries(summary).flatMap(([name, value]) => {
      if (typeof value !== "number") {
        return [];
      }
      return [
        [
          formatTitle(name),
          name === "fill_rate" ? `${formatNumber(100 * value, 4)}%` : formatNumber(value, 5),
        ],
      ];
    });
  }
  if (gain) {
    const ends = Object.values(findExtremes(gain)).map((state) => formatNumber(gain[state]));
    return [["Average for each period (gain)", [...new Set(ends)].join(" to ")]];
  }
  return [];
}

/** @param {SolveResponse} result */
export function showSummary(result) {
  const shown = listFigures(result);
  findElement("section", "summary-card").hidden = shown.length === 0;
  const rule =
    result.summary && "order_up_to" in result.summary ? formatInventoryRule(result.summary) : "";
  findElement("p", "summary-rule").textContent =
    rule && result.policy_by_period ? `${rule} That is for the first period.` : rule;
  findElement("div", "summary-periods").replaceChildren(renderRulesByPeriod(result.summary ?? {}));
  findElement("dl", "summary").replaceChildren(
    ...shown.map(([label, figure]) =>
      createElement("div", {}, createElement("dt", {}, label), createElement("dd", {}, figure)),
    ),
  );
}
