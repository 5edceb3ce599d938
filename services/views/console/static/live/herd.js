// The browser's copy of one population as it is now: its animals, alerts, mutes and zones.

import { byName } from "../page/format.js";
import { Refusal } from "./api.js";
import { poll } from "./polling.js";

const EVERY_MS = 1000;
const LONGEST_REST_MS = 4000;
const EVERYTHING_MS = 60_000;
const PATIENCE_MS = 15_000;
const TRAIL_POINTS = 24;

export class Herd extends EventTarget {
  /** @type {Animal[]} */
  animals = [];
  /** @type {Map<string, Animal>} */
  named = new Map();
  /** @type {Alert[]} */
  alerts = [];
  /** @type {Alert[]} */
  ended = [];
  /** @type {Map<string, Alert[]>} */
  alerted = new Map();
  /** @type {Mute[]} */
  mutes = [];
  /** @type {Zone[]} */
  zones = [];
  loaded = false;
  problem = null;
  /** When the service last answered. */
  heardAt = 0;
  /** @type {Partial<Snapshot>} */
  #last = {};
  #wholeAt = -Infinity;
  #clockAhead = 0;
  #trailLength = 0;
  #hurry;

  /** @param {Api} api @param {AbortSignal} signal */
  constructor(api, signal) {
    super();
    const failed = (error) => this.#tell(error);
    addEventListener("offline", () => failed(new Refusal("this device has no connection", 0)), { signal });
    addEventListener("online", () => this.#hurry(), { signal });
    this.#hurry = poll(() => this.#fetch(api, signal), {
      everyMs: EVERY_MS,
      longestMs: LONGEST_REST_MS,
      signal,
      failed,
    });
  }

  /** By the service's clock, since a phone's may be wrong. */
  now() {
    return Date.now() + this.#clockAhead;
  }

  /** @param {Alert} alert */
  isMuted({ animal, kind }) {
    return this.mutes.some((mute) => [null, animal].includes(mute.animal) && [null, kind].includes(mute.kind));
  }

  groups() {
    return [...new Set(this.animals.map((animal) => animal.group).filter(Boolean))].sort(byName);
  }

  /** Calls `listener` now if there is anything to show, and after each answer. */
  follow(listener, signal) {
    this.addEventListener("change", listener, { signal });
    if (this.loaded) listener();
  }

  /** For after a change that the user has made. */
  refresh() {
    this.#wholeAt = -Infinity;
    this.#hurry();
  }

  /** @param {Api} api @param {AbortSignal} signal */
  async #fetch(api, signal) {
    /** @type {Api["get"]} */
    const get = (path, query) => api.get(path, query, signal, PATIENCE_MS);
    // Only estimates come as changes. The whole has groups and signs of life, and says if an emptied animal is gone.
    const whole = performance.now() - this.#wholeAt > EVERYTHING_MS;
    if (whole) this.#wholeAt = performance.now();
    const answer = await get("pictures/now", { after: whole ? 0 : this.#last.turn });
    this.#clockAhead = answer.now - Date.now();
    this.#merge(answer.animals);
    if (!this.loaded) this.#addTrails(await get("pictures/trails"));
    const rearranged = answer.generation !== this.#last.generation;
    if (rearranged) this.zones = (await get("zones")).features;
    this.zones = this.zones.filter(({ properties: { end } }) => !end || Date.parse(end) > answer.now);
    const emptied = answer.animals.heard.includes(null);
    if ((rearranged || emptied) && !whole) this.#wholeAt = -Infinity;
    if (whole || answer.news !== this.#last.news) {
      ({ open: this.alerts, ended: this.ended, mutes: this.mutes } = await get("pictures/alerts"));
      this.alerted = new Map();
      for (const alert of this.alerts)
        this.alerted.set(alert.animal, [...(this.alerted.get(alert.animal) ?? []), alert]);
    }
    [this.#last, this.loaded, this.heardAt] = [answer, true, answer.now];
    this.#tell(null);
  }

  /** @param {Snapshot["animals"]} columns */
  #merge(columns) {
    const known = this.named;
    if (columns.group) this.named = new Map();
    const fields = Object.entries(columns);
    columns.name.forEach((name, index) => {
      const animal = known.get(name) ?? /** @type {Animal} */ ({ trail: [], group: null, fate: null });
      for (const [field, values] of fields) animal[field] = values[index];
      this.#extendTrail(animal);
      this.named.set(name, animal);
    });
    if (this.named !== known || this.named.size !== this.animals.length) {
      this.animals = [...this.named.values()].sort((one, other) => byName(one.name, other.name));
    }
  }

  /** @param {Answers["pictures/trails"]} answer */
  #addTrails({ length, trails }) {
    this.#trailLength = length;
    for (const [name, trail] of trails) if (this.named.has(name)) this.named.get(name).trail = trail;
  }

  /** @param {Animal} animal */
  #extendTrail(animal) {
    const { lon, lat, time, trail } = animal;
    if (lon === null || time - trail.at(-1)?.[2] <= this.#trailLength / TRAIL_POINTS) return;
    animal.trail = [...trail.filter(([, , then]) => time - then < this.#trailLength), [lon, lat, time]];
  }

  #tell(problem) {
    this.problem = problem;
    if (problem) this.#wholeAt = -Infinity;
    this.dispatchEvent(new Event("change"));
  }
}
