// The stretch of time that a page shows. It ends at the newest record unless the address says otherwise.

import { h } from "../page/dom.js";
import { DAY } from "../page/format.js";
import { button, choice } from "../page/parts.js";
import { field, inField } from "./forms.js";

/** @type {[number, string][]} */
const LENGTHS = [
  [1, "Day"],
  [3, "3 days"],
  [7, "Week"],
  [30, "Month"],
  [365, "Year"],
  [0, "All"],
];

/** @param {Abilities} abilities */
export const usualDays = ({ kinds }) => (kinds.includes("behaviour") ? 7 : 365);
/** No days at all stand for all time. @param {number} chosen @param {(days: number) => void} choose */
export const lengthChoice = (chosen, choose) => choice("Period", LENGTHS, chosen, choose);

/** @param {Date | number} time */
const dateOf = (time) => inField(new Date(time).toISOString()).slice(0, 10);

/** The start of a day in the browser's zone. @param {string} date @param {number} later */
function midnight(date, later = 0) {
  const start = new Date(`${date}T00:00`);
  return start.setDate(start.getDate() + later);
}

/** @param {string} from @param {string} to */
const daysIn = (from, to) => Math.round((midnight(to, 1) - midnight(from)) / DAY);

/** The query that asks the service for a period. @param {Period} period */
export function periodQuery({ days, from, to }) {
  const ahead_minutes = -new Date(to ? midnight(to) : Date.now()).getTimezoneOffset();
  if (!to) return { last: days ? `${days} d` : null, ahead_minutes };
  const [since, until] = [midnight(from), midnight(to, 1)];
  return { last: `${(until - since) / 1000} s`, until: new Date(until).toISOString(), ahead_minutes };
}

/** @param {URLSearchParams} query @param {number} usual @returns {Period} */
export function periodIn(query, usual) {
  const [from, to, days] = ["from", "to", "days"].map((name) => query.get(name));
  if (daysIn(from, to) > 0) return { from, to };
  return { days: /^\d{1,4}$/.test(days) ? +days : usual };
}

/**
 * Lengths, dates, and steps both ways. `show` tells it what the service has, which it needs to step.
 * @param {Period} period @param {(period: Period) => void} choose
 */
export function periodPicker(period, choose) {
  let /** @type {Extent | null} */ extent = null;
  const [from, to] = ["From", "To"].map((label) => field(label, { type: "date", onchange: typed }));
  const [first, last] = [from, to].map((each) => each.querySelector("input"));
  const [earlier, later] = [button("‹ Earlier", () => step(-1)), button("Later ›", () => step(1))];
  const latest = button("Latest", () => turn({ days: daysIn(period.from, period.to) }), "link");
  const lengths = h("div");

  /** @param {Period} chosen */
  function turn(chosen) {
    period = chosen;
    refresh();
    choose(period);
  }

  /** @param {number} days @param {string} end */
  const ending = (days, end) => ({ from: dateOf(midnight(end, 1 - days)), to: end });

  /** The other end follows a date that would pass it. */
  function typed({ target }) {
    // A year is typed digit by digit.
    if (!(Date.parse(target.value) >= 0)) return;
    const fits = daysIn(first.value, last.value) > 0;
    turn({ from: fits ? first.value : target.value, to: fits ? last.value : target.value });
  }

  /** The newest period ends within a day, so the first step back is to the whole days that reach it. */
  function step(direction) {
    if (!period.to) return turn(ending(period.days, dateOf(extent.since)));
    const days = daysIn(period.from, period.to);
    turn(ending(days, dateOf(midnight(period.to, direction * days))));
  }

  function refresh() {
    const dates = period.to ? [period.from, period.to] : extent ? [extent.since, extent.until].map(dateOf) : ["", ""];
    for (const [index, input] of [first, last].entries())
      if (input !== document.activeElement) input.value = dates[index];
    const [since, until] = period.to ? [midnight(period.from), midnight(period.to, 1)] : [extent?.since, extent?.until];
    earlier.disabled = !(extent?.first < since);
    later.disabled = !(extent?.newest > until);
    latest.hidden = !period.to;
    const days = period.to ? daysIn(period.from, period.to) : period.days;
    if (lengths.dataset.days === String(days)) return;
    lengths.dataset.days = String(days);
    lengths.replaceChildren(
      lengthChoice(days, (each) => turn(each && period.to ? ending(each, period.to) : { days: each })),
    );
  }

  /** @param {Extent | null} found */
  function show(found) {
    extent = found;
    refresh();
  }

  refresh();
  return { element: h(".periods", lengths, h(".dates", from, to), h(".tools", earlier, later, latest)), show };
}
