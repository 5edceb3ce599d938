// Zones: see, draw and change them, move a group to other paddocks, and say who is away.

import { cornersOf, paintZones, ZONE_KINDS } from "../../map/zones.js";
import { fill, h } from "../../page/dom.js";
import { capital, DAY, date, MINUTE, moment } from "../../page/format.js";
import { button, empty } from "../../page/parts.js";
import { action, dialog, field, menu, tick } from "../forms.js";
import { colourings, herdMap } from "../herd-map.js";
import { onChange, poll } from "../polling.js";
import { draftOf, groupOptions, hasOthers, storedDraft, zoneEditor } from "../zone-editor.js";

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
  let /** @type {Paddocks} */ use = { until: null, zones: [] };
  const map = herdMap(context, { colouring: colourings(population, herd)[0], allZones: true }, (pen, view) => {
    const others = herd.zones.filter((zone) => zone.id !== editing?.id || zone.properties.name !== editing.name);
    paintZones(pen, view, others, {
      animals: herd.animals,
      remarks: new Map(use.zones.map(({ zone, state }) => [zone, state])),
    });
  });
  const [overview, editor] = [h(".stack"), h(".stack")];

  const showZones = onChange(([zones]) => {
    const paddocks = zones.some((zone) => zone.properties.kind === "keep-in");
    const tools =
      admin &&
      h(
        ".tools",
        button("Draw a zone", () => edit(draftOf(null)), "primary"),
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
      use.until &&
        use.until < herd.now() - DAY &&
        h("p.note", `Use and rest are as of the last fix, ${date(use.until)}.`),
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
      kind === "keep-in" && h("span.use", capital(use.zones.find((each) => each.zone === name)?.words ?? "")),
    );
    return h(
      "li",
      { "aria-label": name },
      show,
      admin && [
        button("Edit", () => edit(draftOf(zone)), "link"),
        button("Remove", () => remove(context, zone), "link"),
      ],
    );
  }

  /** @param {ZoneDraft} draft */
  function edit(draft) {
    const show = (old, content) => {
      [editing, overview.hidden] = [old, Boolean(content)];
      fill(editor, content);
      map.redraw();
    };
    show(
      draft.old,
      zoneEditor(context, map, draft, () => show(null, null)),
    );
    map.element.scrollIntoView({ block: "nearest" });
  }

  const loadUse = async () => {
    use = await api.get("pictures/paddocks", {}, signal);
    refresh();
    map.redraw();
  };
  const readUse = poll(loadUse, { everyMs: 10 * MINUTE, signal, failed: () => {} });
  let outlines = null;
  const refresh = () => {
    if (!herd.loaded) return;
    const present = herd.zones.map((zone) => [zone.properties.name, zone.id]).join();
    if (outlines !== null && outlines !== present) readUse();
    outlines = present;
    showZones([herd.zones, moves, moves.map(isOver), absences, use]);
  };
  const loadMoves = async () => {
    const [all, away] = await Promise.all([api.get("moves", {}, signal), api.get("absences", {}, signal)]);
    [moves, absences] = [[...new Map(all.map((each) => [each.group, each])).values()], away];
    refresh();
  };
  const readMoves = poll(loadMoves, { everyMs: 30_000, signal, failed: () => {} });
  herd.follow(refresh, signal);
  if (admin && storedDraft(population)) edit(storedDraft(population));
  return h(".zoning.beside-map", map.element, h("section.panel", { "aria-label": "Zones" }, overview, editor));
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
    h(
      "p",
      effect,
      hasOthers(herd, { name, id: zone.id }) &&
        " The others of its name stay, each with the dates that the list shows.",
    ),
  );
}

/** @param {Context} context @param {() => unknown} moved */
function move({ api, herd }, moved) {
  const open = herd.zones.map((zone) => zone.properties).filter(({ kind }) => kind !== "keep-out" && kind !== "water");
  const names = (zones) => [...new Set(zones.map((zone) => zone.name))];
  const paddocks = names(open.filter((zone) => zone.kind === "keep-in"));
  const submit = async ({ group, zone, grace, ...also }) => {
    const zones = [...new Set([zone, ...Object.values(also)])];
    await api.send("POST", "moves", { group: group || null, zones, grace });
    moved();
    return `Moving ${group || "all animals"} to ${zones.join(", ")}.`;
  };
  const box = (name, index) => h("div", tick(name, { name: `also-${index}`, value: name }));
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
