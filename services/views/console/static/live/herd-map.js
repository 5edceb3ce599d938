// The live map of a population, which the Now and Zones pages share.

import { animalAt, paintHerd } from "../map/herd.js";
import { createMap } from "../map/map.js";
import { withoutStrays } from "../map/view.js";
import { cornersOf } from "../map/zones.js";
import { categoryOf, chip, KINDS, UNKNOWN } from "../page/categories.js";
import { h } from "../page/dom.js";
import { distance, duration, MINUTE, percent } from "../page/format.js";

const STRAY_ANIMALS = 0.2;
const LONG_BEHIND = 10 * MINUTE;

/**
 * A silence sends no change, so the browser must see for itself when the last estimate has grown too old.
 * @param {Animal} animal @param {Population} population @param {Herd} herd
 */
const isQuiet = (animal, population, herd) => animal.heard < herd.now() - population.quiet_after;

/**
 * The ways to colour animals: by each kind of result that the profile gives, and by the age of the last fix.
 * @param {Population} population @param {Herd} herd
 */
export function colourings(population, herd) {
  const { kinds, quiet_after: quiet } = population;
  const ages = [
    { name: `under ${duration(quiet / 12)}`, colour: "#004488", shape: "circle", below: quiet / 12 },
    { name: `under ${duration(quiet)}`, colour: "#ddaa33", shape: "triangle", below: quiet },
    { name: "older", colour: "#bb5566", shape: "square", below: Infinity },
  ];
  const byAge = (animal) =>
    animal.time === null ? UNKNOWN : ages.find(({ below }) => herd.now() - animal.time < below);
  const byKind = (kind) => (animal) => (isQuiet(animal, population, herd) ? UNKNOWN : categoryOf(kind, animal[kind]));
  return [
    ...kinds.map((kind) => ({ ...KINDS[kind], of: byKind(kind) })),
    { title: "Age of fix", categories: ages, of: byAge },
  ];
}

/** @param {Animal} animal @param {Population} population @param {Herd} herd */
export function describeAnimal(animal, population, herd) {
  const doing = population.kinds.map((kind, index) => {
    if (isQuiet(animal, population, herd)) return index === 0 && chip(UNKNOWN);
    const chance = animal[`${kind}_chance`];
    // A state waits for the stages before it, and may be of a time when the animal did something else.
    const behind = MINUTE * animal[`${kind}_behind_min`];
    const age = behind >= LONG_BEHIND ? `, ${duration(herd.now() - animal.time + behind)} ago` : "";
    return chip(categoryOf(kind, animal[kind]), chance !== null && h("span.note", percent(chance), age));
  });
  const fix =
    animal.time === null
      ? "No position yet"
      : `${duration(herd.now() - animal.time)} ago, within ${distance(animal.radius95_m)}`;
  return h(
    ".summary",
    h(".legend", h("strong", animal.name), doing),
    h("span.note", [fix, animal.group, animal.fate].filter(Boolean).join(" · ")),
  );
}

/**
 * `shown` has the `colouring`, the `chosen` animal, and whether to fit `allZones` in. `paintUnder` draws between the ground and the animals.
 * @param {Context} context @param {{colouring: Colouring, chosen?: Animal, allZones?: boolean}} shown
 * @param {Paint} paintUnder
 */
export function herdMap({ population, herd, ground, signal }, shown, paintUnder) {
  /** @type {Paint} */
  const paint = (pen, view) => {
    paintUnder(pen, view);
    paintHerd(pen, view, herd.animals, (animal) => ({
      category: shown.colouring.of(animal),
      stale: isQuiet(animal, population, herd),
      alerted: herd.alerted.has(animal.name),
      chosen: animal === shown.chosen,
    }));
  };
  const describe = (point, view) => {
    const animal = animalAt(point, view, herd.animals);
    return animal && describeAnimal(animal, population, herd);
  };
  const map = createMap({ ground, label: "Live map", paint, describe, inPage: false });
  let framed = false;

  /** Frames the herd and whoever has an urgent alert. The map's own button brings in the few that are far off. */
  function showAll(more = []) {
    const everyone = herd.animals.filter((animal) => animal.lon !== null);
    const placed = everyone.some(({ fate }) => !fate) ? everyone.filter(({ fate }) => !fate) : everyone;
    const zones = shown.allZones || !placed.length ? herd.zones.flatMap(cornersOf) : [];
    const placeOf = ({ lon, lat }) => [lon, lat];
    const urgent = shown.allZones
      ? []
      : placed.filter(({ name }) => herd.alerted.get(name)?.some((each) => each.urgent));
    const main = withoutStrays(placed, placeOf, STRAY_ANIMALS);
    const trails = withoutStrays(main.flatMap((animal) => [placeOf(animal), ...animal.trail]));
    map.fit([...main.map(placeOf), ...trails, ...urgent.map(placeOf), ...zones, ...more]);
    framed = placed.length > 0 || herd.zones.length > 0;
  }

  /** @param {Place[]} places */
  function showOnly(places) {
    framed ||= places.length > 0;
    map.fit(places, true);
  }

  map.offerAll(() => [
    ...herd.animals.filter(({ lon, fate }) => lon !== null && !fate).map(({ lon, lat }) => [lon, lat]),
    ...herd.zones.flatMap(cornersOf),
  ]);
  herd.follow(() => {
    if (!framed && herd.loaded) showAll();
    map.redraw();
  }, signal);
  return { ...map, showAll, showOnly };
}
