// The feeds that the service fetches for a population.

import { h } from "../../page/dom.js";
import { button } from "../../page/parts.js";
import { field, menu, tick } from "../forms.js";
import { connectionDialog, connectionList, secretInput } from "./connections.js";

/** @typedef {(label: string, name: string, more?: Attributes, hint?: string) => Child} Input */

/**
 * `fields` get a maker of inputs and one of secrets, and `table` makes settings of what they hold.
 * @type {Record<string, {title: string, fields(input: Input, secret: Input, old: any): Child, table?(values: any): object}>}
 */
const FEEDS = {
  mqtt: {
    title: "MQTT",
    fields: (input, secret, { server, port, tls }) => [
      menu(
        "Server",
        "server",
        [
          ["things-stack", "The Things Stack"],
          ["chirpstack", "ChirpStack"],
        ],
        server,
      ),
      input("Host", "host", {}, "Such as eu1.cloud.thethings.network."),
      input("Port", "port", { type: "number", min: 1, max: 65535, value: port ?? 8883 }),
      tick("Use TLS", { name: "tls", checked: tls ?? true }),
      input("Application", "application", {}, "Such as hill-farm@ttn, or ChirpStack's id."),
      input("User name", "username", { required: false }, "By default the application."),
      secret("Password or API key", "password", { required: false }),
    ],
    table: ({ tls }) => ({ tls: Boolean(tls) }),
  },
  movebank: {
    title: "Movebank",
    fields: (input, secret, old) => [
      input("Study's id", "study", { type: "number", min: 1 }),
      input("User name", "username"),
      secret("Password", "password"),
      tick("Accept the study's licence terms in my name", { name: "accept_licence", checked: old.accept_licence }),
    ],
    table: (values) => ({ accept_licence: Boolean(values.accept_licence) }),
  },
  argos: {
    title: "Argos",
    fields: (input, secret) => [
      input("User name at CLS", "username"),
      secret("Password", "password"),
      input("Devices", "devices", { required: false }, "With commas between. By default all of the account's."),
    ],
    table: ({ devices }) => ({ devices: devices.split(/[\s,]+/).filter(Boolean) }),
  },
  kafka: {
    title: "Kafka",
    fields: (input, secret, { format, security }) => [
      input("Topic", "topic"),
      menu(
        "Format",
        "format",
        [
          ["ethostream", "Ethostream's JSON"],
          ["traccar", "Traccar"],
        ],
        format,
      ),
      input("Servers", "servers", { required: false }, "HOST:PORT. By default the service's own."),
      input("User name", "security.username", { required: false, value: security?.username }),
      secret("Password", "security.password", { required: false }),
    ],
  },
};

/** @param {Context} context */
export function feedsSection(context) {
  const { service, population } = context;

  /** @param {string} kind @param {Connection} [old] */
  function edit(kind, old) {
    const { title, fields, table: own } = FEEDS[kind];
    const stored = old?.values ?? {};
    /** @type {Input} */
    const input = (label, name, more, hint) =>
      field(label, { name, required: true, autocapitalize: "none", value: stored[name], ...more }, hint);
    /** @type {Input} */
    const secret = (label, name, more) => field(label, { name, ...secretInput(old?.secrets.includes(name)), ...more });
    const table = (values) => {
      const given = Object.entries(values).filter(([name, value]) => value || !old?.secrets.includes(name));
      const filled = Object.fromEntries(given.map(([name, value]) => [name, value || null]));
      return { ...stored, population: population.name, ...filled, ...own?.(values) };
    };
    connectionDialog(
      service,
      { title: `${title} feed`, kind, old, table, changed: list.refresh },
      fields(input, secret, stored),
    );
  }

  const list = connectionList(context, {
    holds: (each) => each.values.population === population.name,
    facts: ({ values }) => values.host ?? values.servers ?? "",
    edit: (each) => edit(each.kind, each),
    none: h("p", "None. Collars that send to an address need none."),
  });
  return [
    list.element,
    h(
      ".tools",
      Object.entries(FEEDS).map(([kind, { title }]) => button(`Add ${title}`, () => edit(kind))),
    ),
    h("p.note", "Folders, certificates and descriptions of trackers are set in the feeds file."),
  ];
}
