// Alerts, each with its reason.

import { h } from "../page/dom.js";
import { capital, distance, duration, moment } from "../page/format.js";

export const ALERT_KINDS = [
  "fence",
  "immobile",
  "silent",
  "no_fix",
  "battery",
  "low_activity",
  "high_activity",
  "confined",
  "separated",
  "off_pattern",
  "outage",
  "downtime",
];

/** @param {string} kind */
export const kindName = (kind) => capital(kind.replace("_", " "));

/**
 * `name(alert)` and `actions(alert)` give what stands for its animal, and what can be done about it.
 * @param {Alert[]} alerts @param {{name?: (alert: Alert) => Child, actions?: (alert: Alert) => Child}} parts
 */
export function alertList(alerts, { name = () => null, actions = () => null } = {}) {
  /** @param {Alert} alert */
  const entry = (alert) => {
    const lasted = alert.closed ? `lasted ${duration(Date.parse(alert.closed) - Date.parse(alert.opened))}` : "open";
    const tone = alert.closed || alert.acknowledged ? "past" : alert.urgent ? "urgent" : "open";
    return h(
      `li.alert.${tone}`,
      h(
        "header",
        h("span.tag", kindName(alert.kind)),
        alert.animal && name(alert),
        alert.urgent && h("span.urgency", "Urgent"),
      ),
      h("p", alert.reason),
      howItStands(alert),
      h(
        "p.note",
        `${moment(alert.opened)} · ${alert.withdrawn ? "later records show that it was a false alarm" : lasted}`,
      ),
      h("footer", actions(alert)),
    );
  };
  return h("ul.alerts", alerts.map(entry));
}

/**
 * How far over its fence an animal now is, where that is newer than the reason.
 * @param {Alert} alert
 */
function howItStands({ now, opened }) {
  if (now?.out_m == null || Date.parse(now.time) <= Date.parse(opened)) return null;
  const where = now.out_m ? `${distance(now.out_m)} over the fence` : "back, for now";
  return h("p", h("strong", `Now ${where}`), h("span.note", ` · ${moment(now.time)}`));
}
