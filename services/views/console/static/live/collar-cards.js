// The cards that give an animal a collar, and list who wears which.

import { fill, h } from "../page/dom.js";
import { moment, SECOND } from "../page/format.js";
import { longList } from "../page/long-list.js";
import { card, empty } from "../page/parts.js";
import { assignCollar, collarFields, editButton } from "./collars.js";
import { form, sentence } from "./forms.js";
import { onChange, poll } from "./polling.js";

/** @param {Context} context */
export function collarCards(context) {
  const { element, refresh } = deployments(context);
  const submit = (values, fields) =>
    assignCollar(context, values, () => {
      fields.reset();
      refresh();
    });
  const note = "Give it a collar, or move one. Records already stored follow.";
  const naming = card({ title: "Name an animal", note }, form({ verb: "Assign collar", submit }, collarFields()));
  return { elements: [context.admin && naming, element], refresh };
}

/** @param {Context} context */
function deployments(context) {
  const { api, admin, link, signal } = context;
  const time = (title, name, open) => ({
    title,
    width: "4fr",
    text: (each) => (each[name] ? moment(each[name]) : open(each)),
    order: (each) => +new Date(each[name]),
  });
  /** @type {Column<Deployment>[]} */
  const columns = [
    { title: "Collar", width: "3fr", text: (each) => each.device },
    {
      title: "Animal",
      width: "3fr",
      text: (each) => each.animal,
      show: (each) => h("a", { href: link("animal", { animal: each.animal }) }, each.animal),
    },
    time("From", "start", (each) => (each.stated ? "the start" : "as its fixes say")),
    time("Until", "end", () => "now"),
  ];
  if (admin)
    columns.push({
      title: "Edit",
      width: "2.5fr",
      text: () => "",
      show: (each) => editButton(context, each, refresh),
    });
  const [list, notice] = [longList({ noun: "deployment", columns }), h("div")];
  const show = onChange((found) => {
    list.element.hidden = !found.length;
    list.update(found);
    fill(
      notice,
      !found.length && empty("No collar is assigned", "Until one is, each animal goes by the name in its records."),
    );
  });
  const failed = (error) => list.element.hidden && fill(notice, empty(sentence(error)));
  list.element.hidden = true;
  const refresh = poll(async () => show(await api.get("deployments", { unstated: true }, signal)), {
    everyMs: 60 * SECOND,
    signal,
    failed,
  });
  return { element: card({ title: "Collars" }, list.element, notice), refresh };
}
