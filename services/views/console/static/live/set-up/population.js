// A new population, and the time zone of one that is there.

import { h } from "../../page/dom.js";
import { timeZone } from "../../page/format.js";
import { button } from "../../page/parts.js";
import { dialog, field, form, menu } from "../forms.js";

const SPECIES = [
  ["cattle", "Cattle"],
  ["sheep", "Sheep"],
  ["mammal", "Wild land mammals"],
  ["migratory-bird", "Migratory birds"],
  ["soaring-bird", "Soaring birds"],
  ["seal-haulout", "Seals, with haulout records"],
  ["seal-activity", "Seals, with dive summaries"],
];

/** @param {string} chosen */
function zoneMenu(chosen) {
  const zones = [...new Set(["UTC", chosen, timeZone, ...Intl.supportedValuesOf("timeZone")])].sort();
  return [
    menu(
      "Time zone",
      "time_zone",
      zones.map((zone) => [zone, zone.replaceAll("_", " ")]),
      chosen,
    ),
    h("p.note", "Messages give their times in it, and the roll call comes by it."),
  ];
}

/**
 * `added` is told its name.
 * @param {Api} service @param {(name: string) => Promise<void>} added @returns {[FormOptions, Child]}
 */
export function newPopulation(service, added) {
  const submit = async (values) => {
    const name = values.name
      .normalize("NFKD")
      .replace(/\p{M}|['’]/gu, "")
      .replace(/\s+/g, "-");
    await service.send("POST", "populations", { ...values, name });
    await added(name);
    return `${name} is added. Next, connect its collars.`;
  };
  const fields = [
    field(
      "Name",
      { name: "name", required: true, maxlength: 64 },
      "Such as hill-farm. It goes in addresses, and stays.",
    ),
    menu("Species", "profile", SPECIES),
    zoneMenu(timeZone),
  ];
  return [{ verb: "Add population", submit }, fields];
}

/** @param {Context} context */
export async function populationSection({ api, service, ofService, openPopulation, signal }) {
  const { name, time_zone: zone } = await api.get("settings", {}, signal);
  const submit = (values) => api.send("PATCH", "settings", values).then(() => "The time zone is saved.");
  const add = () => {
    const [options, fields] = newPopulation(service, openPopulation);
    dialog({ title: "Add a population", ...options }, fields);
  };
  return [
    h("p", `Profile: ${SPECIES.find(([profile]) => profile === name)?.[1] ?? name ?? "its own"}`),
    form({ verb: "Save", submit, others: ofService && button("Add a population…", add) }, zoneMenu(zone)),
  ];
}
