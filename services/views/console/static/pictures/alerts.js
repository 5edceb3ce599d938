// Alerts, each with its reason.

import { h } from "../page/dom.js";
import { capital, duration, moment, number } from "../page/format.js";

/**
 * `name(alert)` and `action(alert)` give what stands for its animal, and what can be done about it.
 * @param {Alert[]} alerts @param {{name?: (alert: Alert) => Child, action?: (alert: Alert) => Child}} parts
 */
export function alertList(alerts, { name = () => null, action = () => null } = {}) {
  /** @param {Alert} alert */
  const entry = (alert) => {
    const lasted = alert.closed ? `lasted ${duration(Date.parse(alert.closed) - Date.parse(alert.opened))}` : "open";
    const tone = alert.closed || alert.acknowledged ? "past" : alert.urgent ? "urgent" : "open";
    return h(
      `li.alert.${tone}`,
      h(
        "header",
        h("span.tag", capital(alert.kind.replace("_", " "))),
        alert.animal && name(alert),
        tone === "urgent" && h("span.urgency", "Urgent"),
      ),
      h("p", alert.reason),
      howItStands(alert),
      h(
        "footer",
        h("span.note", `${moment(alert.opened)} · ${lasted}`),
        alert.acknowledged ? h("span.note", "Acknowledged") : action(alert),
      ),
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
  const where = now.out_m ? `${number(now.out_m)} m over the fence` : "back, for now";
  return h("p", h("strong", `Now ${where}`), h("span.note", ` · ${moment(now.time)}`));
}
