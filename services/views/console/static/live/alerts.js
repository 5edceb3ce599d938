// Alerts with what an admin can do about them: acknowledge, take that back, and mute.

import { h } from "../page/dom.js";
import { counted, DAY, HOUR, moment } from "../page/format.js";
import { button } from "../page/parts.js";
import { alertList, kindName } from "../pictures/alerts.js";
import { action, dialog, menu, toast } from "./forms.js";

const MUTE_LENGTHS = [
  [2 * HOUR, "2 hours"],
  [12 * HOUR, "12 hours"],
  [3 * DAY, "3 days"],
  [7 * DAY, "A week"],
  [30 * DAY, "A month"],
].map(([length, label]) => [String(length), String(label)]);

/** @param {Context} context @param {"acknowledged" | "unacknowledged"} answer @param {Alert[]} alerts */
async function mark({ api, herd }, answer, alerts) {
  await api.send(
    "POST",
    `alerts/${answer}`,
    alerts.map((alert) => alert.id),
  );
  herd.refresh();
}

/** It takes only the alerts that were there when it was shown. @param {Context} context @param {Alert[]} alerts */
export function acknowledgeAll(context, alerts) {
  const acknowledge = async () => {
    await mark(context, "acknowledged", alerts);
    const undo = () => mark(context, "unacknowledged", alerts).then(() => "Taken back.");
    toast(`${counted(alerts.length, "alert")} acknowledged.`, "done", action("Undo", undo, "link"));
  };
  return action("Acknowledge all", acknowledge, "link");
}

/** @param {Context} context @param {Alert[]} alerts @param {(alert: Alert) => Child} [name] */
export function liveAlerts(context, alerts, name) {
  /** Undo does not take the place of Acknowledge, where a second tap would land. @param {Alert} alert */
  const actions = (alert) => {
    const muted = context.herd.isMuted(alert) && !alert.closed && h("span.note", "Muted");
    if (alert.closed || !context.admin) return [muted, alert.acknowledged && h("span.note.answered", "Acknowledged")];
    return alert.acknowledged
      ? [
          action("Undo", () => mark(context, "unacknowledged", [alert]), "link"),
          muted || muteButton(context, alert),
          h("span.note.answered", "Acknowledged"),
        ]
      : [muted || muteButton(context, alert), action("Acknowledge", () => mark(context, "acknowledged", [alert]))];
  };
  return alertList(alerts, { name, actions });
}

/** @param {Context} context */
export function muteList({ api, herd, admin }) {
  /** @param {Mute} mute */
  const entry = (mute) => {
    const end = async () => {
      await api.send("POST", "mutes", { ...mute, until: new Date(0).toISOString() });
      herd.refresh();
    };
    const text = h("div", h("strong", scopeOf(mute)), h("p.note", `Muted until ${moment(mute.until)}`));
    return h("li", text, admin && action("Unmute", end, "link"));
  };
  return h("ul.listing", herd.mutes.map(entry));
}

/** @param {Pick<Mute, "animal" | "kind">} mute */
function scopeOf({ animal, kind }) {
  return `${kind ? kindName(kind) : "All"} alerts of ${animal ?? "all animals"}`;
}

/** @param {Context} context @param {Alert} alert */
function muteButton({ api, herd }, { animal, kind }) {
  const scopes = [...(animal ? [kind, null].map((each) => ({ animal, kind: each })) : []), { animal: null, kind }];
  const submit = async ({ scope, length }) => {
    const until = new Date(herd.now() + +length).toISOString();
    await api.send("POST", "mutes", { ...scopes[scope], until });
    herd.refresh();
    return `Muted until ${moment(until)}.`;
  };
  const open = () =>
    dialog(
      { title: "Mute alerts", verb: "Mute", submit },
      menu(
        "Which",
        "scope",
        scopes.map((scope, index) => [String(index), scopeOf(scope)]),
      ),
      menu("For", "length", MUTE_LENGTHS, String(12 * HOUR)),
      h("p.note", "Meanwhile nobody gets a message about them, not even an urgent one. They are still listed here."),
    );
  return button("Mute…", open, "link");
}
