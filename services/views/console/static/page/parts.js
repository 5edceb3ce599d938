// The pieces that every page is laid out with.

import { h } from "./dom.js";

/** @param {{title: string, note?: Child, tools?: Child}} heading @param {...Child} content */
export function card({ title, note, tools }, ...content) {
  const heading = h("header", h("div", h("h2", title), note && h("p.note", note)), tools);
  return h("section.card", { "aria-label": title }, heading, content);
}

/** @param {string} title @param {...Child} advice */
export function empty(title, ...advice) {
  return h(".empty", h("strong", title), h("p", advice));
}

/** @param {([label: Child, value: Child, note?: Child] | false)[]} entries */
export function figures(entries) {
  const figure = ([label, value, note = null]) =>
    h(".figure", h("dt", label), h("dd", value), note && h("dd.note", note));
  return h(
    "dl.figures",
    entries.map((entry) => entry && figure(entry)),
  );
}

/** @param {Child} label @param {(() => unknown) | null} onclick @param {string} style */
export function button(label, onclick, style = "plain") {
  return h(`button.${style}`, { type: "button", onclick }, label);
}

/**
 * One of a few `[value, label]` options. With fewer than two there is nothing to choose, and nothing is shown.
 * @template Value
 * @param {string} name @param {[Value, string][]} options @param {Value} chosen @param {(value: Value) => void} choose
 */
export function choice(name, options, chosen, choose) {
  const buttons = options.map(([value, label]) => {
    const own = button(
      label,
      () => {
        for (const each of buttons) each.setAttribute("aria-pressed", String(each === own));
        choose(value);
      },
      "option",
    );
    own.setAttribute("aria-pressed", String(value === chosen));
    return own;
  });
  return options.length > 1 && h(".choice", { role: "group", "aria-label": name }, buttons);
}

/** @param {string[]} headings @param {Child[][]} rows */
export function table(headings, rows) {
  const body = rows.map((cells) =>
    h(
      "tr",
      cells.map((cell) => h("td", cell)),
    ),
  );
  return h(
    ".scrolls",
    h(
      "table",
      h(
        "thead",
        h(
          "tr",
          headings.map((heading) => h("th", heading)),
        ),
      ),
      h("tbody", body),
    ),
  );
}
