// Drawing a zone, or changing one. The draft outlasts a visit to another page, and a reload.

import { polygonsOf } from "../map/pen.js";
import { cornersOf, ZONE_KINDS } from "../map/zones.js";
import { h } from "../page/dom.js";
import { counted } from "../page/format.js";
import { button } from "../page/parts.js";
import { field, form, menu } from "./forms.js";
import { outlineEditor } from "./outline-editor.js";

const keyOf = (population) => `ethostream zone ${population.name}`;

/** @param {Population} population @returns {ZoneDraft | null} */
export const storedDraft = (population) => JSON.parse(sessionStorage.getItem(keyOf(population)));

/** @param {Zone | null} zone @returns {ZoneDraft} */
export function draftOf(zone) {
  const { name = "", kind = "keep-in", group = null } = zone?.properties ?? {};
  const rings = zone ? polygonsOf(zone.geometry).map((part) => part.map((ring) => ring.slice(0, -1))) : [[[]]];
  return { old: zone && { name, id: zone.id }, rings, values: { name, kind, group: group ?? "" } };
}

/** @param {Herd} herd @param {{name: string, id: Zone["id"]}} part */
export const hasOthers = (herd, { name, id }) =>
  herd.zones.some((zone) => zone.properties.name === name && zone.id !== id);

/** @param {Herd} herd @param {string} [also] */
export function groupOptions(herd, also) {
  return [["", "All animals"], ...[...new Set([...herd.groups(), also].filter(Boolean))].map((each) => [each, each])];
}

/**
 * @param {Context} context @param {ReturnType<typeof import("./herd-map.js").herdMap>} map @param {ZoneDraft} draft
 * @param {() => void} closed
 */
export function zoneEditor(context, map, draft, closed) {
  const { herd, population } = context;
  const { old, values } = draft;
  const count = h("p.note");
  const keep = () => {
    try {
      sessionStorage.setItem(keyOf(population), JSON.stringify(draft));
    } catch {
      // An outline of very many corners does not fit, and can still be edited.
    }
  };
  map.showOnly(cornersOf({ geometry: { type: "MultiPolygon", coordinates: draft.rings } }));
  const outline = outlineEditor(map.leaflet, draft.rings, !old, (rings) => {
    count.textContent = counted(rings.flat(2).length, "corner");
    draft.rings = rings;
    keep();
  });
  const close = () => {
    outline.close();
    sessionStorage.removeItem(keyOf(population));
    closed();
  };
  const submit = async () => {
    const message = await save(context, draft, outline.geometry());
    close();
    return message;
  };
  const fields = form(
    { verb: "Save zone", submit, others: [button("Undo", outline.undo), button("Cancel", close)] },
    field(
      "Name",
      { name: "name", required: true, value: values.name },
      old && hasOthers(herd, old) && "A new name is for all its parts and dates. The rest is for this one alone.",
    ),
    menu(
      "Kind",
      "kind",
      Object.entries(ZONE_KINDS).map(([kind, { choice }]) => [kind, choice]),
      values.kind,
    ),
    menu("For", "group", groupOptions(herd, values.group), values.group),
  );
  fields.addEventListener("input", (event) => {
    const { name, value } = /** @type {HTMLInputElement} */ (event.target);
    values[name] = value.trim();
    keep();
  });
  const advice = old
    ? "Drag a corner to move it, or press it twice to remove it. Press a small dot to add one."
    : "Press the map at each corner. You can drag them afterwards.";
  return [h("h1", old ? "Edit zone" : "New zone"), h("div", h("p", advice), count), fields];
}

/** @param {Context} context @param {ZoneDraft} draft @param {Outline | null} geometry */
async function save({ api, herd }, { old, values: { name, kind, group } }, geometry) {
  if (!geometry) throw new Error("a zone needs three corners or more");
  if (!old && herd.zones.some((zone) => zone.properties.name === name))
    throw new Error(`there is already a zone called ${name}`);
  const feature = { type: "Feature", properties: { name, kind, group: group || null }, geometry };
  const { notes } = await (old
    ? api.send("PUT", "zones", feature, { zone: old.name, id: old.id })
    : api.send("POST", "zones", feature));
  herd.refresh();
  return [`${name} is saved.`, ...notes].join(" ");
}
