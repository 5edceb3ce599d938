// Strokes that several layers of a map share.

import { INK, SHAPES } from "../page/categories.js";

const PATHS = Object.fromEntries(Object.entries(SHAPES).map(([name, path]) => [name, new Path2D(path)]));

/** @param {number} weight @param {number} size */
export const font = (weight = 600, size = 12) => `${weight} ${size}px ${getComputedStyle(document.body).fontFamily}`;

/** @param {Outline} geometry */
export function polygonsOf(geometry) {
  return geometry.type === "MultiPolygon" ? geometry.coordinates : [geometry.coordinates];
}

/** @param {View} view @param {Outline} geometry */
export function outline(view, geometry) {
  const path = new Path2D();
  for (const ring of polygonsOf(geometry).flat()) {
    for (const [index, [lon, lat]] of ring.entries()) path[index ? "lineTo" : "moveTo"](view.x(lon), view.y(lat));
    path.closePath();
  }
  return path;
}

/** @param {Pen} pen @param {Path2D} path @param {string} colour @param {number} width @param {number[]} dashes */
export function stroke(pen, path, colour, width, dashes = []) {
  Object.assign(pen, { strokeStyle: colour, lineWidth: width });
  pen.setLineDash(dashes);
  pen.stroke(path);
  pen.setLineDash([]);
}

/** @param {Pen} pen @param {Path2D} path @param {string} colour @param {number} opacity @param {CanvasFillRule} rule */
export function wash(pen, path, colour, opacity = 1, rule = "nonzero") {
  Object.assign(pen, { fillStyle: colour, globalAlpha: opacity });
  pen.fill(path, rule);
  pen.globalAlpha = 1;
}

/** @param {number} x @param {number} y @param {number} radius @param {Path2D} path */
export function circle(x, y, radius, path = new Path2D()) {
  path.moveTo(x + radius, y);
  path.arc(x, y, radius, 0, 2 * Math.PI);
  return path;
}

/**
 * @param {Pen} pen @param {number} x @param {number} y @param {Category} category @param {number} size
 * @param {boolean} hollow
 */
export function symbol(pen, x, y, { colour, shape }, size = 1, hollow = false) {
  pen.save();
  pen.transform(size, 0, 0, size, x, y);
  stroke(pen, PATHS[shape], hollow ? colour : "#fff", 3);
  wash(pen, PATHS[shape], hollow ? "#fff" : colour);
  pen.restore();
}

/** @param {Pen} pen @param {string} text @param {number} x @param {number} y @param {string} colour */
export function write(pen, text, x, y, colour = INK) {
  Object.assign(pen, { strokeStyle: "#ffffffd9", lineWidth: 3.5, fillStyle: colour });
  pen.strokeText(text, x, y);
  pen.fillText(text, x, y);
}

/** @param {string} name */
export const shortened = (name) => (name.length > 28 ? `${name.slice(0, 27)}…` : name);

/**
 * Gives a function that writes a label to the right of a point, unless that would cover an earlier one.
 * @param {Pen} pen
 */
export function labeller(pen) {
  const taken = [];
  return (text, x, y, colour) => {
    const right = x + pen.measureText(text).width;
    if (taken.some((box) => x < box.right + 4 && box.x < right + 4 && Math.abs(box.y - y) < 14)) return;
    taken.push({ x, y, right });
    write(pen, text, x, y, colour);
  };
}
