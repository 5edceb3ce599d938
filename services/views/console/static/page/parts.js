// The pieces that every page is laid out with.

import { h } from "./dom.js";

export function card({ title, note, tools }, ...content) {
  const heading = h("header", h("div", h("h2", title), note && h("p.note", note)), tools);
  return h("section.card", { "aria-label": title }, heading, content);
}

export function empty(title, ...advice) {
  return h(".empty", h("strong", title), h("p", advice));
}

export function figures(entries) {
  const figure = ([label, value, note]) => h(".figure", h("dt", label), h("dd", value), note && h("dd.note", note));
  return h("dl.figures", entries.filter(Boolean).map(figure));
}

export function button(label, onclick, style = "plain") {
  return h(`button.${style}`, { type: "button", onclick }, label);
}

/** One of a few `[value, label]` options. With fewer than two there is nothing to choose, and nothing is shown. */
export function choice(name, options, chosen, choose) {
  const buttons = options.map(([value, label]) => {
    const own = button(
      label,
      () => {
        for (const each of buttons) each.setAttribute("aria-pressed", each === own);
        choose(value);
      },
      "option",
    );
    own.setAttribute("aria-pressed", value === chosen);
    return own;
  });
  return options.length > 1 && h(".choice", { role: "group", "aria-label": name }, buttons);
}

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
