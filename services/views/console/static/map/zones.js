// Zones on a map. Those that keep animals out are dashed, and those that have ended are grey.

import { ALARM } from "../page/categories.js";
import { labeller, outline, polygonsOf, shortened, stroke, wash } from "./pen.js";

export const ZONE_KINDS = {
  "keep-in": { title: "Keep in", choice: "Keep animals in", line: "#47695f", ground: "#7fb069", remark: "" },
  "keep-out": { title: "Keep out", choice: "Keep animals out", line: ALARM, ground: ALARM, remark: "keep out" },
  shared: {
    title: "Shared ground",
    choice: "Shared ground: a lane, yard or parlour",
    line: "#7a6431",
    ground: "#ddcc77",
    remark: "shared",
  },
  housing: { title: "Housing", choice: "Housing", line: "#44507a", ground: "#8899cc", remark: "housing" },
  water: {
    title: "Water",
    choice: "Water: a trough, pond or stream",
    line: "#14628f",
    ground: "#0077bb",
    remark: "water",
  },
};
const ENDED = "#7c8582";
const [SMALLEST_NAMED_PX, ANIMAL_PX, ITS_NAME_PX, MOST_AVOIDED] = [20, 20, 60, 300];
/** Places for a name, as parts of a zone's width and height, the best first. */
const PLACES = [0.5, 0.35, 0.65, 0.2, 0.8, 0.1, 0.9]
  .flatMap((across, _, all) => all.map((down) => [across, down]))
  .sort((one, other) => Math.hypot(one[0] - 0.5, one[1] - 0.3) - Math.hypot(other[0] - 0.5, other[1] - 0.3));

/** @param {{geometry: Outline}} zone */
export const cornersOf = (zone) => polygonsOf(zone.geometry).flat(2);

/**
 * As far as it is in view.
 * @param {number[]} values @param {number} size
 */
function extent(values, size) {
  return [Math.min, Math.max].map((pick) =>
    Math.max(
      Math.min(
        values.reduce((one, other) => pick(one, other)),
        size,
      ),
      0,
    ),
  );
}

/**
 * `remarks` has words to add to the names of some zones. Names keep clear of the `animals`, if those are few.
 * @param {Pen} pen @param {View} view @param {Zone[]} zones @param {{faint?: boolean, remarks?: Map<string, string>, animals?: Animal[]}} options
 */
export function paintZones(pen, view, zones, { faint = false, remarks, animals = [] } = {}) {
  const taken =
    animals.length > MOST_AVOIDED ? [] : animals.map(({ lon, lat }) => ({ x: view.x(lon), y: view.y(lat) }));
  const label = labeller(pen);
  for (const zone of zones) {
    const { name, kind, keep_out: keepOut, ended } = zone.properties;
    const { line, ground, remark } = ZONE_KINDS[kind];
    if (ended && faint) continue;
    const [path, colour] = [outline(view, zone.geometry), ended ? ENDED : line];
    if (!faint && !ended) wash(pen, path, ground, keepOut ? 0.1 : 0.14, "evenodd");
    stroke(pen, path, colour, faint ? 0.75 : 1.5, keepOut ? [6, 5] : []);
    const corners = cornersOf(zone);
    const [xs, ys] = [corners.map(([lon]) => view.x(lon)), corners.map(([, lat]) => view.y(lat))];
    const [[left, right], [top, bottom]] = [extent(xs, view.width), extent(ys, view.height)];
    if (faint || right - left < SMALLEST_NAMED_PX || top === bottom) continue;
    const said = [remark || remarks?.get(name), ended && "ended"].filter(Boolean).join(", ");
    const text = said ? `${shortened(name)} (${said})` : shortened(name);
    const half = pen.measureText(text).width / 2;
    const within = placeWithin(pen, path, [left, top, right, bottom], half, taken);
    // The name of a small zone goes under it. That of a large one would there seem to be its neighbour's.
    const small = right - left < 2 * half && bottom - top < 2 * half && left > 0 && right < view.width && top > 0;
    const [x, y] =
      within ??
      (small
        ? [(left + right) / 2, bottom + 11]
        : (placeWithin(pen, path, [left, top, right, bottom], 0, taken) ?? []));
    if (x !== undefined) label(text, Math.max(Math.min(x - half, view.width - 2 * half - 2), 2), y, colour);
  }
}

/**
 * The middle of a name that lies inside both the outline and a box, if there is room for one.
 * @param {Pen} pen @param {Path2D} path @param {Box} box @param {number} half Of the name's width.
 * @param {Point[]} taken
 */
function placeWithin(pen, path, [left, top, right, bottom], half, taken) {
  const sharpness = pen.getTransform().a;
  const holds = (x, y) => x >= left && x <= right && pen.isPointInPath(path, x * sharpness, y * sharpness, "evenodd");
  const places = PLACES.map(([across, down]) => [left + across * (right - left), top + down * (bottom - top)]);
  /** @type {(place: number[]) => boolean} */
  const fits = ([x, y]) => [-half, 0, half].every((side) => holds(x + side, y - 7) && holds(x + side, y + 7));
  /** @type {(place: number[]) => boolean} */
  const isFree = ([x, y]) =>
    !taken.some(
      (each) => Math.abs(each.y - y) < ANIMAL_PX && each.x > x - half - ITS_NAME_PX && each.x < x + half + ANIMAL_PX,
    );
  return places.find((place) => isFree(place) && fits(place)) ?? places.find(fits);
}
