// The alerts on Now: the open ones, those that have just ended, and the mutes.

import { fill, h } from "../page/dom.js";
import { counted, moment, number } from "../page/format.js";
import { button } from "../page/parts.js";
import { acknowledgeAll, liveAlerts, muteList } from "./alerts.js";
import { sentence } from "./forms.js";
import { onChange } from "./polling.js";

const [AT_FIRST, AT_FIRST_ON_A_PHONE, MORE] = [20, 1, 50];
const URGENT_AT_FIRST = 3;
const SHIFT_MS = 700;

/**
 * `locate` is told the name of an animal to show on the map. An alert that the address names comes first.
 * @param {Context} context @param {(animal: string) => void} locate
 */
export function alertPanel(context, locate) {
  const { api, herd, admin, query, signal } = context;
  const [heading, warning, open, ended, mutes] = [
    h("header"),
    h("p.verdict.bad"),
    h(".stack"),
    h(".entries"),
    h(".entries"),
  ];
  const [endedTitle, mutesTitle] = [h("summary"), h("summary")];
  const [endedBox, mutesBox] = [h("details", endedTitle, ended), h("details", mutesTitle, mutes)];
  const name = (alert) => button([alert.animal, h("span.find", "Find")], () => locate(alert.animal), "link");
  // An alert keeps its place when it is acknowledged, so that the next one does not slide under the finger.
  const answeredAtFirst = new Map();
  let most = matchMedia("(max-width: 760px)").matches ? AT_FIRST_ON_A_PHONE : AT_FIRST;
  let /** @type {Alert | null} */ linked = null;
  let [order, lost] = ["", ""];

  /** @param {Alert} alert */
  function rank(alert) {
    if (!answeredAtFirst.has(alert.id)) answeredAtFirst.set(alert.id, Boolean(alert.acknowledged));
    return alert.id === linked?.id ? -1 : 2 * Number(answeredAtFirst.get(alert.id)) + Number(!alert.urgent);
  }

  function showMore() {
    most += MORE;
    refresh();
  }

  const showOpen = onChange(([listed, count, offline]) => {
    const rest = count - listed.length;
    const quiet = !count && !offline && h("p.note", "None. Nothing needs you now.");
    fill(open, quiet, listed.length > 0 && liveAlerts(context, listed, name));
    if (rest > 0) open.append(button(`Show ${number(Math.min(rest, MORE))} more`, showMore));
    const ids = listed.map((alert) => alert.id).join();
    if (order && !ids.startsWith(order)) holdStill(open);
    order = ids;
  });
  const showHeading = onChange(([count, ids]) => {
    const waiting = herd.alerts.filter((alert) => !alert.acknowledged);
    const all = admin && ids.length > 1 && acknowledgeAll(context, waiting);
    fill(heading, h("h2", "Open alerts ", count > 0 && h("span.note", number(count))), all);
  });
  const showEnded = onChange((alerts) => {
    const urgent = alerts.filter((alert) => alert.urgent).length;
    fill(endedTitle, `Recently ended: ${number(alerts.length)}`, urgent > 0 && h("span.urgency", `${urgent} urgent`));
    fill(ended, liveAlerts(context, alerts, name));
  });
  const showMutes = onChange((found) => {
    mutesTitle.textContent = counted(found.length, "mute");
    fill(mutes, muteList(context));
  });

  function refresh() {
    const known = herd.loaded ? `What is shown is from ${moment(herd.heardAt)}, and alerts may have opened since.` : "";
    warning.textContent = herd.problem ? `Offline. ${sentence(herd.problem)} ${known}` : lost;
    [warning.hidden, endedBox.hidden, mutesBox.hidden] = [!warning.textContent, !herd.ended.length, !herd.mutes.length];
    if (!herd.loaded) return;
    linked = [...herd.alerts, ...herd.ended].find((alert) => alert.id === linked?.id) ?? linked;
    const all = linked && !herd.alerts.includes(linked) ? [linked, ...herd.alerts] : herd.alerts;
    const sorted = all.toSorted((one, other) => rank(one) - rank(other) || other.opened.localeCompare(one.opened));
    showHeading([herd.alerts.length, herd.alerts.filter((alert) => !alert.acknowledged).map((alert) => alert.id)]);
    const pressing = Math.min(sorted.filter((alert) => rank(alert) <= 0).length, URGENT_AT_FIRST);
    showOpen([sorted.slice(0, Math.max(most, pressing)), sorted.length, Boolean(herd.problem), herd.mutes]);
    showEnded(herd.ended);
    showMutes(herd.mutes);
  }

  async function showLinked() {
    try {
      linked = await api.get(`alerts/${Number(query.get("alert"))}`, {}, signal);
      if (linked.animal) locate(linked.animal);
    } catch (error) {
      lost = `The alert that the link names cannot be shown. ${sentence(error)}`;
    }
    refresh();
  }

  herd.follow(refresh, signal);
  refresh();
  if (query.has("alert")) showLinked();
  return h(
    "section.open-alerts",
    { "aria-label": "Open alerts" },
    heading,
    warning,
    h(".entries", open),
    endedBox,
    mutesBox,
  );
}

/** A tap that was meant for what stood here a moment ago must not land on what has taken its place. */
function holdStill(element) {
  element.style.pointerEvents = "none";
  setTimeout(() => (element.style.pointerEvents = ""), SHIFT_MS);
}
