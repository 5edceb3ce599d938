// One animal's track: in colour up to the chosen fix, boldest just before it, and grey after it.

import { ALARM, categoryOf, INK, KINDS, UNKNOWN } from "../page/categories.js";
import { circle, stroke, symbol, wash } from "./pen.js";

const PLAIN = { colour: INK, shape: "circle" };

/** @param {Pick<Track, "lon" | "lat">} track */
export const placesOf = (track) => track.lon.map((lon, index) => [lon, track.lat[index]]);

/**
 * @param {View} view @param {number[]} lons @param {number[]} lats @param {(index: number) => boolean} joined
 * @param {number} first @param {number} last
 */
export function lineThrough(view, lons, lats, joined = () => true, first = 0, last = lons.length - 1) {
  const path = new Path2D();
  let before = Infinity;
  for (let index = first; index <= last; index++) {
    const x = view.x(lons[index]);
    path[Math.abs(x - before) < view.world / 2 && joined(index) ? "lineTo" : "moveTo"](x, view.y(lats[index]));
    before = x;
  }
  return path;
}

/**
 * `shown` has the `index` of the chosen fix, the `kind` to colour by, the `gap` that breaks a line, and `raw`.
 * @param {Pen} pen @param {View} view @param {Track} track
 * @param {{index: number, kind?: Kind, gap: number, raw: boolean}} shown
 */
export function paintTrack(pen, view, track, { index, kind, gap, raw }) {
  const joined = (at) => track.time[at] - track.time[at - 1] <= gap;
  const first = Math.max(index - Math.max(Math.round(track.time.length / 8), 40), 0);
  if (raw) paintRawFixes(pen, view, track, first, index);
  const line = (wanted, from, to) => lineThrough(view, track.lon, track.lat, wanted, from, to);
  const categoryAt = (at) => (kind ? categoryOf(kind, track[kind][at]) : PLAIN);
  const categories = kind ? [UNKNOWN, ...KINDS[kind].categories] : [PLAIN];
  const paintStretch = (from, to, width, opacity) => {
    for (const category of categories) {
      stroke(
        pen,
        line((at) => joined(at) && categoryAt(at) === category, from, to),
        category.colour + opacity,
        width,
      );
    }
  };
  stroke(
    pen,
    line((at) => !joined(at), 0, index),
    `${INK}50`,
    1,
    [3, 5],
  );
  stroke(pen, line(joined, index), `${INK}30`, 1);
  paintStretch(0, first, 1.5, "a0");
  stroke(pen, line(joined, first, index), "#fff", 5);
  paintStretch(first, index, 3, "ff");
  const [x, y] = [view.x(track.lon[index]), view.y(track.lat[index])];
  const doubt = circle(x, y, view.pixels(track.radius95_m[index], track.lat[index]));
  wash(pen, doubt, categoryAt(index).colour, 0.15);
  stroke(pen, doubt, categoryAt(index).colour, 1);
  stroke(pen, circle(x, y, 13), INK, 1.5);
  symbol(pen, x, y, categoryAt(index), 1.25);
}

/**
 * Those of the boldest stretch are tied to their smoothed positions.
 * @param {Pen} pen @param {View} view @param {Track} track @param {number} first @param {number} last
 */
function paintRawFixes(pen, view, track, first, last) {
  const [dots, ties, crosses] = [new Path2D(), new Path2D(), new Path2D()];
  track.raw_lon.forEach((lon, at) => {
    const [x, y] = [view.x(lon), view.y(track.raw_lat[at])];
    if (!view.holds(x, y)) return;
    if (!track.outlier[at]) dots.rect(x - 1, y - 1, 2, 2);
    for (const side of track.outlier[at] ? [-3, 3] : []) {
      crosses.moveTo(x - 3, y - side);
      crosses.lineTo(x + 3, y + side);
    }
    if (at < first || at > last) return;
    ties.moveTo(x, y);
    ties.lineTo(view.x(track.lon[at]), view.y(track.lat[at]));
  });
  stroke(pen, ties, "#1d2b2824", 1);
  wash(pen, dots, INK, 0.4);
  stroke(pen, crosses, `${ALARM}b0`, 1.25);
}
