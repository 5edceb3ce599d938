// The frame around the pages: which population and page the address names, the tabs, and the connection's light.

import { fill, h, svg } from "../page/dom.js";
import { number } from "../page/format.js";
import { button, card, empty } from "../page/parts.js";
import { closeDialogs, form } from "./forms.js";
import { liveGround } from "./ground.js";
import { Herd } from "./herd.js";
import { labelSender } from "./label-queue.js";
import { animalPage } from "./pages/animal.js";
import { dataPage } from "./pages/data.js";
import { healthPage } from "./pages/health.js";
import { labelPage } from "./pages/label.js";
import { nowPage } from "./pages/now.js";
import { populationPage } from "./pages/population.js";
import { setUpPage } from "./pages/set-up.js";
import { zonesPage } from "./pages/zones.js";
import { newPopulation } from "./set-up/population.js";

const PAGES = [
  {
    name: "now",
    title: "Now",
    show: nowPage,
    icon: "M12 21s7-6 7-11a7 7 0 0 0-14 0c0 5 7 11 7 11ZM12 8a2 2 0 1 0 .01 0",
  },
  { name: "population", title: "Population", show: populationPage, icon: "M5 20v-8M12 20V4M19 20V9" },
  { name: "zones", title: "Zones", show: zonesPage, icon: "M4 8l9-4 7 6-3 10-11-2Z", suits: (own) => own.fences },
  {
    name: "label",
    title: "Label",
    show: labelPage,
    icon: "M4 4h8l8 8-8 8-8-8ZM8.5 8.5h.01",
    suits: (own) => own.kinds.includes("behaviour"),
  },
  { name: "data", title: "Data", show: dataPage, icon: "M8 19V5L4 9M16 5v14l4-4" },
  { name: "health", title: "Health", show: healthPage, icon: "M3 12h4l3-7 4 14 3-7h4" },
  { name: "set-up", heading: "Set-up", show: setUpPage, suits: (_, admin) => admin },
  { name: "animal", show: animalPage },
];
const SLIDERS = "M4 7h9M17 7h3M4 17h3M11 17h9M15 5a2 2 0 1 0 .01 0M9 15a2 2 0 1 0 .01 0";

/** @param {{api: Api, session: Session, signal: AbortSignal, signOut(): void, reopen(): Promise<void>}} visit */
export function openConsole({ api, session, signal, signOut, reopen }) {
  const { populations, role } = session;
  const admin = role === "admin";
  const ground = liveGround(api, session.tiles);
  const [tabs, light, badge, main] = [h("nav"), h("span.light"), h("span.badge", { hidden: true }), h("main")];
  const names = populations.map(({ name }) => h("option", { value: name }, name));
  const picker = h("select", { "aria-label": "Population", hidden: !names.length, onchange: switchPopulation }, names);
  const wordmark = h(".wordmark", h("img", { src: "static/icon.svg", alt: "" }), h("span", "Ethostream"));
  const setUp = h(".set-up");
  const account = h(".account", light, h("span.role", role), setUp, button("Sign out", signOut, "link"));
  fill(document.body, h(".shell", h("header.top", wordmark, picker, tabs, account), main));
  let /** @type {Population} */ population;
  let /** @type {Herd} */ herd;
  let /** @type {() => Promise<void>} */ sendLabels;
  let /** @type {(typeof PAGES)[number]} */ page;
  let /** @type {AbortController} */ following;
  let /** @type {AbortController} */ showing;

  function switchPopulation() {
    location.hash = address(picker.value, page.name === "animal" ? "now" : page.name);
  }

  /** @param {string} name */
  function openPopulation(name) {
    history.pushState(null, "", address(name, "set-up", { section: "collars" }));
    return reopen();
  }

  function follow(chosen) {
    following?.abort();
    [population, following, picker.value] = [chosen, new AbortController(), chosen.name];
    herd = new Herd(api.of(chosen.name), following.signal);
    herd.follow(showConnection, following.signal);
    sendLabels = labelSender(api.of(chosen.name), chosen.name);
    if (admin) herd.follow(() => herd.problem || sendLabels(), following.signal);
    showConnection();
  }

  function showConnection() {
    const waiting = herd.alerts.filter((alert) => !alert.acknowledged).length;
    Object.assign(badge, { hidden: !waiting, textContent: number(waiting), title: "Alerts to acknowledge" });
    const state = herd.problem ? "Offline" : herd.loaded ? "Live" : "Connecting";
    Object.assign(light, {
      textContent: state,
      className: `light ${state.toLowerCase()}`,
      title: herd.problem?.message ?? "",
    });
  }

  function route() {
    const query = new URLSearchParams(location.hash.slice(1));
    const chosen = populations.find(({ name }) => name === query.get("population")) ?? population ?? populations[0];
    if (chosen !== population) follow(chosen);
    const suitable = PAGES.filter((each) => each.suits?.(population, admin) ?? true);
    const subject = query.get("animal");
    page = suitable.find(({ name }) => name === query.get("page") && (name !== "animal" || subject)) ?? PAGES[0];
    const link = (name, more) => address(chosen.name, name, more);
    fill(setUp, admin && tab({ title: "Set-up", icon: SLIDERS }, link("set-up"), page.name === "set-up", null));
    fill(
      tabs,
      suitable
        .filter((each) => each.title)
        .map((each) => tab(each, link(each.name), each === page, each === PAGES[0] && badge)),
    );
    document.title = `${page.title ?? page.heading ?? subject} · ${population.name} · Ethostream`;
    closeDialogs();
    showing?.abort();
    showing = new AbortController();
    const context = {
      api: api.of(population.name),
      service: api,
      population,
      herd,
      ground,
      link,
      subject,
      query,
      admin,
      ofService: session.of_service,
      reopen,
      openPopulation,
      sendLabels,
    };
    fill(main, page.show({ ...context, signal: showing.signal })).scrollTop = 0;
  }

  if (!populations.length) {
    document.title = "Welcome · Ethostream";
    const note = "A population is a farm's herd or flock, or the animals of a study.";
    const first = admin
      ? card({ title: "Add your first population", note }, form(...newPopulation(api, openPopulation)))
      : empty("There is no population yet", "An admin adds the first.");
    fill(main, h(".page.narrow", first));
    return;
  }
  signal.addEventListener("abort", () => {
    following.abort();
    showing.abort();
  });
  addEventListener("hashchange", route, { signal });
  route();
}

/** @param {string} population @param {string} page @param {Record<string, string>} [more] */
function address(population, page, more) {
  return `#${new URLSearchParams({ population, page, ...more })}`;
}

/** @param {{title?: string, icon?: string}} page @param {string} href @param {boolean} current @param {Child} badge */
function tab({ title, icon }, href, current, badge) {
  const picture = svg("svg", { viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: icon }));
  return h("a", { href, "aria-current": current && "page" }, picture, h("span", title), badge);
}
