// Behaviours and states, in the service's order. Each has a shape too, so that none is told by colour alone.
// The colours are from the colour-blind-safe sets of Okabe and Ito, and of Paul Tol.

import { h, svg } from "./dom.js";
import { capital } from "./format.js";

export const INK = "#1d2b28";
export const ALARM = "#b8321a";

export const SHAPES = {
  triangle: "M0-6.5 6.5 5H-6.5Z",
  circle: "M-5.5 0a5.5 5.5 0 1 0 11 0a5.5 5.5 0 1 0-11 0",
  square: "M-5-5H5V5H-5Z",
  diamond: "M0-6 6 0 0 6-6 0Z",
};

export const UNKNOWN = { name: "unknown", colour: "#bfc5c2", shape: "diamond" };

export const KINDS = {
  behaviour: {
    title: "Behaviour",
    categories: [
      { name: "walking", colour: "#e69f00", shape: "triangle", where: "Where they walk" },
      { name: "foraging", colour: "#009e73", shape: "circle", where: "Where they forage" },
      { name: "resting", colour: "#004488", shape: "square", where: "Where they rest" },
    ],
  },
  states: {
    title: "State",
    categories: [
      { name: "directed", colour: "#cc6677", shape: "triangle", where: "Where they travel" },
      { name: "resident", colour: "#56b4e9", shape: "circle", where: "Where they are resident" },
      { name: "inactive", colour: "#332288", shape: "square", where: "Where they are inactive" },
    ],
  },
};

/** @param {Kind} kind @param {number} code */
export const categoryOf = (kind, code) => KINDS[kind]?.categories[code] ?? UNKNOWN;

/** @param {Category} category */
export function mark({ colour, shape = "square" }) {
  return svg(
    "svg.mark",
    { viewBox: "-7 -7 14 14", "aria-hidden": "true" },
    svg("path", { d: SHAPES[shape], fill: colour }),
  );
}

/** @param {Category} category @param {...Child} more */
export function chip(category, ...more) {
  return h("span.chip", mark(category), capital(category.name), more);
}

/** @param {Category[]} categories */
export function legend(categories) {
  return h(
    ".legend",
    categories.map((category) => chip(category)),
  );
}
