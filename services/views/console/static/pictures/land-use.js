// Where each behaviour or state happens: three maps that move together.

import { createMap } from "../map/map.js";
import { paintZones } from "../map/zones.js";
import { KINDS, mark } from "../page/categories.js";
import { h } from "../page/dom.js";
import { counted, distance, duration, HOUR } from "../page/format.js";
import { card } from "../page/parts.js";

const FAINTEST = 0.01;
const SMALLEST_PX = 5;
const SHARE_IN_FULL_COLOUR = 0.4;

/**
 * `sampled` is the number of animals read, if that is not all.
 * @param {Kind} kind @param {Cells} cells @param {Ground} ground @param {Zone[]} zones @param {number} [sampled]
 */
export function landUse(kind, cells, ground, zones, sampled) {
  if (!cells) return null;
  const maps = [];
  const panels = KINDS[kind].categories.map((category, index) => {
    const hours = cells.hours[index];
    const most = fullColourAt(hours);
    if (!most) return null;
    /** @type {Paint} */
    const paint = (pen, view) => {
      paintZones(pen, view, zones, { faint: true });
      pen.fillStyle = category.colour;
      hours.forEach((spent, cell) => {
        if (spent <= FAINTEST * most) return;
        pen.globalAlpha = Math.min(spent / most, 1) ** 0.5;
        pen.fillRect(...boxOf(cells, cell, view));
      });
    };
    const describe = ({ x, y }, view) => {
      const spent = hours.find((_, cell) => {
        const [left, top, width, height] = boxOf(cells, cell, view);
        return x >= left && x <= left + width && y >= top && y <= top + height;
      });
      return spent > 0 && `${duration(spent * HOUR)} ${category.name}`;
    };
    maps.push(createMap({ ground, label: category.where, paint, describe }));
    maps.at(-1).fitMost(cells.lon.map((lon, cell) => [lon, cells.lat[cell]]));
    const ramp = h("span.ramp", {
      style: { background: `linear-gradient(90deg, ${category.colour}10, ${category.colour})` },
    });
    return h(
      "div",
      h("header", h("h3.chip", mark(category), category.where), h("span.note.chip", ramp, `${duration(most * HOUR)}+`)),
      maps.at(-1).element,
    );
  });
  moveTogether(maps.map((map) => map.leaflet));
  const who = sampled ? `a sample of ${counted(sampled, "animal")}` : "all animals together";
  const note = `Time spent in squares of ${distance(cells.cell_m)}, by ${who}.`;
  return card({ title: "Use of the area", note }, h(".thirds.land-use", panels));
}

/**
 * The busiest cells share the full colour, so that one trough does not wash out the rest.
 * @param {number[]} hours
 */
function fullColourAt(hours) {
  let left = SHARE_IN_FULL_COLOUR * hours.reduce((sum, spent) => sum + spent, 0);
  return [...hours].sort((one, other) => other - one).find((spent) => (left -= spent) <= 0);
}

/** @param {Cells} cells @param {number} cell @param {View} view @returns {[number, number, number, number]} */
function boxOf(cells, cell, view) {
  const [top, bottom] = [0.5, -0.5].map((side) => view.y(cells.lat[cell] + side * cells.height));
  const width = (cells.width * view.world) / 360;
  const [wide, high] = [width, bottom - top].map((size) => Math.max(size, SMALLEST_PX));
  return [view.x(cells.lon[cell]) - wide / 2, (top + bottom - high) / 2, wide, high];
}

/** @param {L.Map[]} maps */
function moveTogether(maps) {
  let following = false;
  for (const leader of maps) {
    leader.on("drag zoom", () => {
      if (following) return;
      following = true;
      for (const map of maps.filter((each) => each !== leader))
        map.setView(leader.getCenter(), leader.getZoom(), { animate: false });
      following = false;
    });
  }
}
