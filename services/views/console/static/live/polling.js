// Asks again and again, without ever keeping a slow service busy.

import { Refusal } from "./api.js";

const REST_PER_WAIT = 4;
const LONGEST_REST_MS = 30_000;

/**
 * Does `work` now, and after each rest until `signal` aborts. It waits while the page is hidden. `failed` is told of
 * each refusal. `everyMs` may be a function. The function that it gives cuts the rest short.
 * @param {() => unknown} work @param {PollOptions} options
 */
export function poll(work, { everyMs, longestMs = LONGEST_REST_MS, signal, failed }) {
  /** @type {(value?: unknown) => void} */
  let wake = () => {};
  let hurried = false;
  const hurry = () => {
    hurried = true;
    wake();
  };
  document.addEventListener("visibilitychange", () => document.hidden || hurry(), { signal });
  (async () => {
    for (let first = true; !signal.aborted; first = false) {
      const started = performance.now();
      hurried = false;
      try {
        if (first || !document.hidden) await work();
      } catch (error) {
        if (signal.aborted) return;
        if (error instanceof Refusal) failed(error);
        else reportError(error);
      }
      const rest = Math.max(
        typeof everyMs === "function" ? everyMs() : everyMs,
        Math.min(REST_PER_WAIT * (performance.now() - started), longestMs),
      );
      if (!hurried) await new Promise((resolve) => setTimeout((wake = resolve), rest));
    }
  })();
  return hurry;
}

/**
 * Gives a function that calls `show` only with what differs from the last time, so that nothing flickers.
 * Its `reset` is for when something else has been shown meanwhile.
 */
export function onChange(show) {
  let last;
  const changed = (content) => {
    const text = JSON.stringify(content);
    if (text !== last) show(content);
    last = text;
  };
  return Object.assign(changed, { reset: () => (last = null) });
}
