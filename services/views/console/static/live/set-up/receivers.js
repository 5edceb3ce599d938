// Who gets messages, how and when, and the address that those link to.

import { fill, h } from "../../page/dom.js";
import { capital } from "../../page/format.js";
import { button } from "../../page/parts.js";
import { ALERT_KINDS, kindName } from "../../pictures/alerts.js";
import { field, form, menu, tick } from "../forms.js";
import { isLocal, ownAddress } from "./addresses.js";
import { CHANNELS } from "./channels.js";
import { connectionDialog, connectionList } from "./connections.js";

const AT_ONCE = [
  ["urgent", "Urgent alerts"],
  ["all", "All alerts"],
  ["none", "Nothing"],
];
const BACK_UPS = ["15 min", "30 min", "1 h", "2 h"].map((wait) => [wait, `If nobody has answered in ${wait}`]);
const REMINDERS = ["10 min", "30 min", "1 h"].map((wait) => [wait, `After ${wait}, then ever more slowly`]);
const WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const NO_CHANNEL = { apprise: null, webhook: null, secret: null, earthranger: null, token: null };

/** @param {Context} context */
export async function receiversSection(context) {
  const { service, population, signal } = context;
  let { address, fixed } = (await service.get("settings", {}, signal)).console;

  async function setAddress(values) {
    await service.send("PATCH", "settings/console", { address: values.address });
    address = values.address;
    return "Saved.";
  }

  /** @param {Connection} [old] */
  function edit(old) {
    const stored = old?.values ?? { populations: [population.name] };
    const table = (values) => ({
      ...stored,
      ...(values.channel && { ...NO_CHANNEL, ...CHANNELS[values.channel].settings(values) }),
      ...timing(values),
      name: values.name,
      populations: values.populations ? values.populations.split(",") : null,
    });
    const changed = async () => {
      list.refresh();
      if (!address && !isLocal(ownAddress())) await setAddress({ address: ownAddress() });
    };
    const own = stored.populations?.join(",") ?? "";
    connectionDialog(
      service,
      { title: old ? "Edit receiver" : "New receiver", kind: "receiver", old, table, changed },
      field("Name", { name: "name", required: true, value: stored.name }, "Such as My phone."),
      channelFields(Boolean(old)),
      menu(
        "Told of",
        "populations",
        orAlso(
          [
            [population.name, population.name],
            ["", "All populations"],
          ],
          own,
        ),
        own,
      ),
      timingFields(stored),
    );
  }

  const list = connectionList(context, {
    holds: ({ kind, values }) =>
      kind === "receiver" && (!values.populations?.length || values.populations.includes(population.name)),
    facts: describe,
    edit,
    none: h("p.verdict.wanting", "Nobody is told of alerts yet."),
  });
  const hint = isLocal(address ?? ownAddress())
    ? "A phone cannot reach this one. Give that of the HTTPS proxy."
    : "Messages link to it.";
  return [
    list.element,
    h(
      ".tools",
      button("Add a receiver", () => edit(), "primary"),
    ),
    fixed.includes("address")
      ? h("p.note", `Messages link to ${address}, as ETHOSTREAM_PUBLIC_URL says.`)
      : form(
          { verb: "Save address", submit: setAddress, style: "plain" },
          field(
            "The console's address",
            { name: "address", type: "url", required: true, value: address ?? ownAddress() },
            hint,
          ),
        ),
  ];
}

/** @param {boolean} stored */
function channelFields(stored) {
  const options = Object.entries(CHANNELS).map(([name, { title }]) => [name, title]);
  const [chooser, own] = [menu("Send by", "channel", stored ? [["", "Unchanged"], ...options] : options), h(".stack")];
  const select = chooser.querySelector("select");
  const show = () => fill(own, CHANNELS[select.value]?.fields());
  select.addEventListener("change", show);
  show();
  return [chooser, own, h("p.note", "Messages hold names and positions, which that service can read.")];
}

/** Keeps a value that the menu does not offer. @param {string[][]} options @param {string} value */
const orAlso = (options, value) => (options.some(([each]) => each === value) ? options : [...options, [value, value]]);

/** @param {Connection["values"]} stored */
function timingFields(stored) {
  const { at_once = "urgent", unanswered_for, remind_every = "30 min", digest_at = "07:00" } = stored;
  const { summary_on = "monday", roll_call = true, quiet_hours: quiet, kinds = ALERT_KINDS } = stored;
  const pick = (label, name, options, value) => menu(label, name, orAlso(options, value || ""), value || "");
  const time = (label, name, value, hint) =>
    field(label, { name, type: "time", value: value ? value.slice(0, 5) : "" }, hint);
  return [
    menu("At once", "at_once", AT_ONCE, at_once),
    pick("When", "unanswered_for", [["", "Straight away"], ...BACK_UPS], unanswered_for),
    h(
      "details",
      h("summary", "Reminders, roll call and kinds"),
      h(
        ".stack",
        pick("Reminders", "remind_every", [...REMINDERS, ["", "None"]], remind_every),
        time(
          "Morning message at",
          "digest_at",
          digest_at,
          "It has the alerts that were not sent at once. Empty for none.",
        ),
        tick("With a roll call, also when all is well", { name: "roll_call", checked: roll_call }),
        pick("Weekly summary", "summary_on", [...WEEKDAYS.map((day) => [day, capital(day)]), ["", "None"]], summary_on),
        h(".dates", time("Only urgent ones from", "quiet_from", quiet?.[0]), time("Until", "quiet_until", quiet?.[1])),
        h(
          ".ticks",
          ALERT_KINDS.map((kind) => tick(kindName(kind), { name: `kind ${kind}`, checked: kinds.includes(kind) })),
        ),
      ),
    ),
  ];
}

/** @param {Record<string, string>} values */
function timing(values) {
  const kinds = ALERT_KINDS.filter((kind) => values[`kind ${kind}`]);
  if (!values.quiet_from !== !values.quiet_until) throw new Error("quiet hours need both a start and an end");
  return {
    at_once: values.at_once,
    unanswered_for: values.unanswered_for || null,
    remind_every: values.remind_every || false,
    digest_at: values.digest_at || false,
    roll_call: Boolean(values.roll_call),
    summary_on: values.summary_on || false,
    quiet_hours: values.quiet_from ? [values.quiet_from, values.quiet_until] : null,
    kinds: kinds.length < ALERT_KINDS.length ? kinds : null,
  };
}

/** @param {Connection} receiver */
function describe({ values: { at_once = "urgent", unanswered_for: wait, digest_at: morning = "07:00" } }) {
  const first = wait
    ? `Urgent alerts unanswered for ${wait}`
    : `${AT_ONCE.find(([each]) => each === at_once)[1]} at once`;
  return morning ? `${first} · the rest at ${morning.slice(0, 5)}` : first;
}
