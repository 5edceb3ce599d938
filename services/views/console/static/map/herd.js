// Animals on a map: each with its 95% circle, the way it has just come, and a ring if it has an open alert.

import { ALARM, INK } from "../page/categories.js";
import { circle, labeller, shortened, stroke, symbol, wash } from "./pen.js";

const MOST_NAMED = 60;
const MOST_DETAILED = 600;
const REACH_PX = 18;
const HUDDLE_PX = 30;

/**
 * `look(animal)` gives its category, and whether it is `stale`, `alerted` or `chosen`.
 * @param {Pen} pen @param {View} view @param {Animal[]} animals
 * @param {(animal: Animal) => {category: Category, stale: boolean, alerted: boolean, chosen: boolean}} look
 */
export function paintHerd(pen, view, animals, look) {
  const placed = [];
  for (const animal of animals) {
    const [x, y] = [view.x(animal.lon), view.y(animal.lat)];
    if (animal.lon !== null && view.holds(x, y)) placed.push({ animal, x, y, ...look(animal) });
  }
  const detailed = placed.length <= MOST_DETAILED;
  if (detailed) {
    for (const each of placed) paintSurroundings(pen, view, each);
    for (const { x, y, category, stale } of placed)
      symbol(pen, x, y, category, placed.length > MOST_NAMED ? 0.8 : 1.1, stale);
  } else {
    for (const { x, y, category, stale } of placed) {
      Object.assign(pen, { fillStyle: category.colour, globalAlpha: stale ? 0.3 : 0.9 });
      pen.fillRect(x - 1.5, y - 1.5, 3, 3);
    }
    pen.globalAlpha = 1;
  }
  const marked = placed.filter((each) => each.alerted || each.chosen).sort((one, other) => other.chosen - one.chosen);
  const ringed = marked.slice(0, MOST_DETAILED);
  for (const { x, y, chosen } of ringed) stroke(pen, circle(x, y, detailed ? 13 : 7), chosen ? INK : ALARM, 2);
  const few = placed.length <= MOST_NAMED;
  paintNames(pen, new Set([...ringed.slice(0, MOST_NAMED), ...(few ? placed : [])]), few ? placed : []);
}

/** Animals that stand together get one name, and a count of the others. */
function paintNames(pen, named, neighbours) {
  const [label, counted] = [labeller(pen), new Set()];
  for (const each of named) {
    if (counted.has(each)) continue;
    const huddle = neighbours.filter(
      (other) => !counted.has(other) && Math.hypot(other.x - each.x, other.y - each.y) < HUDDLE_PX,
    );
    for (const other of huddle) counted.add(other);
    const text = shortened(each.animal.name) + (huddle.length > 1 ? ` +${huddle.length - 1}` : "");
    const right = Math.max(each.x + (each.alerted || each.chosen ? 17 : 11), ...huddle.map(({ x }) => x + 11));
    const hides = neighbours.some(
      ({ x, y }) => x > right - 5 && x < right + pen.measureText(text).width + 8 && Math.abs(y - each.y) < 10,
    );
    label(text, hides ? each.x - 12 : right, hides ? each.y - 20 : each.y, each.alerted ? ALARM : INK);
  }
}

/** @param {Point} point @param {View} view @param {Animal[]} animals */
export function animalAt(point, view, animals) {
  let [nearest, reach] = [null, REACH_PX];
  for (const animal of animals) {
    const away =
      animal.lon === null ? Infinity : Math.hypot(view.x(animal.lon) - point.x, view.y(animal.lat) - point.y);
    if (away < reach) [nearest, reach] = [animal, away];
  }
  return nearest;
}

/** @param {Pen} pen @param {View} view @param {Point & {animal: Animal, category: Category}} placed */
function paintSurroundings(pen, view, { animal, x, y, category }) {
  const doubt = circle(x, y, view.pixels(animal.radius95_m, animal.lat));
  wash(pen, doubt, category.colour, 0.1);
  stroke(pen, doubt, `${category.colour}55`, 1);
  const trail = new Path2D();
  for (const [lon, lat] of animal.trail) trail.lineTo(view.x(lon), view.y(lat));
  trail.lineTo(x, y);
  stroke(pen, trail, `${category.colour}60`, 1.5);
}
