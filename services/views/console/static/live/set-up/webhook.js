// An address and a token for the collars' network, and the sight of the first collar arriving.

import { fill, h } from "../../page/dom.js";
import { counted, duration, SECOND } from "../../page/format.js";
import { copyField, form, menu } from "../forms.js";
import { poll } from "../polling.js";
import { isLocal, ownAddress } from "./addresses.js";

/** By its path: the title of each, and where the address goes. */
const SENDERS = {
  "things-stack": ["The Things Stack", "Add a custom webhook in JSON format, for uplink messages, with this base URL."],
  chirpstack: ["ChirpStack", "Add the HTTP integration, with JSON encoding and this endpoint."],
  traccar: ["Traccar", "Set forward.type to json, forward.url to this address, and forward.header to the header."],
  osmand: ["Traccar Client, or an OsmAnd tracker", "Give the tracker this address as its server."],
  fixes: ["My own program", "Post JSON fixes to this address, each with its animal, time, lon and lat."],
};

/** @param {Context} context */
export function webhookSection({ api, service, population, herd, link, signal }) {
  const [details, arrivals, refusal] = [h(".stack"), h("p.verdict", { role: "status" }), h("p.problem")];
  const openedAt = herd.now();

  async function submit({ sender }) {
    const [title, advice] = SENDERS[sender];
    const { token } = await service.send("POST", "tokens", {
      role: "ingest",
      population: population.name,
      note: title,
    });
    const address = `${ownAddress()}/api/v1/populations/${population.name}/${sender}`;
    const unreachable =
      "Only this machine can reach this address. For a sender elsewhere, open the console through its HTTPS proxy.";
    fill(
      details,
      h("p", advice),
      sender === "osmand"
        ? copyField("Address", `${address}?token=${token}`)
        : [copyField("Address", address), copyField("Value of the header Authorization", `Bearer ${token}`)],
      isLocal(address) && h("p.verdict.wanting", unreachable),
      h("p.note", "The token can only send records, and cannot be shown again. It is revoked under People."),
    );
  }

  function showArrivals() {
    const heard = herd.animals.filter((animal) => animal.heard !== null);
    const newest = heard.reduce((one, other) => (other.heard > one.heard ? other : one), heard[0]);
    arrivals.classList.toggle("good", Boolean(newest));
    arrivals.textContent = newest
      ? `${counted(heard.length, "collar")} heard. The newest is ${newest.name}, ${duration(herd.now() - newest.heard)} ago${newest.lon === null ? ", with no position yet" : ""}.`
      : "Waiting for the first collar…";
  }

  async function showRefusal() {
    const [last] = (await api.get("pictures/health", {}, signal)).rejections;
    const health = h("a", { href: link("health") }, "Health");
    fill(
      refusal,
      last?.received > openedAt && [`Something came, but could not be used: ${last.reason}. See `, health, "."],
    );
  }

  herd.follow(showArrivals, signal);
  poll(showRefusal, { everyMs: 3 * SECOND, signal, failed: () => {} });
  const senders = Object.entries(SENDERS).map(([path, [title]]) => [path, title]);
  return [
    form({ verb: "Get an address", submit }, menu("They send through", "sender", senders)),
    details,
    arrivals,
    refusal,
  ];
}
