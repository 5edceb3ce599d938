// Zones on a map. Those that keep animals out are dashed, and those that have ended are grey.

import { ALARM } from "../page/categories.js";
import { labeller, outline, polygonsOf, stroke, wash } from "./pen.js";

export const ZONE_KINDS = {
  "keep-in": { title: "Keep in", line: "#47695f", ground: "#7fb069", remark: "" },
  "keep-out": { title: "Keep out", line: ALARM, ground: ALARM, remark: "keep out" },
  shared: { title: "Shared ground", line: "#7a6431", ground: "#ddcc77", remark: "shared" },
  housing: { title: "Housing", line: "#44507a", ground: "#8899cc", remark: "housing" },
};
const ENDED = "#7c8582";
const SMALLEST_NAMED_PX = 20;

/** @param {Zone} zone */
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

/** @param {Pen} pen @param {View} view @param {Zone[]} zones @param {{faint?: boolean}} options */
export function paintZones(pen, view, zones, { faint = false } = {}) {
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
    const remarks = [remark, ended && "ended"].filter(Boolean).join(", ");
    const text = remarks ? `${name} (${remarks})` : name;
    const width = pen.measureText(text).width;
    const fits = right - left > 1.5 * width && bottom - top > 60;
    label(text, (left + right - width) / 2, fits ? top + 0.3 * (bottom - top) : bottom + 11, colour);
  }
}
