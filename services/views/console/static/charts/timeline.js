// An animal's behaviour and states through time, over what its sensors and its watchers said.

import { categoryOf, KINDS, legend, UNKNOWN } from "../page/categories.js";
import { h, svg } from "../page/dom.js";
import { chart, scale, timeTicks } from "./frame.js";

const GAP = { ...UNKNOWN, colour: "#e6e8e4", shape: "square" };
const LANES = {
  behaviour: { ...KINDS.behaviour, height: 64 },
  states: { ...KINDS.states, title: "State probabilities", height: 84 },
  haulouts: { title: "Hauled out", height: 20, categories: [{ name: "hauled out", colour: "#8a6d3b" }] },
  dives: {
    title: "Dive summaries",
    height: 36,
    categories: [
      { name: "diving", colour: "#0077bb" },
      { name: "not diving", colour: "#c9e2f0" },
    ],
  },
  activity: {
    title: "Activity sensor",
    height: 36,
    categories: [
      { name: "inactive", colour: "#555555" },
      { name: "active", colour: "#eecc66" },
    ],
  },
};

/**
 * `seek` is told the time that was pressed.
 * @param {Timeline} story @param {(time: number) => void} seek
 */
export function timeline(story, seek) {
  const { since, until } = story;
  const cursor = h(".cursor");
  const lanes = Object.entries(story.lanes).map(([name, percents]) => {
    const { title, categories, height } = LANES[name];
    const key = legend(name === "haulouts" ? [] : [...categories, GAP]);
    return [
      h("header", h("h3", title), key),
      chart(title, height, (width) => bands(percents, categories, width, height)),
    ];
  });
  const labels = story.labels.start.length > 0 && [
    h("header", h("h3", "Labels")),
    chart("Labels", 14, (width) => spans(story, width)),
  ];
  const press = (event) => {
    const { left, width } = element.getBoundingClientRect();
    if (event.type === "click" || event.buttons) seek(scale(left, left + width, since, until)(event.clientX));
  };
  const axis = chart("Time", 24, (width) => ticks(since, until, width));
  const element = h(".timeline", { onclick: press, onpointermove: press }, lanes, labels, axis, cursor);
  const point = (time) => (cursor.style.left = `${scale(since, until, 0, 100)(time)}%`);
  return { element, point };
}

/** @param {number[][]} percents @param {Category[]} categories @param {number} width @param {number} height */
function bands(percents, categories, width, height) {
  const edge = (bin) => ((bin * width) / percents[0].length).toFixed(2);
  const reached = percents[0].map(() => 0);
  const areas = percents.map((own, index) => {
    const steps = own.map(
      (value, bin) => `V${(height * (1 - (reached[bin] += value) / 100)).toFixed(1)}H${edge(bin + 1)}`,
    );
    return svg("path", { d: `M0 ${height}${steps.join("")}V${height}Z`, fill: categories[index].colour });
  });
  return [svg("rect", { width, height, fill: GAP.colour }), areas.reverse()];
}

/** @param {Timeline} story @param {number} width */
function spans({ since, until, labels }, width) {
  const x = scale(since, until, 0, width);
  const marks = labels.start.map((start, index) => {
    const fill = categoryOf("behaviour", labels.behaviour[index]).colour;
    return svg("rect", { x: x(start), width: Math.max(x(labels.end[index]) - x(start), 2), height: 14, fill });
  });
  return [svg("rect", { width, height: 14, fill: "#f3f4f1" }), marks];
}

/** @param {number} since @param {number} until @param {number} width */
function ticks(since, until, width) {
  return timeTicks(since, until, width).map(([time, text]) => {
    const x = scale(since, until, 0, width)(time);
    const anchor = x < 30 ? "start" : x > width - 30 ? "end" : "middle";
    return [svg("line.tick", { x1: x, x2: x, y1: 0, y2: 6 }), svg("text", { x, y: 19, "text-anchor": anchor }, text)];
  });
}
