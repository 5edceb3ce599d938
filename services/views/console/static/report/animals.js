// The report's list of animals, and the pictures of the one that is chosen.

import { budgetBar } from "../charts/budgets.js";
import { KINDS, legend } from "../page/categories.js";
import { fill, h } from "../page/dom.js";
import { number, percent } from "../page/format.js";
import { longList } from "../page/long-list.js";
import { button, card, empty } from "../page/parts.js";
import { animalBudget } from "../pictures/budgets.js";
import { trackPicture } from "../pictures/track.js";
import { unpack } from "./unpack.js";

/** @param {ReportData} data @param {Ground} ground @param {Zone[]} zones */
export async function animalSection({ animals, abilities, counts, kinds }, ground, zones) {
  const [kind] = abilities.kinds;
  const pictures = h(".stack");

  /** @param {ReportAnimal} animal */
  async function show(animal) {
    const heading = h("h2.animal-name", animal.name);
    if (!animal.story) {
      return fill(
        pictures,
        heading,
        empty("Its pictures are left out", "This keeps the file small. The tables beside it have every animal."),
      );
    }
    const [story, track] = [await unpack(animal.story), trackPicture(ground, abilities)];
    track.update(story, zones);
    const budgets = abilities.kinds.map((each) =>
      animalBudget(each, animal.budget[each], story.periods[each], kinds[each]),
    );
    return fill(pictures, heading, track.element, budgets);
  }

  const count = (title, field) => ({
    title,
    width: "1fr",
    text: (animal) => number(animal[field]),
    order: (animal) => animal[field],
  });
  /** @type {Column<ReportAnimal>[]} */
  const columns = [
    {
      title: "Animal",
      width: "2fr",
      text: (animal) => animal.name,
      show: (animal) => button(animal.name, null, "link"),
    },
    count("Fixes", "fixes"),
    counts.alerts > 0 && count("Alerts", "alerts"),
    kind && {
      title: "Observed",
      width: "1fr",
      text: (animal) => percent(animal.observed),
      order: (animal) => animal.observed,
    },
    kind && {
      title: KINDS[kind].title,
      width: "3fr",
      text: (animal) => (animal.budget[kind] ? "observed" : "unknown"),
      show: (animal) => animal.budget[kind] && budgetBar(kind, animal.budget[kind]),
      order: (animal) => animal.budget[kind]?.at(-1)[0] ?? -1,
    },
  ];
  const pick = async (animal) => (await show(animal)).scrollIntoView({ behavior: "smooth" });
  const list = longList({ noun: "animal", columns: columns.filter(Boolean), pick });
  list.update(animals);
  await show(animals.find((animal) => animal.story));
  const listed =
    animals.length < counts.animals ? ` ${number(animals.length)} of the ${number(counts.animals)} are listed.` : "";
  const tools = kind && legend(KINDS[kind].categories);
  return [card({ title: "Animals", note: `Choose one to see it below.${listed}`, tools }, list.element), pictures];
}
