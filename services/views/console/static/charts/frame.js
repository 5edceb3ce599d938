// What the charts share: a drawing that follows its width, scales, and ticks on the local clock.

import { fill, h, svg, watchSize } from "../page/dom.js";
import { clockTime, DAY, dayAndMonth, HOUR, MINUTE, monthAndYear, percent } from "../page/format.js";

const TICK_PX = 85;
const STEPS = [
  10 * MINUTE,
  30 * MINUTE,
  ...[1, 3, 6, 12].map((n) => n * HOUR),
  ...[1, 2, 4, 7, 14].map((n) => n * DAY),
];

/** @param {string} label @param {number} height @param {(width: number) => Child} draw */
export function chart(label, height, draw) {
  const holder = h(".chart", { style: { height: `${height}px` } });
  return watchSize(holder, (width) => {
    fill(holder, svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label }, draw(width)));
  });
}

/** @param {number} low @param {number} high @param {number} start @param {number} end */
export const scale = (low, high, start, end) => (value) => start + ((value - low) / (high - low || 1)) * (end - start);
/** @param {number[][]} points */
export const through = (points) => `M${points.map(([x, y]) => `${x.toFixed(1)} ${y.toFixed(1)}`).join("L")}`;

/** @param {number[]} shares @param {Scale} y @param {number} left @param {number} right */
export function shareAxis(shares, y, left, right) {
  return shares.map((share) => [
    svg("line.grid", { x1: left, x2: right, y1: y(share), y2: y(share) }),
    svg("text", { x: left - 6, y: y(share) + 4, "text-anchor": "end" }, percent(share)),
  ]);
}

/**
 * Each is a time and its label.
 * @param {number} since @param {number} until @param {number} width
 */
export function timeTicks(since, until, width) {
  const least = ((until - since) * TICK_PX) / width;
  const step = STEPS.find((each) => each >= least);
  const months = [1, 2, 3, 6].find((each) => each * 30 * DAY >= least) ?? 12 * Math.ceil(least / (365 * DAY));
  const [at, ticks] = [new Date(since), []];
  at.setHours(0, 0, 0, 0);
  if (!step) at.setMonth(0, 1);
  while (+at <= until) {
    const midnight = !at.getHours() && !at.getMinutes();
    if (+at >= since) ticks.push([+at, !step ? monthAndYear(at) : midnight ? dayAndMonth(at) : clockTime(at)]);
    if (step) at.setMinutes(at.getMinutes() + step / MINUTE);
    else at.setMonth(at.getMonth() + months);
  }
  return ticks;
}
