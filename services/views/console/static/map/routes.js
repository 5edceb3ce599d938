// A pattern on a map: the hull of each stage, arrows from one to the next, and how long the animals stay.

import { INK } from "../page/categories.js";
import { DAY, duration } from "../page/format.js";
import { circle, labeller, outline, polygonsOf, stroke, wash } from "./pen.js";

const ROUTE = "#aa4499";
const [BADGE_PX, SAME_PLACE_PX, BEND] = [11, 20, 0.16];

/** @param {Route} route */
export const stagePlaces = (route) => route.stages.flatMap((stage) => polygonsOf(stage.hull).flat(2));
/** @param {RouteStage} stage */
export const stayOf = (stage) => duration(stage.median_stay_days * DAY);

/** @param {Pen} pen @param {View} view @param {Route} route */
export function paintFaintRoute(pen, view, route) {
  paintWay(pen, view, route, `${ROUTE}80`, 1.75, 8);
  for (const { lon, lat } of route.stages) wash(pen, circle(view.x(lon), view.y(lat), 3.5), ROUTE, 0.45);
}

/** @param {Pen} pen @param {View} view @param {Route} route */
export function paintRoute(pen, view, route) {
  paintWay(pen, view, route, ROUTE, 2.5, 2 * BADGE_PX);
  const places = [];
  route.stages.forEach((stage, index) => {
    const [x, y] = [view.x(stage.lon), view.y(stage.lat)];
    const near = places.find((place) => Math.hypot(place.x - x, place.y - y) < SAME_PLACE_PX);
    if (near) near.numbers.push(index + 1);
    else places.push({ x, y, stage, numbers: [index + 1] });
  });
  const label = labeller(pen);
  for (const { x, y, stage, numbers } of places) {
    const text = numbers.join(", ");
    const half = Math.max(pen.measureText(text).width / 2 + 6, BADGE_PX);
    const badge = new Path2D();
    badge.roundRect(x - half, y - BADGE_PX, 2 * half, 2 * BADGE_PX, BADGE_PX);
    stroke(pen, badge, "#fff", 3);
    wash(pen, badge, ROUTE);
    pen.fillStyle = "#fff";
    pen.fillText(text, x - pen.measureText(text).width / 2, y + 0.5);
    const stay = `${stage.name ?? "stay"} · ${stayOf(stage)}`;
    label(
      stay,
      Math.max(Math.min(x - pen.measureText(stay).width / 2, view.width - pen.measureText(stay).width - 4), 4),
      y > view.height - 50 ? y - 24 : y + 24,
      INK,
    );
  }
}

/**
 * @param {Pen} pen @param {View} view @param {Route} route @param {string} colour @param {number} width
 * @param {number} clearance
 */
function paintWay(pen, view, route, colour, width, clearance) {
  for (const { hull } of route.stages) {
    wash(pen, outline(view, hull), colour, 0.16);
    stroke(pen, outline(view, hull), colour, 1);
  }
  const points = route.stages.map(({ lon, lat }) => ({ x: view.x(lon), y: view.y(lat) }));
  for (const [index, to] of points.slice(1).entries()) paintArrow(pen, points[index], to, colour, width, clearance);
}

/**
 * It bends to its left, so that the way there and the way back do not hide each other.
 * @param {Pen} pen @param {Point} from @param {Point} to @param {string} colour @param {number} width
 * @param {number} clearance
 */
function paintArrow(pen, from, to, colour, width, clearance) {
  const [east, south] = [to.x - from.x, to.y - from.y];
  if (Math.hypot(east, south) < 1.5 * clearance) return;
  const bend = { x: from.x + east / 2 + BEND * south, y: from.y + south / 2 - BEND * east };
  const heading = Math.atan2(to.y - bend.y, to.x - bend.x);
  const back = (point, length, turn = 0) => ({
    x: point.x - length * Math.cos(heading + turn),
    y: point.y - length * Math.sin(heading + turn),
  });
  const [tip, size] = [back(to, 0.7 * clearance), 4 + 3 * width];
  const [shaft, head, neck] = [new Path2D(), new Path2D(), back(tip, 0.8 * size)];
  shaft.moveTo(from.x, from.y);
  shaft.quadraticCurveTo(bend.x, bend.y, neck.x, neck.y);
  for (const { x, y } of [tip, back(tip, size, 0.45), back(tip, size, -0.45)]) head.lineTo(x, y);
  stroke(pen, shaft, colour, width);
  wash(pen, head, colour);
}
