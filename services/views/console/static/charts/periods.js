// Budgets day by day with their 95% intervals, one small chart for each category.

import { chip, KINDS } from "../page/categories.js";
import { h, svg } from "../page/dom.js";
import { calendarDay, calendarMonth, DAY, HOUR, number, percent } from "../page/format.js";
import { chart, scale, shareAxis, through } from "./frame.js";

const [HEIGHT, LEFT, BOTTOM, DATE_PX, CROWDED_PX] = [150, 38, 22, 70, 14];
const LEAST_OBSERVED = 0.15;
const HERD = "#7d8885";

/** @param {Periods} periods */
export const periodName = ({ every }) => (every === DAY ? "day" : `${every / DAY} days`);

/**
 * The population's periods, if given, lie behind as a grey band. A hollow point was observed for little of its time.
 * @param {Kind} kind @param {Periods} own @param {Periods} [population]
 */
export function periodCharts(kind, own, population) {
  const behind = population?.every === own.every ? population : null;
  const panels = KINDS[kind].categories.map((category, index) => {
    const [points, band] = [own, behind].map((periods) => pointsOf(periods, index));
    if (points.every(({ high }) => !high)) return null;
    const shared = band.filter(({ start }) => start >= own.start[0] && start <= own.start.at(-1));
    const draw = (width) => panel(points, shared, own.every, category.colour, width);
    return h("div", h("h3", chip(category)), chart(`Share of time ${category.name}`, HEIGHT, draw));
  });
  return h(".thirds", panels);
}

/** @param {Periods} periods @param {number} index */
function pointsOf(periods, index) {
  const points = (periods?.start ?? []).map((start, at) => {
    const [share, low, high] = periods.estimates[at][index];
    return { start, share, low: low ?? share, high: high ?? share, hours: periods.observed_h[at] };
  });
  // The first minutes of a day have an interval so wide that it would flatten all the others.
  const telling = points.filter(({ hours }) => hours * HOUR >= LEAST_OBSERVED * periods.every);
  return telling.length ? telling : points;
}

/**
 * @param {PeriodPoint[]} points @param {PeriodPoint[]} band @param {number} every @param {string} colour
 * @param {number} width
 */
function panel(points, band, every, colour, width) {
  const highest = Math.max(...[...points, ...band].map(({ high }) => high));
  const top = [0.1, 0.2, 0.4, 0.6, 0.8].find((each) => each >= highest) ?? 1;
  const [first, last] = [points[0].start, points.at(-1).start];
  const x = scale(first - every / 2, last + every / 2, LEFT, width - 4);
  const y = scale(0, top, HEIGHT - BOTTOM, 8);
  const slot = x(first + every) - x(first);
  const dateOf = last - first > 300 * DAY ? calendarMonth : calendarDay;
  const dates = [];
  for (let start = first; start <= last; start += every * Math.ceil(DATE_PX / slot)) {
    if (x(start) < width - 20)
      dates.push(svg("text", { x: x(start), y: HEIGHT - 5, "text-anchor": "middle" }, dateOf(start)));
  }
  const herd = band.map(({ start, share, low, high }) => [
    svg("rect", {
      x: x(start) - slot / 2,
      width: slot,
      y: y(high),
      height: y(low) - y(high),
      fill: HERD,
      opacity: 0.22,
    }),
    svg("line", {
      x1: x(start) - slot / 2,
      x2: x(start) + slot / 2,
      y1: y(share),
      y2: y(share),
      stroke: HERD,
      "stroke-width": 1.5,
    }),
  ]);
  const line = svg("path", {
    d: through(points.map(({ start, share }) => [x(start), y(share)])),
    fill: "none",
    stroke: colour,
    opacity: 0.4,
  });
  const marks = points.map(({ start, share, low, high, hours }) =>
    svg(
      "g",
      { stroke: colour, "stroke-width": 1.75 },
      svg(
        "title",
        `${calendarDay(start)}: ${percent(share)} (${percent(low)} to ${percent(high)}), from ${number(hours)} h an animal`,
      ),
      svg("line", { x1: x(start), x2: x(start), y1: y(low), y2: y(high) }),
      svg("circle", { cx: x(start), cy: y(share), r: 3.25, fill: hours * HOUR < 0.6 * every ? "#fff" : colour }),
    ),
  );
  const drawn =
    slot < CROWDED_PX ? [ribbon(band, HERD, every, x, y), ribbon(points, colour, every, x, y)] : [herd, line, marks];
  return [shareAxis([0, top / 2, top], y, LEFT, width - 4), drawn, dates];
}

/**
 * A line within its interval, for more periods than there is room for points. It breaks where one is missing.
 * @param {PeriodPoint[]} points @param {string} colour @param {number} every @param {Scale} x @param {Scale} y
 */
function ribbon(points, colour, every, x, y) {
  const runs = [];
  for (const [index, point] of points.entries()) {
    if (point.start - points[index - 1]?.start === every) runs.at(-1).push(point);
    else runs.push([point]);
  }
  return runs.map((run) => {
    const along = (name) =>
      run.flatMap((point) => [-1, 1].map((side) => [x(point.start + (side * every) / 6), y(point[name])]));
    return [
      svg("path", { d: through([...along("high"), ...along("low").reverse()]), fill: colour, opacity: 0.2 }),
      svg("path", {
        d: through(along("share")),
        fill: "none",
        stroke: colour,
        "stroke-width": 1.5,
        "stroke-linejoin": "round",
      }),
    ];
  });
}
