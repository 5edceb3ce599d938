// The population: its roll call, its patterns, its budgets, and where it does what.
// The pictures are costly, so they are read when asked for.

import { fill, h } from "../../page/dom.js";
import { counted, period, SECOND } from "../../page/format.js";
import { button, card, empty } from "../../page/parts.js";
import { populationBudget } from "../../pictures/budgets.js";
import { landUse } from "../../pictures/land-use.js";
import { patternsPicture } from "../../pictures/patterns.js";
import { sentence } from "../forms.js";
import { lengthChoice, periodQuery, usualDays } from "../periods.js";
import { poll } from "../polling.js";
import { rollCallCard } from "../roll-call.js";

/** @param {Context} context */
export function populationPage(context) {
  const { api, population, ground, signal } = context;
  const [facts, patterns, pictures] = [h("p.note", "Reading…"), h(".stack"), h(".stack")];
  let days = usualDays(population);
  const zones = async () => (await api.get("zones", {}, signal)).features;

  /** Each part asks again by itself only until it has something to show. */
  function part(holder, load) {
    let wanted = true;
    const work = async () => {
      if (!wanted) return;
      wanted = false;
      holder.ariaBusy = true;
      if (!(await load())) wanted = true;
      holder.ariaBusy = false;
    };
    const failed = (error) => {
      [wanted, holder.ariaBusy] = [true, false];
      fill(holder, empty(sentence(error)));
    };
    const hurry = poll(work, { everyMs: 5 * SECOND, signal, failed });
    return () => {
      wanted = true;
      hurry();
    };
  }

  const readPictures = part(pictures, async () => {
    const { animals, kinds } = await api.get("pictures/population", periodQuery({ days }), signal);
    const found = /** @type {Kind[]} */ (Object.keys(kinds));
    const [first] = found;
    facts.textContent =
      counted(animals, "animal") + (first ? ` · ${period(kinds[first].since, kinds[first].until)}` : "");
    const [main, ...others] = found.map((kind) => populationBudget(kind, kinds[kind]));
    const why = population.kinds.length
      ? "They come once the first estimates are final."
      : "This profile gives neither behaviour nor states.";
    fill(
      pictures,
      first
        ? [main, landUse(first, kinds[first].land_use, ground, await zones(), kinds[first].sampled), others]
        : card({ title: "Budgets" }, empty("No budgets", why)),
    );
    return first || !population.kinds.length;
  });
  const readPatterns = part(patterns, async () => {
    if (!population.patterns) return true;
    const found = await api.get("pictures/routes", {}, signal);
    fill(patterns, patternsPicture(found, ground, await zones()));
    return found.routes.length > 0;
  });

  const lengths = lengthChoice(days, (length) => {
    days = length;
    readPictures();
  });
  const refresh = button(
    "Refresh",
    () => {
      readPictures();
      readPatterns();
    },
    "link",
  );
  const parts = population.kinds.includes("behaviour") ? [pictures, patterns] : [patterns, pictures];
  return h(
    ".page",
    h("h1", population.name),
    rollCallCard(context),
    h("header.title", facts, h(".tools", lengths, refresh)),
    parts,
  );
}
