// The fields that put a collar on a named animal, and the requests that name one.

import { field, instant } from "./forms.js";

/** @param {{device?: string, animal?: string}} values */
export function collarFields({ device, animal } = {}) {
  return [
    field(
      "Collar",
      { name: "device", required: true, value: device },
      "Its id, or the name that it has appeared under.",
    ),
    field("Animal's name", { name: "animal", required: true, value: animal }),
    field(
      "Worn from",
      { name: "start", type: "datetime-local" },
      "Leave this empty to give the animal all of the collar's records.",
    ),
  ];
}

/** @param {Context} context @param {string} animal @param {string} to */
export async function rename({ api, herd }, animal, to) {
  await api.send("POST", "animals/rename", { animal, to });
  herd.refresh();
  return `${animal} is now ${to}.`;
}

/**
 * To give all of a collar's records to a new name would leave the rest of their animal behind, so that is a renaming.
 * `wearer` is the animal that has those records, if the caller knows.
 * @param {Context} context @param {{device: string, animal: string, start: string}} values
 * @param {string | null} [wearer]
 */
export async function assignCollar(context, { device, animal, start }, wearer) {
  const { api, herd } = context;
  const worn = await api.get("deployments");
  if (!start && !herd.named.has(animal) && !worn.some((each) => each.animal === animal)) {
    wearer ??= worn.findLast((each) => each.device === device && herd.named.has(each.animal))?.animal;
    if (wearer && wearer !== device)
      throw new Error(`${device} is on ${wearer}: rename that animal, or say from when ${animal} wears it`);
    if (herd.named.has(device) && !worn.some((each) => each.device === device && each.animal !== device))
      return rename(context, device, animal);
  }
  await api.send("POST", "deployments", [{ device, animal, start: instant(start) }], { move: true });
  herd.refresh();
  return `${animal} wears ${device}.`;
}
