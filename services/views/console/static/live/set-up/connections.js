// What feeds and receivers share: their list, and a dialog that can test settings before it saves them.

import { fill, h } from "../../page/dom.js";
import { capital, MINUTE, SECOND } from "../../page/format.js";
import { button, empty } from "../../page/parts.js";
import { action, dialog, sentence, valuesOf } from "../forms.js";
import { onChange, poll } from "../polling.js";

/**
 * `edit` opens the dialog for one that is not in a file. The function that it gives reads the list again.
 * @param {Context} context
 * @param {{holds(each: Connection): boolean, facts(each: Connection): string, edit(each: Connection): void, none: Child}} kind
 */
export function connectionList({ service, signal }, { holds, facts, edit, none }) {
  const element = h(".stack");
  /** @param {Connection} each */
  const entry = (each) =>
    h(
      "li",
      { "aria-label": each.name },
      h(
        "div",
        h("strong", each.name),
        h("p.note", facts(each)),
        h("p.problem", each.problem && `${capital(each.problem)}.`),
      ),
      each.id === null ? h("span.note", "In a file") : button("Edit", () => edit(each)),
    );
  const show = onChange((found) => fill(element, found.length ? h("ul.listing", found.map(entry)) : none));
  const load = async () => show((await service.get("settings", {}, signal)).connections.filter(holds));
  const failed = (error) => show.reset() || fill(element, empty(sentence(error)));
  return { element, refresh: poll(load, { everyMs: 3 * SECOND, signal, failed }) };
}

/**
 * `table` makes the service's settings of the form's values.
 * @param {Api} service
 * @param {{title: string, kind: string, old?: Connection, table(values: any): object, changed(): unknown}} options
 * @param {...Child} fields
 */
export function connectionDialog(service, { title, kind, old, table, changed }, ...fields) {
  const outcome = h("p.verdict", { role: "status", hidden: true });
  const path = `settings/${kind}`;

  async function test() {
    const form = outcome.closest("form");
    if (!form.reportValidity()) return;
    Object.assign(outcome, { hidden: false, className: "verdict", textContent: "Trying…" });
    try {
      const answer = await service.send("POST", `${path}/test`, table(valuesOf(form)), { id: old?.id }, MINUTE);
      Object.assign(outcome, { className: "verdict good", textContent: answer.outcome });
    } catch (error) {
      Object.assign(outcome, { className: "verdict bad", textContent: sentence(error) });
    }
    outcome.scrollIntoView({ block: "nearest" });
  }

  async function submit(values) {
    await (old ? service.send("PUT", `${path}/${old.id}`, table(values)) : service.send("POST", path, table(values)));
    await changed();
    return "Saved. It is running.";
  }

  function remove() {
    const confirmed = async () => {
      await service.send("DELETE", `${path}/${old.id}`);
      outcome.closest("dialog").close();
      await changed();
      return `${old.name} is removed.`;
    };
    dialog({ title: `Remove ${old.name}?`, verb: "Remove", submit: confirmed }, h("p", "Its secrets go with it."));
  }

  const others = [action("Test", test), old && button("Remove…", remove, "danger")];
  dialog({ title, verb: "Save", submit, others }, fields, outcome);
}

/** A secret is never shown, and one that is left empty stays. @param {boolean} stored */
export const secretInput = (stored) => ({
  type: "password",
  autocomplete: "new-password",
  required: !stored,
  placeholder: stored ? "Unchanged" : null,
});
