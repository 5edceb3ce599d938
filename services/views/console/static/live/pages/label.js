// Labelling in the field: say what an animal is doing now, and see how the classifier agrees.

import { agreementChart } from "../../charts/agreement.js";
import { categoryOf, chip, KINDS, mark } from "../../page/categories.js";
import { fill, h } from "../../page/dom.js";
import { capital, counted, moment, number, percent, SECOND } from "../../page/format.js";
import { button, card, empty, figures, table } from "../../page/parts.js";
import { action, sentence } from "../forms.js";
import { dropLabel, queueLabel, waitingLabels } from "../label-queue.js";
import { onChange, poll } from "../polling.js";

const BEHAVIOURS = KINDS.behaviour.categories;
const FIELD_WORDS = { foraging: "grazing" };
const MOST_OFFERED = 24;
const EAGER_MS = 20 * SECOND;
const WAITING = -2;
const DOUBLE_TAP_MS = 1500;

/** @param {Context} context */
export function labelPage(context) {
  const { api, admin, signal } = context;
  const [score, newest] = [h(".stack"), h(".stack")];
  let actedAt = -Infinity;
  const acted = () => {
    actedAt = performance.now();
    hurry();
  };
  const show = onChange((found) => {
    fill(score, scoreCard(found));
    fill(newest, found.newest.length > 0 && newestCard(context, found.newest, acted));
  });
  const load = async () => show(await api.get("pictures/agreement", {}, signal));
  const failed = (error) => score.firstChild || fill(score, empty(sentence(error)));
  const everyMs = () => (performance.now() - actedAt < EAGER_MS ? SECOND / 2 : 5 * SECOND);
  const hurry = poll(load, { everyMs, signal, failed });
  const cannot = card(
    { title: "What is it doing now?" },
    empty("Labelling needs an admin's token", "You can see how the classifier is doing."),
  );
  return h(".page", h(".halves", admin ? recorder(context, acted) : cannot, score), newest);
}

/** @param {Context} context @param {() => unknown} recorded */
function recorder({ population, herd, subject, sendLabels, signal }, recorded) {
  let [chosen, last] = [subject, null];
  const search = h("input", {
    type: "search",
    placeholder: "Find an animal",
    "aria-label": "Find an animal",
    oninput: refresh,
  });
  const [offered, buttons, unsent] = [h(".offered"), h(".behaviours"), h(".stack")];

  const showButtons = onChange((animal) => {
    const record = (behaviour, word) => async () => {
      // The second of two taps may land on the button beside the first.
      if (last?.animal === animal && herd.now() - Date.parse(last.time) < DOUBLE_TAP_MS) return;
      const label = (last = { animal, behaviour, time: new Date(herd.now()).toISOString() });
      queueLabel(population.name, label);
      if (!herd.problem) await sendLabels();
      refresh();
      recorded();
      const waits = waitingLabels(population.name).some((each) => each.time === label.time);
      return waits ? `Kept on this device: ${animal} is ${word}.` : `Recorded: ${animal} is ${word}.`;
    };
    fill(
      buttons,
      BEHAVIOURS.map((category) => {
        const word = FIELD_WORDS[category.name] ?? category.name;
        return Object.assign(action([mark(category), capital(word)], record(category.name, word)), {
          disabled: !animal,
        });
      }),
    );
  });
  const showOffered = onChange(([names, more]) => {
    const offer = (name) => {
      const element = button(name, () => {
        chosen = name;
        refresh();
      });
      element.setAttribute("aria-pressed", String(name === chosen));
      return element;
    };
    fill(
      offered,
      names.map(offer),
      more > 0 && h("span.note", `and ${number(more)} more`),
      !names.length && h("span.note", "No animal to choose."),
    );
  });

  const showUnsent = onChange((labels) => {
    /** @param {Label} label */
    const entry = (label) => {
      const drop = () => {
        dropLabel(population.name, label);
        refresh();
      };
      const what = h("div", h("strong", `${label.animal}: ${label.behaviour}`), h("p.note", moment(label.time)));
      return h("li", what, button("Take back", drop, "link"));
    };
    const note = `${counted(labels.length, "label")} kept on this device, to be sent when the service can be reached.`;
    fill(unsent, labels.length > 0 && [h("p.verdict.wanting", note), h("ul.listing", labels.map(entry))]);
  });

  function refresh() {
    showUnsent(waitingLabels(population.name));
    const wanted = search.value.trim().toLowerCase();
    const names = herd.animals
      .filter(({ name, fate }) => !fate && name.toLowerCase().includes(wanted))
      .map(({ name }) => name);
    const first = names.slice(0, MOST_OFFERED);
    showOffered([chosen && !first.includes(chosen) ? [chosen, ...first] : first, names.length - first.length, chosen]);
    showButtons(chosen);
  }

  herd.follow(refresh, signal);
  return card(
    { title: "What is it doing now?", note: "Choose the animal that you are looking at, then what it does." },
    search,
    offered,
    buttons,
    unsent,
  );
}

/** @param {Agreement} agreement */
function scoreCard({ labels, scored, right, curve, run, confusion, model, least_examples: least }) {
  const learning = model
    ? `Model ${model.version} has learned from ${counted(model.examples, "labelled interval")}, and has ${percent(model.trust)} of the say.`
    : `No model has been learned from labels. That takes ${least} of each of two behaviours, and must beat what is in use.`;
  const title = "The classifier's score";
  if (!scored)
    return card(
      { title },
      empty(
        labels ? "No label is scored yet" : "No labels yet",
        "A label is scored when the animal's next fix arrives.",
      ),
      h("p.note", learning),
    );
  const rows = BEHAVIOURS.map((category, index) => [
    chip(category),
    ...confusion[index].map((count, said) => h(said === index ? "strong" : "span.note", number(count))),
  ]);
  return card(
    { title, note: "How often it had already said what the label says." },
    figures([
      ["Agreement", percent(right / scored), `${number(right)} of ${number(scored)}`],
      [`Last ${Math.min(run, scored)}`, percent(curve.at(-1))],
      ["Labels", number(labels)],
    ]),
    curve.length > 1 && agreementChart(curve),
    table(["Label", ...BEHAVIOURS.map(({ name }) => `Said ${name}`)], rows),
    h("p.note", learning),
  );
}

/** @param {Context} context @param {Agreement["newest"]} labels @param {() => unknown} changed */
function newestCard({ api, admin, link }, labels, changed) {
  const entry = ({ animal, time, behaviour, guess }) => {
    const takeBack = async () => {
      await api.send("DELETE", "labels", undefined, { animal, time });
      changed();
      return "The label is taken back.";
    };
    const said =
      guess === WAITING
        ? "waiting for a fix"
        : guess < 0
          ? "in a gap"
          : guess === behaviour
            ? "✓ agreed"
            : `✗ it said ${BEHAVIOURS[guess].name}`;
    const what = h(
      "div",
      h("a", { href: link("animal", { animal }) }, animal),
      chip(categoryOf("behaviour", behaviour)),
    );
    return h("li", what, h("span.note", `${moment(time)} · ${said}`), admin && action("Take back", takeBack, "link"));
  };
  return card({ title: "Newest labels" }, h("ul.labels", labels.map(entry)));
}
