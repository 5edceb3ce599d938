// Home ranges on a map. Where levels overlap the wash is deeper, so the core stands out.

import { outline, stroke, wash } from "./pen.js";

const RANGE = "#6a3d9a";

/** @param {Pen} pen @param {View} view @param {HomeRange[]} ranges */
export function paintRanges(pen, view, ranges) {
  for (const { geometry } of ranges) {
    const path = outline(view, geometry);
    wash(pen, path, RANGE, 0.1, "evenodd");
    stroke(pen, path, RANGE, 1.5);
  }
}
