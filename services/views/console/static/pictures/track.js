// An animal's track on a map, with a slider through time and the timeline under it.

import { timeline } from "../charts/timeline.js";
import { createMap } from "../map/map.js";
import { paintRanges } from "../map/ranges.js";
import { paintTrack, placesOf } from "../map/track.js";
import { cornersOf, paintZones } from "../map/zones.js";
import { categoryOf, chip, KINDS } from "../page/categories.js";
import { fill, h } from "../page/dom.js";
import { counted, distance, duration, moment, number, period } from "../page/format.js";
import { button, card, choice, table } from "../page/parts.js";

const [PLAY_MS, FRAME_MS] = [20_000, 40];

/**
 * `update(story, zones)` keeps the view and the slider's time; a slider that is at the end stays there.
 * @param {Ground} ground @param {Abilities} abilities
 */
export function trackPicture(ground, abilities) {
  const shown = { index: 0, kind: abilities.kinds[0], gap: 0, raw: true };
  let /** @type {Timeline | null} */ story = null;
  let [zones, ranges, lanes, player] = [[], [], null, 0];
  /** @type {Paint} */
  const paint = (pen, view) => {
    paintZones(pen, view, zones);
    paintRanges(pen, view, ranges);
    if (story?.track.time.length) paintTrack(pen, view, story.track, shown);
  };
  const map = createMap({ ground, label: "Map of the track", paint });
  const slider = h("input", { type: "range", "aria-label": "Time", step: "any", oninput: () => seek(+slider.value) });
  const [readout, summary, holder, haulouts] = [h(".readout"), h("span"), h("div"), h("div")];
  const [hauloutCount, ashore] = [h("summary"), h("p.note")];
  const hauloutBox = h("details", hauloutCount, haulouts);
  const play = button("Play", () => (player ? stop() : start()));
  const raw = h("input", { type: "checkbox", checked: true, onchange: () => change({ raw: raw.checked }) });
  const kinds = choice(
    "Colour by",
    abilities.kinds.map((kind) => [kind, KINDS[kind].title]),
    shown.kind,
    (kind) => change({ kind }),
  );

  function change(changes) {
    Object.assign(shown, changes);
    const { track } = story;
    if (!track.time.length) return;
    const chips = abilities.kinds.map((kind) => chip(categoryOf(kind, track[kind][shown.index])));
    fill(
      readout,
      h("strong", moment(track.time[shown.index])),
      chips,
      h("span.note", `within ${distance(track.radius95_m[shown.index])}`),
    );
    slider.ariaValueText = moment(track.time[shown.index]);
    map.redraw();
  }

  function seek(time) {
    slider.value = time;
    lanes.point(+slider.value);
    const { start: starts, end: ends } = story.haulouts;
    const at = starts.findIndex((each, index) => each <= time && time <= ends[index]);
    ashore.textContent = at < 0 ? "" : `Hauled out from ${moment(starts[at])} to ${moment(ends[at])}`;
    change({
      index: Math.max(
        story.track.time.findLastIndex((each) => each <= time),
        0,
      ),
    });
  }

  function start() {
    if (+slider.value >= story.until) seek(story.since);
    play.textContent = "Pause";
    player = setInterval(() => {
      seek(+slider.value + ((story.until - story.since) * FRAME_MS) / PLAY_MS);
      if (+slider.value >= story.until || !slider.isConnected) stop();
    }, FRAME_MS);
  }

  function stop() {
    clearInterval(player);
    [player, play.textContent] = [0, "Play"];
  }

  /** @param {Timeline} newStory @param {Zone[]} newZones */
  function update(newStory, newZones) {
    const time = story && +slider.value < story.until ? +slider.value : newStory.until;
    const { track, fixes, outliers, since, until } = newStory;
    // An animal with a motion sensor may have a timeline and no position.
    const placed = track.time.length > 0;
    map.element.hidden = play.hidden = tools.hidden = !placed;
    if (placed && !story?.track.time.length) map.fitMost(placesOf(track));
    [story, zones, lanes] = [newStory, newZones, timeline(newStory, seek)];
    const steps = track.time
      .slice(1)
      .map((each, index) => each - track.time[index])
      .sort((one, other) => one - other);
    shown.gap = Math.max(abilities.quiet_after, 4 * (steps[steps.length >> 1] ?? 0));
    Object.assign(slider, { min: since, max: until });
    const thinned = track.time.length < fixes ? `, thinned to ${number(track.time.length)}` : "";
    summary.textContent = `${period(since, until)} · ${counted(fixes, "fix", "fixes")}${thinned} · ${counted(outliers, "outlier")} (×)`;
    fill(holder, lanes.element);
    listHaulouts(story.haulouts);
    seek(time);
  }

  /** @param {Timeline["haulouts"]} spans */
  function listHaulouts({ start: starts, end: ends }) {
    const row = (since, index) => [
      button(moment(since), () => seek(since), "link"),
      moment(ends[index]),
      duration(ends[index] - since),
    ];
    hauloutBox.hidden = ashore.hidden = !starts.length;
    hauloutCount.textContent = `The times of ${counted(starts.length, "haulout")}`;
    fill(haulouts, table(["From", "Until", "Length"], starts.map(row).reverse()));
  }

  /** @param {HomeRange[]} found */
  function showRanges(found) {
    ranges = found.filter((range) => range.geometry);
    if (ranges.length) map.fit([...placesOf(story.track), ...ranges.flatMap(cornersOf)]);
    map.redraw();
  }

  const tools = h(".tools", h("label.tick", raw, "Raw fixes"), kinds);
  const element = card(
    { title: "Track", note: summary, tools },
    map.element,
    h(".player", play, readout),
    slider,
    holder,
    ashore,
    hauloutBox,
  );
  element.classList.add("track");
  return { element, update, showRanges };
}
