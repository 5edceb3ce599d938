// Who has access: invitations, and revoking.

import { fill, h } from "../../page/dom.js";
import { date, SECOND } from "../../page/format.js";
import { button, empty } from "../../page/parts.js";
import { copyField, dialog, field, form, menu, sentence } from "../forms.js";
import { onChange, poll } from "../polling.js";
import { isLocal, ownAddress } from "./addresses.js";

const ROLES = { viewer: "Can look", admin: "Can look and change", ingest: "Sends records" };

/** @param {Context} context */
export function peopleSection({ service, population, herd, ofService, signal }) {
  const [list, invitation] = [h(".stack"), h(".stack")];

  /** @param {Token} token */
  function revoke({ id, role }, name) {
    const submit = async () => {
      await service.send("DELETE", `tokens/${id}`);
      refresh();
      return `${name} has no access any more.`;
    };
    const effect =
      role === "ingest" ? "Whatever sends with it is refused from now on." : "They are signed out at once.";
    dialog({ title: `Revoke ${name}?`, verb: "Revoke", submit }, h("p", effect));
  }

  /** @param {Token} token */
  function entry(token) {
    const { id, note, role, created, own, invited_until: until } = token;
    const name = note || `Token ${id}`;
    const state = !until ? `since ${date(created)}` : Date.parse(until) > herd.now() ? "invited" : "invitation expired";
    const facts = h("p.note", [ROLES[role], token.population ?? "all populations", state].join(" · "));
    const end = own ? h("span.note", "You") : button("Revoke…", () => revoke(token, name), "danger");
    return h("li", { "aria-label": name }, h("div", h("strong", name), facts), end);
  }

  async function submit({ note, role, scope = population.name }, fields) {
    const made = await service.send("POST", "invitations", { note, role, population: scope || null });
    const stated = ofService && (await service.get("settings", {}, signal).catch(() => null))?.console.address;
    const link = `${stated || ownAddress()}/#invitation=${made.invitation}`;
    const reach = isLocal(link) ? " Only this machine can reach its address." : "";
    fill(invitation, copyField(`Link for ${note}`, link), h("p.note", `It works once, within a week.${reach}`));
    fields.reset();
    refresh();
  }

  const show = onChange((tokens) => fill(list, h("ul.listing", tokens.map(entry))));
  const concerns = (token) => [null, population.name].includes(token.population);
  const load = async () => show((await service.get("tokens", {}, signal)).filter(concerns));
  const failed = (error) => show.reset() || fill(list, empty(sentence(error)));
  const refresh = poll(load, { everyMs: 10 * SECOND, signal, failed });
  return [
    form(
      { verb: "Invite", submit },
      field("Name", { name: "note", required: true, maxlength: 200 }, "Invite yourself to sign in on another device."),
      menu("Role", "role", [
        ["viewer", ROLES.viewer],
        ["admin", ROLES.admin],
      ]),
      ofService &&
        menu("For", "scope", [
          [population.name, population.name],
          ["", "The whole service"],
        ]),
    ),
    invitation,
    list,
  ];
}
