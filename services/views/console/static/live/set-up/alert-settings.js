// A population's alert settings, and what they would have raised last month.

import { fill, h } from "../../page/dom.js";
import { counted, MINUTE, number, period } from "../../page/format.js";
import { table } from "../../page/parts.js";
import { alertList, kindName } from "../../pictures/alerts.js";
import { action, field, form, sentence, tick, valuesOf } from "../forms.js";

const HOURS = { d: 24, h: 1, min: 1 / 60, s: 1 / 3600 };
const CAN_BE_URGENT = ["fence", "immobile", "running", "silent", "no_fix", "battery", "confined"];
const NEED_BEHAVIOUR = ["activity", "separated"];

/** By the names of a profile's tables: a title, and the label of each setting that is offered. */
const RULES = {
  fence: ["Over a fence", { margin_m: "Two fixes, metres over", far_m: "Or one fix, metres over" }],
  immobile: ["Not moving", { radius_m: "Within, metres", by_day: "Hours of daylight", at_all: "Or hours in all" }],
  running: ["Group running at night", { speed_m_s: "Metres a second" }],
  silent: ["Silent", { shortest: "Hours, at least" }],
  no_fix: ["No new position", { shortest: "Hours, at least" }],
  battery: ["Low battery", { percent: "Under, %", volts: "Or volts; 0 to learn" }],
  confined: ["Keeping to a small area", { ratio: "Times smaller" }],
  activity: ["Unusual activity", { low_ratio: "Times quieter", high_ratio: "Times more active" }],
  separated: ["Apart from its group", { least_m: "Metres, at least", lasting: "For hours" }],
  off_pattern: ["Off the usual route", { ratio: "Times longer stay" }],
};

/** A duration is shown in hours. @param {number | string} value */
function shown(value) {
  if (typeof value !== "string") return value;
  const [amount, unit] = value.split(" ");
  return +(+amount * HOURS[unit]).toFixed(3);
}

/** @param {Context} context */
export async function alertSettings({ api, population, reopen, signal }) {
  const { alerts, usual } = await api.get("settings", {}, signal);
  const present = alerts ?? { window: usual.window, urgent: [] };
  const offered = Object.keys(RULES).filter(
    (rule) => population.kinds.includes("behaviour") || !NEED_BEHAVIOUR.includes(rule),
  );
  const outcome = h(".stack", { role: "status" });
  const startOf = (rule) => present[rule] ?? usual[rule];

  /** @param {string} rule */
  function fieldsOf(rule) {
    const [title, labels] = RULES[rule];
    const input = ([key, label]) => {
      const value = shown(startOf(rule)[key]);
      return field(label, {
        name: `${rule}.${key}`,
        type: "number",
        step: "any",
        min: 0,
        required: value !== null,
        value,
      });
    };
    const urgent =
      CAN_BE_URGENT.includes(rule) &&
      tick("Urgent", { name: `${rule} urgent`, checked: present.urgent.includes(rule) });
    const inputs = h("fieldset.dates", { disabled: !present[rule] }, Object.entries(labels).map(input));
    const onchange = ({ target }) => (inputs.disabled = !target.checked);
    const on = tick(h("strong", title), { name: rule, checked: Boolean(present[rule]), onchange });
    return h(".rule", { role: "group", "aria-label": title }, h("header", on, urgent), inputs);
  }

  /** What is left as it was shown keeps its exact value. @param {Record<string, string>} values */
  function proposed(values) {
    const tableOf = (rule) => {
      const changes = Object.keys(RULES[rule][1]).map((key) => {
        const [old, text] = [startOf(rule)[key], values[`${rule}.${key}`]];
        if (text === String(shown(old) ?? "")) return [key, old];
        return [key, typeof usual[rule][key] === "number" ? +text : `${+text} h`];
      });
      return { ...startOf(rule), ...Object.fromEntries(changes) };
    };
    const tables = Object.fromEntries(offered.map((rule) => [rule, values[rule] ? tableOf(rule) : null]));
    const urgent = CAN_BE_URGENT.filter((rule) => values[`${rule} urgent`]);
    const kept = present.urgent.filter((rule) => urgent.includes(rule));
    return { alerts: { ...present, ...tables, urgent: [...new Set([...kept, ...urgent])] } };
  }

  async function trial() {
    if (!element.reportValidity()) return;
    fill(outcome, h("p.verdict", "Going through last month's fixes. This can take a minute."));
    const found = await api
      .send("POST", "settings/trial", proposed(valuesOf(element)), {}, 5 * MINUTE)
      .then(compared, (error) => h("p.verdict.bad", sentence(error)));
    fill(outcome, found).scrollIntoView({ block: "nearest" });
  }

  async function submit(values) {
    await api.send("PATCH", "settings", proposed(values));
    await reopen();
    return "Saved. Past alerts are being computed again, and nobody is told of one twice.";
  }

  const element = form(
    { verb: "Save settings", submit, others: action("Try on last month", trial) },
    h("p.note", "Urgent alerts are sent at once, with reminders. The rest wait for the morning."),
    offered.map(fieldsOf),
  );
  element.addEventListener("input", () => fill(outcome));
  return [element, outcome];
}

/** @param {Trial} trial */
function compared({ since, until, animals, of_animals: all, kinds, gained, lost }) {
  const who = animals < all ? `${number(animals)} of the ${counted(all, "animal")}` : counted(animals, "animal");
  const count = (alerts, urgent) => [number(alerts), urgent > 0 && h("span.note", ` (${number(urgent)} urgent)`)];
  const rows = kinds.map((each) => [
    kindName(each.kind),
    count(each.present, each.present_urgent),
    h(each.proposed === each.present ? "span" : "strong", count(each.proposed, each.proposed_urgent)),
  ]);
  const name = (alert) => h("strong", alert.animal);
  const examples = (title, alerts) =>
    alerts.length > 0 && h("details", h("summary", title), alertList(alerts, { name }));
  return [
    h("h3", `${period(Date.parse(since), Date.parse(until))}, ${who}`),
    rows.length ? table(["Alerts", "As it is", "With these"], rows) : h("p", "Neither would have raised any."),
    examples("The newest that these would add", gained),
    examples("The newest that these would miss", lost),
    h("p.note", "Zones count from their own dates. Nothing is saved yet."),
  ];
}
