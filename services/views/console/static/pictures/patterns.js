// The routes that animals share: a list to choose from, a map, and the chosen one's stages.

import { createMap } from "../map/map.js";
import { paintFaintRoute, paintRoute, stagePlaces, stayOf } from "../map/routes.js";
import { paintZones } from "../map/zones.js";
import { fill, h } from "../page/dom.js";
import { calendarDay, capital, counted, DAY, duration, number, period } from "../page/format.js";
import { card, empty } from "../page/parts.js";

const SEASONAL_STAY_DAYS = 2;

/** @param {Patterns} found @param {Ground} ground @param {Zone[]} zones */
export function patternsPicture({ routes, patterns, capped, window }, ground, zones) {
  const covered = window ? `From the stays of ${period(Date.parse(window.start), Date.parse(window.end))}.` : "";
  if (!routes.length) {
    return card(
      { title: "Patterns", note: covered },
      window
        ? empty("No shared route", "A pattern needs several animals that stay at the same places in the same order.")
        : empty("No stays yet", "Patterns are found among the places where animals stay."),
    );
  }
  let chosen = routes[0];
  /** @type {Paint} */
  const paint = (pen, view) => {
    paintZones(pen, view, zones, { faint: true });
    for (const route of routes) if (route.headline && route !== chosen) paintFaintRoute(pen, view, route);
    paintRoute(pen, view, chosen);
  };
  const map = createMap({ ground, label: "Map of the patterns", paint });
  const [stages, members] = [h("ol.stages"), h("p.note.members")];
  const buttons = routes.map((route) =>
    h(
      "button.entry",
      { type: "button", onclick: () => choose(route) },
      h("strong", titleOf(route), route.group && ` · ${route.group}`),
      h(
        "span.note",
        `${counted(route.animals, "animal")} · ${counted(route.stages.length, "stage")}`,
        route.provisional && " · under way",
      ),
    ),
  );

  /** @param {Route} route */
  function choose(route) {
    chosen = route;
    for (const [index, each] of buttons.entries()) each.setAttribute("aria-pressed", String(routes[index] === route));
    fill(stages, route.stages.map(describe));
    members.textContent = followers(route);
    map.fit(stagePlaces(route));
    map.redraw();
  }

  function layOutForPaper() {
    if (!map.element.isConnected) return removeEventListener("beforeprint", layOutForPaper);
    const before = chosen;
    const parts = routes.map((route, index) => {
      chosen = route;
      const title = h("h3", [...buttons[index].children].map((each) => each.textContent).join(" · "));
      const picture = (route.headline || route === before) && map.picture(stagePlaces(route));
      return h(
        ".stack.route",
        title,
        picture,
        h("ol.stages", route.stages.map(describe)),
        h("p.note", followers(route)),
      );
    });
    chosen = before;
    fill(paper, parts);
  }

  const paper = h(".on-paper");
  addEventListener("beforeprint", layOutForPaper);
  choose(chosen);
  const shown =
    patterns > routes.length
      ? `The ${routes.length} strongest of ${number(patterns)}.`
      : `${counted(patterns, "pattern")}.`;
  const note = `${shown} ${covered} The names of stages are inferred.${capped ? " The search met its limit, so others are missing." : ""}`;
  return card(
    { title: "Patterns", note },
    h(".stack.on-screen", h(".patterns", h(".entries", buttons), map.element), stages, members),
    paper,
  );
}

/** @param {Route} route */
function followers({ animals, names }) {
  return `Followed by ${names.join(", ")}${animals > names.length ? ` and ${number(animals - names.length)} more` : ""}.`;
}

/** @param {Route} route */
function titleOf({ headline, rank, route, single_place }) {
  if (single_place) return `Shared place ${rank}`;
  if (headline) return `Route ${rank}`;
  return route === null ? `Pattern ${rank}` : `Variant of route ${route}`;
}

/** @param {RouteStage} stage */
function describe(stage) {
  const range = [stage.min_stay_days, stage.max_stay_days].map((days) => duration(days * DAY)).join(" to ");
  const arrival =
    stage.median_stay_days >= SEASONAL_STAY_DAYS &&
    h("span.note", `from about ${calendarDay(`2000-${stage.arrival_day}`)}`);
  return h("li", h("strong", `${capital(stage.name ?? "stay")} · ${stayOf(stage)}`), h("span.note", range), arrival);
}
