// Labels wait on this device until the service has them, so that one made with no signal is not lost.

import { Refusal } from "./api.js";
import { sentence, toast } from "./forms.js";

const PATIENCE_MS = 5000;

const keyOf = (population) => `ethostream labels ${population}`;

/** @param {string} population @returns {Label[]} */
export const waitingLabels = (population) => JSON.parse(localStorage.getItem(keyOf(population)) ?? "[]");

/** @param {string} population @param {Label[]} labels */
function keep(population, labels) {
  if (labels.length) localStorage.setItem(keyOf(population), JSON.stringify(labels));
  else localStorage.removeItem(keyOf(population));
}

/** @param {string} population @param {Label} label */
export const queueLabel = (population, label) => keep(population, [...waitingLabels(population), label]);

/** @param {string} population @param {Label} label */
export function dropLabel(population, { animal, time }) {
  keep(
    population,
    waitingLabels(population).filter((each) => each.animal !== animal || each.time !== time),
  );
}

/**
 * Gives a function that sends what waits, and never twice at once. A label that arrives twice counts once.
 * @param {Api} api @param {string} population
 */
export function labelSender(api, population) {
  let /** @type {Promise<void> | null} */ sending = null;

  async function sendAll() {
    for (let label = waitingLabels(population)[0]; label; label = waitingLabels(population)[0]) {
      try {
        await api.send("POST", "labels", label, {}, PATIENCE_MS);
      } catch (error) {
        if (!(error instanceof Refusal && error.status === 422)) return;
        toast(`The label of ${label.animal} was refused. ${sentence(error)}`, "failed");
      }
      dropLabel(population, label);
    }
  }

  return () => (sending ??= sendAll().finally(() => (sending = null)));
}
