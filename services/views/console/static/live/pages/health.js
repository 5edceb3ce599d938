// Health: feeds, lag, rejected records and notifications that could not be sent.

import { fill, h } from "../../page/dom.js";
import { capital, counted, duration, moment, number, SECOND } from "../../page/format.js";
import { card, empty, figures, table } from "../../page/parts.js";
import { sentence } from "../forms.js";
import { onChange, poll } from "../polling.js";

/** @param {Context} context */
export function healthPage({ api, service, population, herd, link, admin, signal }) {
  const setUp = (section, text) => (admin ? h("a", { href: link("set-up", { section }) }, text) : text);
  const [summary, feeds, lag, messages, rejected] = Array.from({ length: 5 }, () => h(".stack"));
  const part = (holder, build) => onChange((content) => fill(holder, build(content)));
  const show = {
    feeds: part(feeds, (found) => feedsCard(found, setUp)),
    lag: part(lag, lagCard),
    messages: part(messages, (found) => messagesCard(found, setUp)),
    rejected: part(rejected, rejectedCard),
  };

  async function load() {
    const [status, health] = await Promise.all([
      service.get("status", {}, signal),
      api.get("pictures/health", {}, signal),
    ]);
    fill(summary, summaryCard(status, health, herd, population.quiet_after));
    show.feeds(status.feeds);
    show.lag(health.stages);
    show.messages([status.receivers, health.letters, health.unsent, health.receivers]);
    show.rejected([health.causes, health.rejections]);
  }

  const hurry = poll(load, {
    everyMs: 3 * SECOND,
    signal,
    failed: (error) => fill(summary, h("p.verdict.bad", sentence(error))),
  });
  if (!herd.loaded) herd.addEventListener("change", hurry, { once: true, signal });
  return h(".page", h("h1", "Health"), summary, h(".halves", h(".stack", feeds, messages), lag), rejected);
}

/** @param {Status} status @param {Health} health @param {Herd} herd @param {number} quietAfter */
function summaryCard({ backlog, feeds, receivers }, { failing, rejected, unsent, outage }, herd, quietAfter) {
  const troubled = [...failing, ...[...feeds, ...receivers].filter((each) => each.problem).map((each) => each.name)];
  const tracked = herd.animals.filter((animal) => !animal.fate && animal.heard !== null);
  const newest = tracked.reduce((time, animal) => Math.max(time, animal.heard), -Infinity);
  const quiet = tracked.filter((animal) => herd.now() - animal.heard > quietAfter).length;
  const verdict = troubled.length
    ? `Failing: ${troubled.join(", ")}.`
    : (outage ?? (unsent ? `${counted(unsent, "notification")} could not be sent.` : "The service is working."));
  return h(
    ".card",
    h(`p.verdict.${troubled.length || outage || unsent ? "bad" : "good"}`, verdict),
    figures([
      ["Newest record", tracked.length ? duration(herd.now() - newest) : "none", tracked.length > 0 && "ago"],
      ["Quiet animals", number(quiet), `for over ${duration(quietAfter)}`],
      ["Backlog", number(backlog), "of all populations"],
      ["Rejected", number(rejected), "records"],
      ["Unsent", number(unsent), "notifications"],
    ]),
  );
}

/** @param {TaskReport[]} listed @param {string} worked @param {string} untried */
function tasks(listed, worked, untried) {
  const entry = ({ name, problem, last_success: last }) =>
    h(
      "li",
      h("strong", capital(name)),
      problem ? h("span.problem", `✗ ${capital(problem)}`) : h("span", last ? "✓ Working" : untried),
      (last || problem) && h("span.note", `${worked}: ${last ? moment(last) : "never"}`),
    );
  return h("ul.troubles", listed.map(entry));
}

/** @param {TaskReport[]} feeds @param {(section: string, text: string) => Child} setUp */
function feedsCard(feeds, setUp) {
  const none = empty(
    "No feed is polled or subscribed to",
    "Webhooks need none. Others are ",
    setUp("feeds", "set up"),
    " by an admin.",
  );
  return card({ title: "Feeds" }, feeds.length ? tasks(feeds, "Last worked", "Not tried yet") : none);
}

/** @param {Health["stages"]} stages */
function lagCard(stages) {
  if (!stages) return card({ title: "Lag" }, empty("Not shown to this token", "The stages serve all populations."));
  const count = (value) => h(value ? "strong" : "span.note", number(value));
  const rows = stages.map(({ stage, messages, animals }) => [capital(stage), count(messages), count(animals)]);
  return card(
    { title: "Lag", note: "What each stage has yet to do." },
    table(["Stage", "Messages", "Animals to recompute"], rows),
  );
}

/**
 * @param {[TaskReport[], Health["letters"], number, number]} content
 * @param {(section: string, text: string) => Child} setUp
 */
function messagesCard([receivers, letters, unsent, told], setUp) {
  const entry = ({ title, receiver, written, attempts, problem, given_up: givenUp }) =>
    h(
      "li",
      h("strong", title),
      h("span.problem", problem),
      h(
        "span.note",
        `To ${receiver} · ${moment(written)} · ${counted(attempts, "attempt")}${givenUp ? " · given up" : ""}`,
      ),
    );
  const more = unsent > letters.length && h("p.note", `and ${number(unsent - letters.length)} more`);
  const none = told
    ? h("p.note", "No message has failed.")
    : h(
        "p.verdict.wanting",
        "Nobody is told of this population's alerts. An admin can ",
        setUp("messages", "add a receiver"),
        ".",
      );
  return card(
    { title: "Notifications" },
    receivers.length > 0 && tasks(receivers, "Last delivered", "Nothing has been sent yet"),
    letters.length ? [h("ul.troubles", letters.map(entry)), more] : none,
  );
}

/** @param {[Health["causes"], Health["rejections"]]} content */
function rejectedCard([causes, rejections]) {
  if (!causes.length)
    return card(
      { title: "Rejected records" },
      empty("None", "A record that cannot be used is listed here with its reason."),
    );
  const entry = ({ reason, animal, source, row, received, content }) =>
    h(
      "li",
      h("strong", reason),
      h(
        "span.note",
        `${animal ? `${animal} · ` : ""}${source}${row ? `, line ${number(row)}` : ""} · ${moment(received)}`,
      ),
      content && h("code", content),
    );
  const counts = table(
    ["For reasons such as", "Records"],
    causes.map(({ example, count }) => [example, number(count)]),
  );
  return card(
    { title: "Rejected records", note: "By cause, and the newest. The export lists all." },
    h(".halves.from-top", counts, h("ul.troubles", rejections.map(entry))),
  );
}
