// The cards of time budgets: an animal's against its population's, and the population's own.

import { budgetBars, budgetFigures } from "../charts/budgets.js";
import { periodCharts, periodName } from "../charts/periods.js";
import { KINDS } from "../page/categories.js";
import { h } from "../page/dom.js";
import { counted, number, percent } from "../page/format.js";
import { card, empty } from "../page/parts.js";

const LEAST_COVER = 0.1;

/** @param {number} hours */
const hoursOf = (hours) => counted(Math.round(hours), "hour");
/** @param {Kind} kind */
const titleOf = (kind) => `${KINDS[kind].title} budget`;

/** @param {Kind} kind @param {Estimate[]} estimates @param {Periods} periods @param {Budgets} [population] */
export function animalBudget(kind, estimates, periods, population) {
  if (!estimates || !periods.start.length) return null;
  const grey = population?.sampled ? `a sample of ${counted(population.sampled, "animal")}` : "the population";
  const hours = periods.observed_h.reduce((sum, each) => sum + each, 0);
  const note = `Shares of the ${hoursOf(hours)} observed, with 95% intervals, in all and for each ${periodName(periods)}. Grey is ${grey}.`;
  const bars = budgetBars(kind, [
    ["This animal", estimates],
    [population?.sampled ? "Sample" : "Population", population?.budgets[0]?.estimates],
  ]);
  return card(
    { title: titleOf(kind), note },
    h(".halves", budgetFigures(kind, estimates), bars),
    periodCharts(kind, periods, population?.periods),
  );
}

/** @param {Kind} kind @param {Budgets} population */
export function populationBudget(kind, { budgets, periods, sampled }) {
  if (!budgets.length) return null;
  const [whole, ...parts] = budgets;
  const who = sampled ? `a sample of ${counted(whole.animals, "animal")}` : counted(whole.animals, "animal");
  const covered = `${hoursOf(whole.observed_h)} of ${who}; ${percent(whole.unknown_share)} of the time is unknown.`;
  if (1 - whole.unknown_share < LEAST_COVER)
    return card({ title: titleOf(kind) }, empty("Too little is known for a budget", covered));
  const note = `${covered} With 95% intervals, in all and for each ${periodName(periods)}.`;
  const bars = budgetBars(
    kind,
    parts
      .filter((part) => 1 - part.unknown_share >= LEAST_COVER)
      .map((part) => [
        `${part.group ?? `By ${part.daylight}`} · ${number(Math.round(part.observed_h))} h`,
        part.estimates,
      ]),
  );
  return card(
    { title: titleOf(kind), note },
    h(".halves", budgetFigures(kind, whole.estimates), bars),
    periods.start.length > 1 && periodCharts(kind, periods),
  );
}
