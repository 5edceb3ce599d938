// Zones: see, draw and change them, move a group to other paddocks, and say who is away.

import { polygonsOf } from "../../map/pen.js";
import { cornersOf, paintZones, ZONE_KINDS } from "../../map/zones.js";
import { fill, h } from "../../page/dom.js";
import { counted, moment } from "../../page/format.js";
import { button, empty } from "../../page/parts.js";
import { action, dialog, field, form, menu } from "../forms.js";
import { colourings, herdMap } from "../herd-map.js";
import { outlineEditor } from "../outline-editor.js";
import { onChange, poll } from "../polling.js";

const GRACES = [
  ["30 min", "30 minutes"],
  ["2 h", "2 hours"],
  ["6 h", "6 hours"],
  ["1 d", "A day"],
];
const JOURNEYS = [
  ["3 h", "3 hours"],
  ["12 h", "12 hours"],
  ["2 d", "2 days"],
];

/** @param {Context} context */
export function zonesPage(context) {
  const { api, population, herd, admin, signal } = context;
  let [editing, moves, absences] = [null, [], []];
  const map = herdMap(context, { colouring: colourings(population, herd)[0], allZones: true }, (pen, view) => {
    paintZones(
      pen,
      view,
      herd.zones.filter((zone) => zone.id !== editing?.id || zone.properties.name !== editing.properties.name),
    );
  });
  const [overview, editor] = [h(".stack"), h(".stack")];

  const showZones = onChange(([zones]) => {
    const paddocks = zones.some((zone) => zone.properties.kind === "keep-in");
    const tools =
      admin &&
      h(
        ".tools",
        button("Draw a zone", () => edit(null), "primary"),
        paddocks && button("Move a group", () => move(context, readMoves)),
        button("In transit", () => markInTransit(context, readMoves)),
        button("In store", () => markInStore(context, readMoves)),
      );
    const none = empty(
      "No zones yet",
      "An animal that leaves its keep-in zones, or enters a keep-out zone, opens an alert.",
    );
    fill(
      overview,
      h("h1", "Zones"),
      tools,
      zones.length ? h("ul.zones", zones.map(entry)) : none,
      moves.length > 0 && [h("h2", "Last moves"), moves.map(moveEntry)],
      absences.length > 0 && [h("h2", "Away"), absences.map(absenceEntry)],
    );
  });

  /** @param {string} label @param {string} path @param {{[name: string]: string}} query */
  function ending(label, path, query) {
    const end = async () => {
      await api.send("DELETE", path, undefined, query);
      readMoves();
    };
    return admin && action(label, end, "link");
  }

  /** @param {Move} move */
  const isOver = ({ end }) => end !== null && Date.parse(end) <= herd.now();

  /** @param {Move} move */
  function moveEntry(move) {
    const [{ group, zones, start, settled, end }, over] = [move, isOver(move)];
    return h(
      "div",
      h("strong", `${group ?? "All animals"} → ${zones.join(", ") || "their ordinary zones"}`),
      h("p.note", over ? `Ended ${moment(end)}` : `${moment(start)}; to be there by ${moment(settled)}`),
      !over && ending("End move", "moves", group ? { group } : {}),
    );
  }

  /** @param {Absence} absence */
  function absenceEntry({ animal, kind, start, end }) {
    return h(
      "div",
      h("strong", `${animal}: ${kind === "store" ? "collar in store" : "in transit"}`),
      h("p.note", end ? `Until ${moment(end)}` : `Since ${moment(start)}`),
      ending(kind === "store" ? "In use again" : "Arrived", "absences", { animal }),
    );
  }

  /** @param {Zone} zone */
  function entry(zone) {
    const { name, kind, group, start, end } = zone.properties;
    const facts = [
      ZONE_KINDS[kind].title,
      group ?? "all animals",
      Date.parse(start) > herd.now() && `from ${moment(start)}`,
      end && `until ${moment(end)}`,
    ];
    const show = h(
      "button.entry",
      { type: "button", onclick: () => map.fit(cornersOf(zone)) },
      h("strong", name),
      h("span.note", facts.filter(Boolean).join(" · ")),
    );
    return h(
      "li",
      { "aria-label": name },
      show,
      admin && [button("Edit", () => edit(zone), "link"), button("Remove", () => remove(context, zone), "link")],
    );
  }

  /** @param {Zone | null} zone */
  function edit(zone) {
    editing = zone;
    const old = zone?.properties;
    const name = old?.name;
    if (zone) map.fit(cornersOf(zone));
    const count = h("p.note");
    const polygons = zone && polygonsOf(zone.geometry);
    const outline = outlineEditor(map.leaflet, polygons, (corners) => (count.textContent = counted(corners, "corner")));
    const close = () => {
      outline.close();
      [editing, overview.hidden] = [null, false];
      fill(editor);
      map.redraw();
    };
    const submit = async (values) => {
      const message = await save(context, values, outline.geometry(), zone);
      close();
      return message;
    };
    const advice = name
      ? "Drag a corner to move it, or press it twice to remove it. Press a small dot to add one."
      : "Press the map at each corner. You can drag them afterwards.";
    const fields = [
      field(
        "Name",
        { name: "name", required: true, value: name },
        zone && hasOthers(herd, zone) && "A new name is for all its parts and dates. The rest is for this one alone.",
      ),
      menu(
        "Kind",
        "kind",
        [
          ["keep-in", "Keep animals in"],
          ["keep-out", "Keep animals out"],
          ["shared", "Shared ground: a lane, yard or parlour"],
          ["housing", "Housing"],
        ],
        old?.kind ?? "keep-in",
      ),
      menu("For", "group", groupOptions(herd, old?.group), old?.group ?? ""),
    ];
    const others = [button("Undo", outline.undo), button("Cancel", close)];
    fill(
      editor,
      h("h1", name ? "Edit zone" : "New zone"),
      h("div", h("p", advice), count),
      form({ verb: "Save zone", submit, others }, fields),
    );
    overview.hidden = true;
    map.element.scrollIntoView({ block: "nearest" });
    map.redraw();
  }

  const refresh = () => herd.loaded && showZones([herd.zones, moves, moves.map(isOver), absences]);
  const loadMoves = async () => {
    const [all, away] = await Promise.all([api.get("moves", {}, signal), api.get("absences", {}, signal)]);
    [moves, absences] = [[...new Map(all.map((each) => [each.group, each])).values()], away];
    refresh();
  };
  const readMoves = poll(loadMoves, { everyMs: 30_000, signal, failed: () => {} });
  herd.follow(refresh, signal);
  return h(".zoning.beside-map", map.element, h("section.panel", { "aria-label": "Zones" }, overview, editor));
}

/** @param {Herd} herd @param {Zone} zone */
function hasOthers(herd, { id, properties: { name } }) {
  return herd.zones.some((zone) => zone.properties.name === name && zone.id !== id);
}

/** @param {Herd} herd @param {string} [also] */
function groupOptions(herd, also) {
  return [
    ["", "All animals"],
    ...[...new Set([...herd.groups(), also].filter(Boolean))].map((group) => [group, group]),
  ];
}

/**
 * @param {Context} context @param {{name: string, kind: string, group: string}} values @param {Outline} geometry
 * @param {Zone | null} old
 */
async function save({ api, herd }, { name, kind, group }, geometry, old) {
  if (!geometry) throw new Error("a zone needs three corners or more");
  if (!old && herd.zones.some((zone) => zone.properties.name === name))
    throw new Error(`there is already a zone called ${name}`);
  const properties = { name, kind, group: group || null };
  const feature = { type: "Feature", properties, geometry };
  const { notes } = await (old
    ? api.send("PUT", "zones", feature, { zone: old.properties.name, id: old.id })
    : api.send("POST", "zones", feature));
  herd.refresh();
  return [`${name} is saved.`, ...notes].join(" ");
}

/** @param {Context} context @param {Zone} zone */
function remove({ api, herd }, zone) {
  const { name, start } = zone.properties;
  const submit = async () => {
    await api.send("DELETE", "zones", undefined, { zone: name, id: zone.id });
    herd.refresh();
  };
  const effect =
    Date.parse(start) > herd.now()
      ? `It will not start on ${moment(start)}.`
      : "It ends now. Its past alerts stay as they are.";
  dialog(
    { title: `Remove ${name}?`, verb: "Remove", submit },
    h("p", effect, hasOthers(herd, zone) && " The others of its name stay, each with the dates that the list shows."),
  );
}

/** @param {Context} context @param {() => unknown} moved */
function move({ api, herd }, moved) {
  const open = herd.zones.filter((zone) => !zone.properties.keep_out).map((zone) => zone.properties);
  const names = (zones) => [...new Set(zones.map((zone) => zone.name))];
  const paddocks = names(open.filter((zone) => zone.kind === "keep-in"));
  const submit = async ({ group, zone, grace, ...also }) => {
    const zones = [...new Set([zone, ...Object.values(also)])];
    await api.send("POST", "moves", { group: group || null, zones, grace });
    moved();
    return `Moving ${group || "all animals"} to ${zones.join(", ")}.`;
  };
  const box = (name, index) =>
    h("div", h("label.tick", h("input", { type: "checkbox", name: `also-${index}`, value: name }), name));
  dialog(
    { title: "Move a group", verb: "Move", submit },
    menu("Group", "group", groupOptions(herd)),
    menu(
      "To",
      "zone",
      names([...open.filter((zone) => zone.kind === "keep-in"), ...open]).map((name) => [name, name]),
    ),
    paddocks.length > 1 && h("details", h("summary", "Open more paddocks"), paddocks.map(box)),
    menu("Time allowed", "grace", GRACES, "2 h"),
    h("p.note", "Until then they may be anywhere. After it, an animal left behind opens an alert."),
  );
}

/** @param {Context} context @param {() => unknown} marked */
function markInTransit({ api }, marked) {
  const submit = async ({ animal, duration }) => {
    await api.send("POST", "absences/transit", { animals: [animal], duration });
    marked();
    return `${animal} is in transit.`;
  };
  dialog(
    { title: "An animal in transit", verb: "Mark", submit },
    field("Animal", { name: "animal", required: true }),
    menu("Away for", "duration", JOURNEYS, "12 h"),
    h("p.note", "Meanwhile you hear of it only if it stops moving, or its battery is low."),
  );
}

/** @param {Context} context @param {() => unknown} marked */
function markInStore({ api }, marked) {
  const submit = async ({ collar }) => {
    await api.send("POST", "absences/store", { collars: [collar] });
    marked();
    return `${collar} is in store.`;
  };
  dialog(
    { title: "A collar in store", verb: "Mark", submit },
    field("Collar", { name: "collar", required: true }, "Or the animal that wore it."),
    h("p.note", "It opens no alert until it is put on an animal, or leaves where it has lain."),
  );
}
