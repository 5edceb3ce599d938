// Puts many animals in a group at once.

import { fill, h } from "../../page/dom.js";
import { counted } from "../../page/format.js";
import { longList } from "../../page/long-list.js";
import { button } from "../../page/parts.js";
import { field, form, menu } from "../forms.js";

const MOST_A_REQUEST = 500;

/** @param {Context} context */
export function groupsSection({ api, herd, signal }) {
  const [chosen, count, known] = [new Set(), h("span.note"), h("datalist", { id: "groups" })];
  const box = ({ name }) => h("input", { type: "checkbox", checked: chosen.has(name), "aria-label": name });
  /** @type {Column<Animal>[]} */
  const columns = [
    { title: "Animal", width: "1fr", text: (animal) => animal.name },
    { title: "Group", width: "1fr", text: (animal) => animal.group ?? "no group" },
    {
      title: "Chosen",
      width: "64px",
      text: (animal) => (chosen.has(animal.name) ? "chosen" : ""),
      order: (animal) => Number(!chosen.has(animal.name)),
      show: box,
    },
  ];
  const pick = ({ name }) => change(() => chosen.delete(name) || chosen.add(name));
  const list = longList({ noun: "animal", columns, pick });

  function change(edit = () => {}) {
    edit();
    count.textContent = `${counted(chosen.size, "animal")} chosen`;
    list.update(herd.animals.filter((animal) => !animal.fate));
  }

  async function submit({ group, since }) {
    if (!chosen.size) throw new Error("choose some animals first");
    const changes = [...chosen].map((animal) => ({ animal, group: group || null, corrects_group: Boolean(since) }));
    for (let start = 0; start < changes.length; start += MOST_A_REQUEST)
      await api.send("PATCH", "animals", changes.slice(start, start + MOST_A_REQUEST));
    change(() => chosen.clear());
    herd.refresh();
    return `${counted(changes.length, "animal")} now in ${group || "no group"}.`;
  }

  herd.follow(() => {
    change();
    const groups = herd.groups();
    if (groups.length !== known.children.length)
      fill(
        known,
        groups.map((value) => h("option", { value })),
      );
  }, signal);
  const chooseListed = () => {
    for (const animal of list.listed()) chosen.add(animal.name);
  };
  return [
    h("p.note", "Alerts compare an animal with its group, so give each flock or mob its own."),
    list.element,
    h(
      ".tools",
      button("Choose all listed", () => change(chooseListed)),
      button("None", () => change(() => chosen.clear())),
      count,
    ),
    form(
      { verb: "Set group", submit },
      field(
        "Group",
        { name: "group", list: "groups", maxlength: 200 },
        "Empty for none. A first group holds from the start.",
      ),
      known,
      menu("For those in another group, it is", "since", [
        ["", "A move, from now"],
        ["correction", "A correction of the past too"],
      ]),
    ),
  ];
}
