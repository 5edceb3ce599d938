// Lists of alerts that an admin can acknowledge.

import { alertList } from "../pictures/alerts.js";
import { action } from "./forms.js";

/** @param {Context} context @param {string} label @param {Alert[]} alerts @param {string} [style] */
export function acknowledgeButton({ api, herd }, label, alerts, style) {
  const acknowledge = async () => {
    await api.send(
      "POST",
      "alerts/acknowledged",
      alerts.map((alert) => alert.id),
    );
    herd.refresh();
  };
  return action(label, acknowledge, style);
}

/** @param {Context} context @param {Alert[]} alerts @param {(alert: Alert) => Child} [name] */
export function liveAlerts(context, alerts, name) {
  return alertList(alerts, {
    name,
    action: (alert) => context.admin && !alert.closed && acknowledgeButton(context, "Acknowledge", [alert]),
  });
}
