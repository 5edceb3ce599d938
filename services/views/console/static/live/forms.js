// Forms, dialogs and passing messages. Whatever the service refuses is shown with its cause.

import { h } from "../page/dom.js";
import { capital } from "../page/format.js";
import { button } from "../page/parts.js";

const [TOAST_MS, OFFER_MS, DOUBLE_TAP_MS] = [5000, 15_000, 800];

/** @param {Error} error */
export const sentence = (error) => `${capital(error.message)}.`;
/**
 * Of a `datetime-local` field, which is in the browser's zone.
 * @param {string} text
 */
export const instant = (text) => (text ? new Date(text).toISOString() : null);

/**
 * For a `datetime-local` field.
 * @param {string | null} time
 */
export function inField(time) {
  if (!time) return "";
  const moment = new Date(time);
  return new Date(+moment - 60_000 * moment.getTimezoneOffset()).toISOString().slice(0, 16);
}

/** @param {Child} label @param {Attributes} attributes */
export const tick = (label, attributes) => h("label.tick", h("input", { type: "checkbox", ...attributes }), label);

/** Text to paste elsewhere. @param {string} label @param {string} value */
export function copyField(label, value) {
  const text = h("textarea", { readonly: true, rows: Math.ceil(value.length / 30), "aria-label": label }, value);
  const copy = async () => {
    text.select();
    // A page on plain HTTP has no clipboard, and leaves the text selected.
    if (!navigator.clipboard) return "It is selected: copy it now.";
    await navigator.clipboard.writeText(value);
    return "Copied.";
  };
  return h(".field.copy", h("label", h("span", label), text), action("Copy", copy));
}

/** @param {HTMLFormElement} element @returns {Record<string, any>} */
export function valuesOf(element) {
  const entries = [...new FormData(element)];
  return Object.fromEntries(entries.map(([name, value]) => [name, typeof value === "string" ? value.trim() : value]));
}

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
export function form({ verb, submit, others, problem, style = "primary" }, ...fields) {
  const complaint = h("p.problem", { role: "alert" }, problem);
  const go = h(`button.${style}`, verb);
  const onsubmit = async (event) => {
    event.preventDefault();
    [go.disabled, go.ariaBusy, complaint.textContent] = [true, "true", ""];
    try {
      toast(await submit(valuesOf(element), element));
    } catch (error) {
      complaint.textContent = sentence(error);
    }
    [go.disabled, go.ariaBusy] = [false, null];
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
 * A button that waits for its work, and tells how it went. A double tap does the work once.
 * @param {Child} label @param {() => Promise<string | void>} work @param {string} [style]
 */
export function action(label, work, style) {
  const element = button(
    label,
    async () => {
      [element.disabled, element.ariaBusy] = [true, "true"];
      const secondTap = new Promise((resolve) => setTimeout(resolve, DOUBLE_TAP_MS));
      try {
        toast(await work());
      } catch (error) {
        toast(sentence(error), "failed");
      }
      element.ariaBusy = null;
      await secondTap;
      element.disabled = false;
    },
    style,
  );
  return element;
}

/** @param {string | void} message @param {string} tone @param {Child} [offer] */
export function toast(message, tone = "done", offer) {
  if (!message) return;
  document.querySelector(".toast")?.remove();
  const element = h(`.toast.${tone}`, { role: tone === "done" ? "status" : "alert" }, message, offer);
  // An open dialog would lie over it.
  ([...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body).append(element);
  setTimeout(() => element.remove(), offer ? OFFER_MS : TOAST_MS + 30 * message.length);
}
