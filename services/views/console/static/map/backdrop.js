// What lies under the tiles, or stands in for them: land and sea, and a grid of latitude and longitude.

import { font, stroke, wash } from "./pen.js";

const [LAND, SEA, SHORE, GRID, GRID_TEXT] = ["#f3f1e7", "#d9e7ec", "#a9bcc0", "#1d2b2814", "#6b7774"];
const STEPS = [0.0001, 0.001, 0.01, 0.1, 1, 10].flatMap((power) => [power, 2 * power, 5 * power]);
const GRID_PX = 110;

/** Closer in than this, shores that are true to a kilometre would put a paddock in the sea. */
export const CLOSEST_COAST_ZOOM = 11;

/** @param {Pen} pen @param {View} view @param {Coast} coast */
export function paintBackdrop(pen, view, coast) {
  pen.fillStyle = coast ? SEA : LAND;
  pen.fillRect(0, 0, view.width, view.height);
  for (const { land, points } of coast?.rings ?? []) {
    const path = new Path2D();
    for (let index = 0; index < points.length; index += 2)
      path.lineTo(view.unwrappedX(points[index]), view.y(points[index + 1]));
    stroke(pen, path, SHORE, 1.5);
    wash(pen, path, land ? LAND : SEA);
  }
  paintGraticule(pen, view);
}

/** @param {Pen} pen @param {View} view */
function paintGraticule(pen, view) {
  const [west, south, east, north] = view.box;
  const lines = new Path2D();
  Object.assign(pen, { font: font(400, 10), fillStyle: GRID_TEXT });
  for (const [lon, text] of ticks(west, east, view.width, "W", "E")) {
    const x = Math.round(view.unwrappedX(lon)) + 0.5;
    lines.moveTo(x, 0);
    lines.lineTo(x, view.height);
    if (x > 60) pen.fillText(text, x + 4, 10);
  }
  for (const [lat, text] of ticks(south, north, view.height, "S", "N")) {
    const y = Math.round(view.y(lat)) + 0.5;
    lines.moveTo(0, y);
    lines.lineTo(view.width, y);
    if (y > 30 && y < view.height - 30) pen.fillText(text, 4, y - 7);
  }
  stroke(pen, lines, GRID, 1);
}

/**
 * @param {number} low @param {number} high @param {number} pixels @param {string} negative @param {string} positive
 * @returns {Generator<[degrees: number, label: string]>}
 */
function* ticks(low, high, pixels, negative, positive) {
  const step = STEPS.find((each) => (each * pixels) / (high - low) >= GRID_PX) ?? 60;
  const decimals = Math.max(Math.ceil(-Math.log10(step) - 1e-9), 0);
  for (let count = Math.ceil(low / step); count * step <= high; count++) {
    const degrees = count * step - 360 * Math.round((count * step) / 360);
    yield [count * step, `${Math.abs(degrees).toFixed(decimals)}°${degrees < 0 ? negative : positive}`];
  }
}
