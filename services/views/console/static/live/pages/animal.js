// An animal: its track, timeline and home range, its budgets against the population's, and its alerts.

import { fill, h } from "../../page/dom.js";
import { date, duration, MINUTE, moment, SECOND, timeZone } from "../../page/format.js";
import { button, card, empty } from "../../page/parts.js";
import { animalBudget } from "../../pictures/budgets.js";
import { rangePicture } from "../../pictures/ranges.js";
import { trackPicture } from "../../pictures/track.js";
import { liveAlerts } from "../alerts.js";
import { assignCollar, collarFields, rename } from "../collars.js";
import { dialog, field, instant, menu, sentence } from "../forms.js";
import { periodIn, periodPicker, periodQuery, usualDays } from "../periods.js";
import { onChange, poll } from "../polling.js";

const POPULATION_MS = 2 * MINUTE;

/** @param {Context} context */
export function animalPage(context) {
  const { api, population, herd, ground, link, subject, query, admin, signal } = context;
  const [facts, actions, open, past, tracks, budgets] = [
    h("p.note"),
    h(".tools"),
    h(".stack"),
    h(".stack"),
    h(".stack"),
    h(".stack"),
  ];
  let [asked, story, track, others, turns] = [periodIn(query, usualDays(population)), null, null, null, 0];
  const periods = periodPicker(asked, (period) => {
    [asked, track, others, turns] = [period, null, null, turns + 1];
    history.pushState(null, "", link("animal", { animal: subject, ...period }));
    hurry();
  });

  const showOpen = onChange(([alerts]) => fill(open, alerts.length > 0 && liveAlerts(context, alerts)));
  const showPast = onChange((alerts) =>
    fill(past, alerts.length > 0 && card({ title: "Past alerts" }, liveAlerts(context, alerts))),
  );
  const showActions = onChange((animal) => {
    const label =
      population.kinds.includes("behaviour") && h("a.plain", { href: link("label", { animal: subject }) }, "Label");
    fill(
      actions,
      admin && [
        label,
        button("Rename", () => editName(context)),
        button("Collar", () => editCollar(context, animal)),
        button("Edit", () => edit(context, animal, hurry)),
      ],
    );
  });
  const showStory = onChange(([, told, zones, extent]) => {
    if (!told) {
      track = null;
      const advice = extent ? `Its fixes are from ${date(extent.first)} to ${date(extent.newest)}.` : "Wait for a fix.";
      return fill(tracks, card({ title: "Track" }, empty("No positions in this period", advice)));
    }
    if (!track) fill(tracks, (track = trackPicture(ground, population)).element, rangePicture(estimateRange));
    track.update(told, zones);
  });
  const showBudgets = onChange(([own, periods, kinds]) => {
    fill(budgets, own && population.kinds.map((kind) => animalBudget(kind, own[kind], periods[kind], kinds?.[kind])));
  });

  async function estimateRange() {
    const [since, until] = [story.since, story.until + 1].map((time) => new Date(time).toISOString());
    const shown = track;
    const { features } = await api.get("ranges", { animal: subject, since, until }, signal);
    shown?.showRanges(features);
    return features;
  }

  async function load() {
    const wanted = asked;
    const window = periodQuery(wanted);
    const animal = await api.get("pictures/animal", { animal: subject, ...window }, signal);
    if (wanted !== asked) return;
    story = animal.story;
    periods.show(animal.extent);
    facts.textContent = describe(animal, herd.now());
    showActions({ group: animal.group, fate: animal.fate, attributes: animal.attributes, devices: animal.devices });
    showPast(animal.alerts.filter((alert) => alert.closed));
    showStory([turns, story, herd.zones, animal.extent]);
    if (story && !(performance.now() - others?.at < POPULATION_MS)) {
      const same = {
        last: `${Math.ceil((story.until - story.since) / SECOND)} s`,
        until: new Date(story.until).toISOString(),
      };
      const { kinds } = await api.get("pictures/population", { ...window, ...same }, signal);
      if (wanted !== asked) return;
      others = { kinds, at: performance.now() };
    }
    showBudgets([story?.budget, story?.periods, others?.kinds]);
  }

  const failed = (error) =>
    track ||
    fill(
      tracks,
      empty(sentence(error), error.status === 404 && "If it has just been named, it will be here in a moment."),
    );
  const hurry = poll(load, { everyMs: 5 * SECOND, signal, failed });
  herd.follow(() => showOpen([herd.alerted.get(subject) ?? [], herd.mutes]), signal);
  return h(
    ".page",
    h("header.title", h("div", h("h1", subject), facts), actions),
    open,
    periods.element,
    tracks,
    budgets,
    past,
    h("p.note", `Times are in ${timeZone}.`),
  );
}

/** @param {AnimalDetails} details @param {number} now */
function describe({ animal, group, fate, attributes, devices, last_heard: heard }, now) {
  return [
    heard ? `Heard ${duration(now - Date.parse(heard))} ago` : "Never heard",
    group && `group ${group}`,
    ...devices.filter((device) => device !== animal).map((device) => `collar ${device}`),
    fate && `${Date.parse(fate.time) > now ? "to be " : ""}${fate.fate} ${moment(fate.time)}`,
    ...Object.entries(attributes).map(([name, value]) => `${name}: ${value}`),
  ]
    .filter(Boolean)
    .join(" · ");
}

/** @param {Context} context */
function editName(context) {
  const submit = async ({ name }) => {
    const message = await rename(context, context.subject, name);
    location.hash = context.link("animal", { animal: name });
    return message;
  };
  dialog(
    { title: `Rename ${context.subject}`, verb: "Save", submit },
    field(
      "Name",
      { name: "name", required: true, value: context.subject },
      "It keeps all that it has. Records that still come under the old name go to it.",
    ),
  );
}

/** @param {Context} context @param {AnimalDetails} details */
function editCollar(context, { devices }) {
  const submit = (values) =>
    assignCollar(context, values, () => {
      location.hash = context.link("animal", { animal: values.animal });
    });
  dialog(
    { title: "Assign a collar", verb: "Save", submit },
    collarFields({ device: devices[0], animal: context.subject }),
  );
}

/** @param {Context} context @param {AnimalDetails} details @param {() => unknown} saved */
function edit(context, { group, attributes, fate }, saved) {
  const { api, herd, subject } = context;
  const submit = async (values) => {
    const change = { animal: subject, attributes: { note: values.note } };
    if (values.group !== (group ?? "")) {
      Object.assign(change, { group: values.group || null, corrects_group: values.since === "correction" });
    }
    if (values.fate !== (fate?.fate ?? "") || values.time) {
      change.fate = values.fate
        ? { fate: values.fate, time: instant(values.time) ?? fate?.time ?? new Date(herd.now()).toISOString() }
        : null;
    }
    await api.send("PATCH", "animals", [change]);
    herd.refresh();
    saved();
    return "Saved.";
  };
  dialog(
    { title: `Edit ${subject}`, verb: "Save", submit, others: button("Delete…", () => remove(context), "danger") },
    field("Group", { name: "group", value: group, list: "groups" }),
    h(
      "datalist",
      { id: "groups" },
      herd.groups().map((value) => h("option", { value })),
    ),
    group &&
      menu("Another group is", "since", [
        ["", "A move, from now"],
        ["correction", `A correction: it was never in ${group}`],
      ]),
    field("Note", { name: "note", value: attributes.note, maxlength: 1000 }),
    field(
      "Fate",
      { name: "fate", value: fate?.fate },
      "Such as sold, died or tag lost. It ends the analysis and closes the alerts.",
    ),
    field(
      "Time of the fate",
      { name: "time", type: "datetime-local" },
      fate ? `By default ${moment(fate.time)}.` : "By default now.",
    ),
  );
}

/** @param {Context} context */
function remove({ api, herd, link, subject }) {
  const submit = async () => {
    await api.send("DELETE", "animals", undefined, { animal: subject });
    herd.refresh();
    location.hash = link("now");
    return `${subject} is deleted.`;
  };
  dialog(
    { title: `Delete ${subject}?`, verb: "Delete", submit },
    h("p", "All its records and results go, for good. To keep them, give it a fate."),
  );
}
