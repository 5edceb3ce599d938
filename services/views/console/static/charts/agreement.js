// How the classifier's agreement with labels has moved, from the oldest label to the newest.

import { svg } from "../page/dom.js";
import { chart, scale, shareAxis, through } from "./frame.js";

const [HEIGHT, LEFT, COLOUR] = [120, 40, "#1f6f5c"];

/** @param {number[]} curve */
export function agreementChart(curve) {
  return chart("Agreement, label by label", HEIGHT, (width) => {
    const [x, y] = [scale(0, curve.length - 1, LEFT, width - 8), scale(0, 1, HEIGHT - 22, 8)];
    const points = curve.map((share, index) => [x(index), y(share)]);
    const [cx, cy] = points.at(-1);
    return [
      shareAxis([0, 0.5, 1], y, LEFT, width - 8),
      svg("path", { d: `${through(points)}V${y(0)}H${LEFT}Z`, fill: COLOUR, opacity: 0.08 }),
      svg("path", { d: through(points), fill: "none", stroke: COLOUR, "stroke-width": 2 }),
      svg("circle", { cx, cy, r: 4, fill: COLOUR }),
      svg("text", { x: LEFT, y: HEIGHT - 5 }, "older labels"),
      svg("text", { x: width - 8, y: HEIGHT - 5, "text-anchor": "end" }, "newest"),
    ];
  });
}
