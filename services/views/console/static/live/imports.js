// The card that lists a population's imports, and takes one back.

import { fill, h } from "../page/dom.js";
import { counted, moment, SECOND } from "../page/format.js";
import { button, card, empty } from "../page/parts.js";
import { dialog, sentence } from "./forms.js";
import { onChange, poll } from "./polling.js";

const PAGE = 10;

/** @param {Context} context @param {() => unknown} changed */
export function importsCard({ api, admin, herd, signal }, changed) {
  const body = h(".stack");
  let limit = PAGE;

  /** @param {Import} found */
  function takeBack({ id, name }) {
    const submit = async () => {
      await api.send("DELETE", `imports/${id}`);
      for (const each of [refresh, changed, () => herd.refresh()]) each();
      return `${name} is taken back.`;
    };
    dialog(
      { title: `Take back ${name}?`, verb: "Take back", submit },
      h("p", "Its records go, and what it said of animals. Whatever has also come in another way stays."),
    );
  }

  /** @param {Import} found */
  function entry(found) {
    const { name, received, records, first, last, undone } = found;
    const extent = first ? `${counted(records, "record")}, ${moment(first)} to ${moment(last)}` : "No records";
    const text = [h("strong", name), h("p.note", `${extent}. Imported ${moment(received)}.`)];
    const undo = admin && button("Take back…", () => takeBack(found));
    return h("li", h("div", text), undone ? h("span.note", "Taken back") : undo);
  }

  function showMore() {
    limit *= 4;
    refresh();
  }

  const show = onChange(({ items, next }) =>
    fill(
      body,
      items.length ? h("ul.listing", items.map(entry)) : empty("Nothing has been imported", "Files are listed here."),
      next && button("Older ones", showMore),
    ),
  );
  const failed = (error) => body.children.length || fill(body, empty(sentence(error)));
  const refresh = poll(async () => show(await api.get("imports", { limit }, signal)), {
    everyMs: 60 * SECOND,
    signal,
    failed,
  });
  return { element: card({ title: "Imports" }, body), refresh };
}
