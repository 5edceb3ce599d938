// An animal's home range in figures, which is estimated when a person asks for it.

import { fill, h } from "../page/dom.js";
import { capital, counted, number, percent, period } from "../page/format.js";
import { button, card, empty, figures } from "../page/parts.js";

const HECTARES_A_KM2 = 100;

/** @param {() => Promise<HomeRange[]>} estimate */
export function rangePicture(estimate) {
  const holder = h(".stack", { "aria-live": "polite" });
  const ask = button("Estimate", async () => {
    ask.disabled = true;
    try {
      fill(holder, described(await estimate()));
    } catch (error) {
      fill(holder, empty("The range could not be estimated", `${capital(error.message)}.`));
    }
    ask.disabled = false;
  });
  const note = "Where it would spend its time if it went on as in this period. Fences and shores are not considered.";
  return card({ title: "Home range", note, tools: ask }, holder);
}

/** @param {HomeRange[]} ranges */
function described(ranges) {
  const { area_km2: widest, note, start, end, fixes, effective_fixes: effective } = ranges.at(-1).properties;
  if (widest === null) return empty("No home range in this period", `${capital(note)}.`);
  const [factor, unit] = widest < 1 ? [HECTARES_A_KM2, "ha"] : [1, "km²"];
  const area = (km2) => (factor * km2).toLocaleString(undefined, { maximumSignificantDigits: 3 });
  return [
    figures([
      ...ranges.map(
        ({ properties: own }) =>
          /** @type {[string, string, string]} */ ([
            `${percent(own.level)} of its time`,
            `${area(own.area_km2)} ${unit}`,
            `95% interval: ${area(own.low95_km2)} to ${area(own.high95_km2)}`,
          ]),
      ),
      [
        "Times crossed",
        `about ${number(Math.round(effective))}`,
        `${counted(fixes, "fix", "fixes")}, ${period(Date.parse(start), Date.parse(end))}`,
      ],
    ]),
    note && h("p.note", `${capital(note)}.`),
  ];
}
