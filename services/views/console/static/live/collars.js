// Changes to who wears which collar. Each says what it does to the stored fixes before it is made.

import { h } from "../page/dom.js";
import { button } from "../page/parts.js";
import { action, closeDialogs, dialog, field, inField, instant, menu } from "./forms.js";

/** @typedef {{method: "POST" | "PUT" | "DELETE", body?: object, query?: object}} Change */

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
    menu("Before that", "before", [
      ["", "It was on the animal that has its fixes"],
      ["bench", "It was on no animal"],
    ]),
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
 * `done` is called once the change is made.
 * @param {Context} context @param {{device: string, animal: string, start: string, before?: string}} values
 * @param {() => unknown} [done]
 */
export async function assignCollar(context, { device, animal, start, before }, done = () => {}) {
  const { api, herd } = context;
  const worn = await api.get("deployments", { unstated: true });
  if (!start && !herd.named.has(animal) && !worn.some((each) => each.animal === animal)) {
    const wearer = worn.findLast((each) => each.device === device && herd.named.has(each.animal))?.animal;
    if (wearer && wearer !== device)
      throw new Error(`${device} is on ${wearer}: rename that animal, or say from when ${animal} wears it`);
    if (herd.named.has(device) && !worn.some((each) => each.device === device && each.animal !== device)) {
      const message = await rename(context, device, animal);
      done();
      return message;
    }
  }
  /** @type {Change} */
  const change = { method: "POST", body: [{ device, animal, start: instant(start) }], query: { move: !before } };
  await confirm(context, `Put ${device} on ${animal}?`, change, `${animal} wears ${device}.`, done);
}

/** @param {Context} context @param {Deployment} deployment @param {() => unknown} done */
export function editDeployment(context, { device, animal, start, end, stated }, done) {
  /** A time that is left as it was keeps what the field cannot show of it. */
  const timeOf = (text, old) => (text === inField(old) ? old : instant(text));
  const submit = (values) => {
    const body = { device, animal: values.animal, start: timeOf(values.start, start), end: timeOf(values.end, end) };
    return confirm(
      context,
      `Change ${device}?`,
      { method: "PUT", body, query: { device, start, animal } },
      "Saved.",
      done,
    );
  };
  const remove = async () => {
    const query = { device, start, undated: !start, move: true };
    await confirm(context, `Remove ${device} from ${animal}?`, { method: "DELETE", query }, "Removed.", done);
  };
  dialog(
    { title: `${device} on ${animal}`, verb: "Save", submit, others: stated && action("Remove…", remove, "danger") },
    field("Animal's name", { name: "animal", required: true, value: animal }),
    field(
      "Worn from",
      { name: "start", type: "datetime-local", value: inField(start) },
      "If it came from another animal, that one has it until then.",
    ),
    field("Worn until", { name: "end", type: "datetime-local", value: inField(end) }, "Empty while it is worn."),
  );
}

/** @param {Context} context @param {Deployment} deployment @param {() => unknown} done */
export function editButton(context, deployment, done) {
  const element = button("Edit", () => editDeployment(context, deployment, done), "link");
  element.ariaLabel = `Edit ${deployment.device} on ${deployment.animal}`;
  return element;
}

/**
 * @param {Context} context @param {string} title @param {Change} change @param {string} message
 * @param {() => unknown} done
 */
async function confirm({ api, herd }, title, { method, body, query }, message, done) {
  const { effects, warnings } = await api.send(method, "deployments", body, { ...query, preview: true });
  const submit = async () => {
    await api.send(method, "deployments", body, { ...query, merge: true });
    closeDialogs();
    herd.refresh();
    done();
    return message;
  };
  dialog(
    { title, verb: warnings.length ? "Do it anyway" : "Confirm", submit },
    warnings.map((text) => h("p.problem", text)),
    effects.map((text) => h("p", text)),
  );
}
