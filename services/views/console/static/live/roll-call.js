// The card of the daily questions: who has been heard, whose battery is low, and who has not been to water.

import { fill, h } from "../page/dom.js";
import { counted, duration, MINUTE, number } from "../page/format.js";
import { card, empty } from "../page/parts.js";
import { sentence } from "./forms.js";
import { onChange, poll } from "./polling.js";

const MOST_NAMED = 100;

/** @param {Context} context */
export function rollCallCard({ api, link, signal }) {
  const body = h(".stack.roll-call");

  /** @param {string} title @param {[animal: string, remark: string | null][]} animals */
  function names(title, animals) {
    const entry = ([animal, remark]) =>
      h("a.plain", { href: link("animal", { animal }) }, animal, remark && h("span.note", ` ${remark}`));
    const more = animals.length > MOST_NAMED && h("span.note", `and ${number(animals.length - MOST_NAMED)} more`);
    const heading = h("h3", `${title}: ${number(animals.length)}`);
    return animals.length > 0 && h("div", heading, h(".tools", animals.slice(0, MOST_NAMED).map(entry), more));
  }

  const show = onChange((/** @type {ReturnType<typeof inWords>} */ { verdict, well, unheard, low, dry, water }) =>
    fill(
      body,
      h(`p.verdict.${well ? "good" : "wanting"}`, verdict),
      names("Not heard", unheard),
      names("Low battery", low),
      names("Not seen at water for a day", dry),
      water && h("p.note", water),
    ),
  );
  const failed = (error) => show.reset() || fill(body, empty(sentence(error)));
  poll(async () => show(inWords(await api.get("roll-call", {}, signal))), { everyMs: MINUTE, signal, failed });
  return card({ title: "Roll call" }, body);
}

/** @param {RollCall} call */
function inWords({ time, since, dormant, heard, unheard, away, low_battery: low, watered, unwatered }) {
  const ago = (then) => duration(Date.parse(time) - Date.parse(then));
  const expected = heard + unheard.length;
  const absent = away ? ` ${number(away)} more in transit or in store.` : "";
  /** @type {(missed: Missed[], otherwise: string) => [string, string][]} */
  const listed = (missed, otherwise) => missed.map(({ animal, last }) => [animal, last ? ago(last) : otherwise]);
  return {
    verdict: dormant
      ? "No animal has been heard in the last 30 days."
      : `${number(heard)} of ${number(expected)} heard in the last ${ago(since)}.${absent}`,
    well: expected > 0 && !unheard.length && !low.length && !unwatered?.length,
    unheard: listed(dormant ? [] : unheard, "never"),
    low: low.map(({ animal, level }) => /** @type {[string, string]} */ ([animal, level])),
    dry: listed(unwatered ?? [], "not in 3 d"),
    water: unwatered && `${counted(watered, "animal")} seen at water in the last 24 hours.`,
  };
}
