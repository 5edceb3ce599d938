// Lays out report.html from the data inside it.

import { createMap } from "../map/map.js";
import { circle, stroke, wash } from "../map/pen.js";
import { lineThrough, placesOf } from "../map/track.js";
import { paintZones } from "../map/zones.js";
import { fill, h } from "../page/dom.js";
import { counted, duration, number, period, timeZone } from "../page/format.js";
import { card, empty, figures } from "../page/parts.js";
import { alertList } from "../pictures/alerts.js";
import { populationBudget } from "../pictures/budgets.js";
import { landUse } from "../pictures/land-use.js";
import { patternsPicture } from "../pictures/patterns.js";
import { animalSection } from "./animals.js";
import { unpack } from "./unpack.js";

const LEAST_COAST_DETAIL = 60;
const NO_MAPS = { tracks: [], coasts: [], zones: [], patterns: null, land_use: {} };
const TRACK_COLOURS = ["#4477aa", "#ee6677", "#228833", "#aa3377", "#ccbb44", "#66ccee"];

/** @type {ReportData | null} */
const data = JSON.parse(document.getElementById("data").textContent);
const main = document.body.appendChild(h("main.page"));
fill(
  main,
  data
    ? await sections()
    : [h("h1", "Ethostream report"), empty("No positions", "No fix with a position has been accepted.")],
);

async function sections() {
  const { counts, abilities, since, until } = data;
  /** @type {ReportMaps} */
  const maps = data.maps ? await unpack(data.maps) : NO_MAPS;
  const ground = { coast: (box) => coastFor(box, maps.coasts) };
  const [kind] = abilities.kinds;
  return [
    h(
      "header.title",
      h(
        "div",
        h("p.brand", "Ethostream report"),
        h("h1", period(since, until)),
        h("p.note", `Times are in ${timeZone}.`),
      ),
    ),
    h(
      ".card",
      figures([
        ["Animals", number(counts.animals)],
        ["Fixes", number(counts.fixes), counted(counts.outliers, "outlier")],
        ["Length", duration(until - since)],
        maps.patterns && ["Patterns", number(maps.patterns.patterns)],
        counts.alerts !== null && ["Alerts", number(counts.alerts)],
        ["Rejected", number(counts.rejected), counts.rejected > 0 && "see rejected.csv"],
      ]),
    ),
    data.maps && overview(maps, ground),
    abilities.kinds.map((each) => populationBudget(each, data.kinds[each])),
    maps.patterns && patternsPicture(maps.patterns, ground, maps.zones),
    data.maps && kind && landUse(kind, maps.land_use[kind], ground, maps.zones),
    data.alerts.length > 0 && alerts(),
    await animalSection(data, ground, maps.zones),
  ];
}

/**
 * Shores that would be drawn far coarser than the map are left out, since they would put animals on the wrong side.
 * @param {Box} box @param {Coast[]} coasts
 */
function coastFor([west, south, east, north], coasts) {
  const covers = ({ box }) => box[0] <= west && box[1] <= south && box[2] >= east && box[3] >= north;
  const best = coasts.find(covers) ?? coasts.at(-1);
  return best?.true_to < (east - west) / LEAST_COAST_DETAIL ? best : null;
}

/** @param {ReportMaps} maps @param {Ground} ground */
function overview({ tracks, zones }, ground) {
  /** @type {Paint} */
  const paint = (pen, view) => {
    paintZones(pen, view, zones);
    tracks.forEach(({ lon, lat }, index) => {
      const colour = TRACK_COLOURS[index % TRACK_COLOURS.length];
      stroke(pen, lineThrough(view, lon, lat), `${colour}90`, 1.25);
      wash(pen, circle(view.x(lon.at(-1)), view.y(lat.at(-1)), 3), colour);
    });
  };
  const map = createMap({ ground, label: "Map of all tracks", paint });
  map.fitMost(tracks.flatMap(placesOf));
  return card(
    { title: "All tracks", note: "Smoothed and thinned, with a dot at the end of each. positions.csv has every fix." },
    map.element,
  );
}

function alerts() {
  const note =
    data.counts.alerts > data.alerts.length
      ? `The newest ${number(data.alerts.length)}; alerts.csv has all.`
      : "Newest first.";
  return card({ title: "Alerts", note }, alertList(data.alerts, { name: (alert) => h("strong", alert.animal) }));
}
