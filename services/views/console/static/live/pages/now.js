// Now: open alerts, the live map, and the list of animals.

import { animalAt } from "../../map/herd.js";
import { paintFaintRoute, stagePlaces } from "../../map/routes.js";
import { around } from "../../map/view.js";
import { paintZones } from "../../map/zones.js";
import { chip, UNKNOWN } from "../../page/categories.js";
import { fill, h } from "../../page/dom.js";
import { duration, MINUTE, number } from "../../page/format.js";
import { longList } from "../../page/long-list.js";
import { button, choice, empty } from "../../page/parts.js";
import { kindName } from "../../pictures/alerts.js";
import { alertPanel } from "../alert-panel.js";
import { coordinates, mapsAddress, wayFinder } from "../finding.js";
import { colourings, describeAnimal, herdMap } from "../herd-map.js";
import { onChange, poll } from "../polling.js";

const LEAST_REACH_M = 200;

/** @param {Context} context */
export function nowPage(context) {
  const { api, population, herd, link, admin, signal } = context;
  const ways = colourings(population, herd);
  const shown = { colouring: ways[0], chosen: null };
  const finder = wayFinder(refresh, signal);
  let [routes, sought] = [[], null];
  const map = herdMap(context, shown, (pen, view) => {
    paintZones(pen, view, herd.zones, { animals: herd.animals });
    for (const route of routes) paintFaintRoute(pen, view, route);
    finder.paint(pen, view, shown.chosen);
  });
  const list = longList({ noun: "animal", columns: columns(context, ways[0]), pick: (animal) => locate(animal.name) });
  const [key, summary, place, way, links] = [h(".legend"), h("div"), h("div"), h("div"), h(".tools")];
  const close = button("×", () => choose(null), "close");
  close.ariaLabel = "Close";
  const chosen = h(
    "section.chosen",
    { hidden: true, "aria-label": "Chosen animal" },
    close,
    summary,
    place,
    way,
    links,
  );
  const nobody = h("div", { hidden: true }, firstSteps(context));
  const finding = h(".finding");
  const maps = h("a.primary", { target: "_blank", rel: "noreferrer" }, "Open in maps");
  // It is left alone while it is the same, so that it can be selected and copied.
  const showPlace = onChange((text) => fill(place, text && h("span.coordinates", text)));

  /** @param {Animal | null} animal */
  function choose(animal) {
    shown.chosen = animal;
    const labels = animal && admin && population.kinds.includes("behaviour");
    const label = labels && h("a.link", { href: link("label", { animal: animal.name }) }, "Label");
    const track = animal && h("a.link", { href: link("animal", { animal: animal.name }) }, "Track");
    fill(links, maps, finder.ask, track, label);
    refresh();
    if (animal) chosen.scrollIntoView({ block: "nearest" });
  }

  /** Shows an animal with enough around it to tell where that is, such as the fence that it has crossed. */
  function locate(name) {
    sought = herd.loaded ? null : name;
    const animal = herd.named.get(name);
    if (!animal) return;
    if (animal.lon !== null) {
      const outside = (herd.alerted.get(name) ?? []).map((alert) => 1.3 * (alert.now?.out_m ?? 0));
      map.showOnly(around([animal.lon, animal.lat], Math.max(LEAST_REACH_M, 2 * animal.radius95_m, ...outside)));
    }
    choose(animal);
    finding.scrollIntoView({ block: "nearest" });
  }

  function refresh() {
    if (!herd.loaded) return;
    if (sought) return locate(sought);
    const counts = new Map([...shown.colouring.categories, UNKNOWN].map((category) => [category, 0]));
    for (const category of herd.animals.map(shown.colouring.of)) counts.set(category, counts.get(category) + 1);
    if (!counts.get(UNKNOWN)) counts.delete(UNKNOWN);
    fill(
      key,
      [...counts].map(([category, count]) => chip(category, h("strong", number(count)))),
    );
    list.update(herd.animals);
    const animal = shown.chosen;
    [list.element.hidden, nobody.hidden, chosen.hidden] = [!herd.animals.length, herd.animals.length > 0, !animal];
    if (animal) {
      fill(summary, describeAnimal(animal, population, herd));
      maps.hidden = animal.lon === null;
      if (!maps.hidden) maps.href = mapsAddress(animal);
      showPlace(!maps.hidden && coordinates(animal));
      const before = way.offsetHeight;
      fill(way, finder.describe(animal));
      if (way.offsetHeight > before) chosen.scrollIntoView({ block: "nearest" });
    }
    map.redraw();
  }

  async function loadRoutes() {
    const hadNone = !routes.length;
    routes = (await api.get("pictures/routes", {}, signal)).routes.filter((route) => route.headline);
    if (hadNone && routes.length && !shown.chosen) map.showAll(routes.flatMap(stagePlaces));
    map.redraw();
  }

  const colourBy = choice(
    "Colour by",
    ways.map((each) => [each, each.title]),
    ways[0],
    (each) => {
      shown.colouring = each;
      refresh();
    },
  );
  finding.append(map.element, h(".key.floating", colourBy, key), chosen);
  map.leaflet.on("click", ({ containerPoint }) => choose(animalAt(containerPoint, map.view(), herd.animals)));
  herd.follow(refresh, signal);
  // A migration gives the map its meaning. A herd's daily rounds would only hide the cows.
  if (population.patterns && !population.kinds.includes("behaviour"))
    poll(loadRoutes, { everyMs: MINUTE / 2, signal, failed: () => {} });
  return h(
    ".now.beside-map",
    alertPanel(context, locate),
    finding,
    h("section.roster", { "aria-label": "Animals" }, list.element, nobody),
  );
}

/** @param {Context} context @param {Colouring} colouring @returns {Column<Animal>[]} */
function columns({ herd, link, population }, colouring) {
  const age = (animal) => (animal.time === null ? Number.MAX_SAFE_INTEGER : herd.now() - animal.time);
  const name = ({ name: animal }) => h("a", { href: link("animal", { animal }), title: animal }, animal);
  const alertsOf = (animal) => herd.alerted.get(animal.name) ?? [];
  const isUrgent = (animal) => alertsOf(animal).some((alert) => alert.urgent);
  const alertText = (animal) => {
    const kinds = alertsOf(animal).map((alert) => kindName(alert.kind));
    return `${isUrgent(animal) ? "Urgent: " : ""}${kinds.join(", ")}`;
  };
  const flag = (animal) => {
    const text = alertText(animal);
    const marks = { role: "img", title: text, "aria-label": text };
    return text && (isUrgent(animal) ? h("span.flag.urgent", marks, "!!") : h("span.flag", marks, "!"));
  };
  return [
    {
      title: "Alert",
      width: "44px",
      text: alertText,
      show: flag,
      order: (animal) => (isUrgent(animal) ? 0 : alertsOf(animal).length ? 1 : 2),
    },
    { title: "Animal", width: "5fr", text: (animal) => animal.name, show: name },
    { title: "Group", width: "4fr", text: (animal) => animal.group ?? "" },
    population.kinds.length > 0 && {
      title: colouring.title,
      width: "6.5fr",
      text: (animal) => animal.fate ?? colouring.of(animal).name,
      show: (animal) => animal.fate ?? chip(colouring.of(animal)),
    },
    {
      title: "Last fix",
      width: "4fr",
      text: (animal) => (animal.time === null ? "none" : duration(age(animal))),
      order: age,
    },
  ].filter(Boolean);
}

/** @param {Context} context */
function firstSteps({ admin, link }) {
  const steps = admin && [
    h("a", { href: link("set-up", { section: "collars" }) }, "Connect the collars"),
    ", or ",
    h("a", { href: link("data") }, "upload a file"),
    ".",
  ];
  return empty("No animal has been heard yet", "Each appears here with its first fix. ", steps);
}
