// Numbers and times for people. Times are milliseconds or ISO 8601, and are shown in the browser's own zone.

export const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];
export const timeZone = Intl.DateTimeFormat().resolvedOptions().timeZone;

/** @param {Intl.DateTimeFormatOptions} options @returns {(time: Time) => string} */
function formatter(options) {
  const format = new Intl.DateTimeFormat(undefined, options);
  return (time) => format.format(new Date(time));
}

export const moment = formatter({ dateStyle: "medium", timeStyle: "short" });
export const date = formatter({ dateStyle: "medium" });
export const clockTime = formatter({ timeStyle: "short" });
export const dayAndMonth = formatter({ day: "numeric", month: "short" });
export const monthAndYear = formatter({ month: "short", year: "numeric" });
/** For a day that is already counted by the animals' own clock. */
export const calendarDay = formatter({ day: "numeric", month: "short", timeZone: "UTC" });
export const calendarMonth = formatter({ month: "short", year: "numeric", timeZone: "UTC" });

/** @param {number} value */
export const number = (value) => value.toLocaleString();
/** @param {number} share */
export const percent = (share) => `${Math.round(100 * share)}%`;
/** @param {string} text */
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
/** @param {number} count @param {string} noun @param {string} plural */
export const counted = (count, noun, plural = `${noun}s`) => `${number(count)} ${count === 1 ? noun : plural}`;
export const byName = new Intl.Collator(undefined, { numeric: true }).compare;

/** @param {number} length */
export function duration(length) {
  if (length < MINUTE) return `${Math.max(Math.floor(length / SECOND), 0)} s`;
  if (length < HOUR) return `${Math.floor(length / MINUTE)} min`;
  if (length < 2 * DAY) return `${number(+(length / HOUR).toFixed(length < 10 * HOUR ? 1 : 0))} h`;
  return `${number(Math.round(length / DAY))} d`;
}

/** @param {number} metres */
export function distance(metres) {
  return metres < 1000 ? `${Math.round(metres)} m` : `${number(+(metres / 1000).toFixed(metres < 10_000 ? 1 : 0))} km`;
}

/** @param {number} since @param {number} until */
export function period(since, until) {
  return until - since < 2 * DAY ? `${moment(since)} – ${moment(until)}` : `${date(since)} – ${date(until)}`;
}
