// Shares of time: as figures with their intervals, and as bars to compare.

import { chip, KINDS } from "../page/categories.js";
import { h } from "../page/dom.js";
import { number, percent } from "../page/format.js";
import { figures } from "../page/parts.js";

/** @param {Estimate} estimate */
function interval([, low, high]) {
  if (low === null) return "no interval";
  const decimals = high - low < 0.02 ? 1 : 0;
  return `${[low, high].map((share) => number(+(100 * share).toFixed(decimals))).join("–")}%`;
}

/** @param {Kind} kind @param {Estimate[]} estimates */
export function budgetFigures(kind, estimates) {
  return figures(
    KINDS[kind].categories.map((category, index) => [
      chip(category),
      percent(estimates[index][0]),
      interval(estimates[index]),
    ]),
  );
}

/** @param {Kind} kind @param {Estimate[]} estimates */
export function budgetBar(kind, estimates) {
  const parts = KINDS[kind].categories.map(({ name, colour }, index) => {
    const [share] = estimates[index];
    const title = `${name} ${percent(share)} (${interval(estimates[index])})`;
    return h("span", { title, style: { flexGrow: share * 100, background: colour } }, h("b", percent(share)));
  });
  return h(".bar", parts);
}

/**
 * Each row is a label and its estimates.
 * @param {Kind} kind @param {[string, Estimate[]][]} rows
 */
export function budgetBars(kind, rows) {
  return h(
    ".bars",
    rows.map(([label, estimates]) => estimates && [h("span", { title: label }, label), budgetBar(kind, estimates)]),
  );
}
