// Now: open alerts, the live map, and the list of animals.

import { animalAt } from "../../map/herd.js";
import { paintFaintRoute, stagePlaces } from "../../map/routes.js";
import { beside } from "../../map/view.js";
import { paintZones } from "../../map/zones.js";
import { chip, UNKNOWN } from "../../page/categories.js";
import { fill, h } from "../../page/dom.js";
import { duration, MINUTE, number } from "../../page/format.js";
import { longList } from "../../page/long-list.js";
import { button, choice, empty } from "../../page/parts.js";
import { acknowledgeButton, liveAlerts } from "../acknowledging.js";
import { colourings, describeAnimal, herdMap } from "../herd-map.js";
import { onChange, poll } from "../polling.js";

const MOST_LISTED_ALERTS = 50;

/** @param {Context} context */
export function nowPage(context) {
  const { api, population, herd, link, admin, signal } = context;
  const ways = colourings(population, herd);
  const shown = { colouring: ways[0], chosen: null };
  let routes = [];
  const map = herdMap(context, shown, (pen, view) => {
    paintZones(pen, view, herd.zones);
    for (const route of routes) paintFaintRoute(pen, view, route);
  });
  const list = longList({ noun: "animal", columns: columns(context, ways[0]), pick: locate });
  const [alerts, key, summary, links] = [
    h("section.open-alerts", { "aria-label": "Open alerts" }),
    h(".legend"),
    h("div"),
    h(".tools"),
  ];
  const chosen = h(".chosen.floating", { hidden: true }, summary, links);
  const nobody = h("div", { hidden: true }, firstSteps(context));

  const showAlerts = onChange(([listed, count]) => {
    const waiting = herd.alerts.filter((alert) => !alert.acknowledged);
    const all = admin && waiting.length > 1 && acknowledgeButton(context, "Acknowledge all", waiting, "link");
    const name = (alert) => button(alert.animal, () => locate(herd.named.get(alert.animal)), "link");
    const more = count > listed.length && h("p.note", `and ${number(count - listed.length)} more`);
    const entries = count
      ? h(".entries", liveAlerts(context, listed, name), more)
      : h("p.note", "None. Nothing needs you now.");
    fill(alerts, h("header", h("h2", "Open alerts ", count > 0 && h("span.note", number(count))), all), entries);
  });

  function choose(animal) {
    shown.chosen = animal;
    const label =
      admin &&
      population.kinds.includes("behaviour") &&
      animal &&
      h("a.plain", { href: link("label", animal.name) }, "Label");
    fill(links, animal && [h("a.primary", { href: link("animal", animal.name) }, "Track and budgets"), label]);
    refresh();
  }

  function locate(animal) {
    choose(animal);
    if (animal?.lon == null) return;
    map.leaflet.panTo([animal.lat, beside(animal.lon, map.leaflet.getCenter().lng)]);
    map.element.scrollIntoView({ block: "nearest", behavior: "smooth" });
  }

  function refresh() {
    if (!herd.loaded) return;
    const counts = new Map([...shown.colouring.categories, UNKNOWN].map((category) => [category, 0]));
    for (const category of herd.animals.map(shown.colouring.of)) counts.set(category, counts.get(category) + 1);
    if (!counts.get(UNKNOWN)) counts.delete(UNKNOWN);
    fill(
      key,
      [...counts].map(([category, count]) => chip(category, h("strong", number(count)))),
    );
    showAlerts([herd.alerts.slice(0, MOST_LISTED_ALERTS), herd.alerts.length]);
    list.update(herd.animals);
    [list.element.hidden, nobody.hidden, chosen.hidden] = [
      !herd.animals.length,
      herd.animals.length > 0,
      !shown.chosen,
    ];
    fill(summary, shown.chosen && describeAnimal(shown.chosen, population, herd));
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
    ways.map((way) => [way, way.title]),
    ways[0],
    (way) => {
      shown.colouring = way;
      refresh();
    },
  );
  const showAll = button("Show all", () => map.showAll(routes.flatMap(stagePlaces)), "plain.show-all");
  map.element.append(h(".key.floating", colourBy, key), showAll, chosen);
  map.leaflet.on("click", ({ containerPoint }) => choose(animalAt(containerPoint, map.view(), herd.animals)));
  herd.follow(refresh, signal);
  // A migration gives the map its meaning. A herd's daily rounds would only hide the cows.
  if (population.patterns && !population.kinds.includes("behaviour"))
    poll(loadRoutes, { everyMs: MINUTE / 2, signal, failed: () => {} });
  return h(
    ".now.beside-map",
    alerts,
    map.element,
    h("section.roster", { "aria-label": "Animals" }, list.element, nobody),
  );
}

/** @param {Context} context @param {Colouring} colouring @returns {Column<Animal>[]} */
function columns({ herd, link, population }, colouring) {
  const age = (animal) => (animal.time === null ? Number.MAX_SAFE_INTEGER : herd.now() - animal.time);
  const name = (animal) => h("a", { href: link("animal", animal.name), title: animal.name }, animal.name);
  return [
    { title: "Animal", width: "5fr", text: (animal) => animal.name, show: name },
    { title: "Group", width: "4fr", text: (animal) => animal.group ?? "" },
    population.kinds.length > 0 && {
      title: colouring.title,
      width: "5fr",
      text: (animal) => animal.fate ?? colouring.of(animal).name,
      show: (animal) => animal.fate ?? chip(colouring.of(animal)),
    },
    {
      title: "Last fix",
      width: "3.5fr",
      text: (animal) => (animal.time === null ? "none" : duration(age(animal))),
      order: age,
    },
  ].filter(Boolean);
}

/** @param {Context} context */
function firstSteps({ admin, link }) {
  const upload = admin && [", or ", h("a", { href: link("data") }, "upload a file")];
  return empty(
    "No animal has been heard yet",
    "Each appears here with its first fix. Connect a feed, run ",
    h("code", "ethostream send fixes.csv"),
    upload,
    ".",
  );
}
