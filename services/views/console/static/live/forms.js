// Forms, dialogs and passing messages. Whatever the service refuses is shown with its cause.

import { h } from "../page/dom.js";
import { capital } from "../page/format.js";
import { button } from "../page/parts.js";

const TOAST_MS = 5000;

/** @param {Error} error */
export const sentence = (error) => `${capital(error.message)}.`;
/**
 * Of a `datetime-local` field, which is in the browser's zone.
 * @param {string} text
 */
export const instant = (text) => (text ? new Date(text).toISOString() : null);

/** @param {string} label @param {Attributes} attributes @param {Child} [hint] */
export function field(label, attributes, hint) {
  return h(
    ".field",
    h("label", h("span", label), h("input", { autocomplete: "off", ...attributes })),
    hint && h("span.note", hint),
  );
}

/**
 * Each option is a value and its label.
 * @param {string} label @param {string} name @param {string[][]} options @param {string} [chosen]
 */
export function menu(label, name, options, chosen) {
  const entries = options.map(([value, text]) => h("option", { value, selected: value === chosen }, text));
  return h(".field", h("label", h("span", label), h("select", { name, "aria-label": label }, entries)));
}

/**
 * `submit` gets the values by name. Text that it gives back is shown as a message.
 * @param {FormOptions} options @param {...Child} fields
 */
export function form({ verb, submit, others, problem }, ...fields) {
  const complaint = h("p.problem", { role: "alert" }, problem);
  const go = h("button.primary", verb);
  const onsubmit = async (event) => {
    event.preventDefault();
    [go.disabled, complaint.textContent] = [true, ""];
    const values = [...new FormData(element)].map(([name, value]) => [
      name,
      typeof value === "string" ? value.trim() : value,
    ]);
    try {
      toast(await submit(Object.fromEntries(values), element));
    } catch (error) {
      complaint.textContent = sentence(error);
    }
    go.disabled = false;
  };
  const element = h("form", { onsubmit }, fields, complaint, h(".tools", go, others));
  return element;
}

/** @param {FormOptions & {title: string}} options @param {...Child} fields */
export function dialog({ title, verb, submit, others }, ...fields) {
  const close = () => element.close();
  const finish = async (values) => {
    const message = await submit(values);
    close();
    return message;
  };
  const content = form({ verb, submit: finish, others: [button("Cancel", close), others] }, fields);
  const element = h("dialog", { "aria-label": title, onclose: () => element.remove() }, h("h2", title), content);
  document.body.appendChild(element).showModal();
}

export function closeDialogs() {
  for (const element of document.querySelectorAll("dialog")) element.close();
}

/**
 * A button that waits for its work, and tells how it went.
 * @param {Child} label @param {() => Promise<string | void>} work @param {string} [style]
 */
export function action(label, work, style) {
  const element = button(
    label,
    async () => {
      element.disabled = true;
      try {
        toast(await work());
      } catch (error) {
        toast(sentence(error), "failed");
      }
      element.disabled = false;
    },
    style,
  );
  return element;
}

/** @param {string | void} message @param {string} tone */
export function toast(message, tone = "done") {
  if (!message) return;
  document.querySelector(".toast")?.remove();
  const element = document.body.appendChild(
    h(`.toast.${tone}`, { role: tone === "done" ? "status" : "alert" }, message),
  );
  setTimeout(() => element.remove(), TOAST_MS + 30 * message.length);
}
