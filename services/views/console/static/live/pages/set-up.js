// Set-up: all that a population needs, in the order in which a new one needs it.

import { fill, h } from "../../page/dom.js";
import { empty } from "../../page/parts.js";
import { sentence } from "../forms.js";
import { alertSettings } from "../set-up/alert-settings.js";
import { feedsSection } from "../set-up/feeds.js";
import { groupsSection } from "../set-up/groups.js";
import { mapSection } from "../set-up/map.js";
import { peopleSection } from "../set-up/people.js";
import { populationSection } from "../set-up/population.js";
import { receiversSection } from "../set-up/receivers.js";
import { webhookSection } from "../set-up/webhook.js";

/** @type {{name: string, title: string, note: string, show(context: Context): Child | Promise<Child>, ofService?: boolean}[]} */
const SECTIONS = [
  { name: "collars", title: "Collars", note: "An address for their network to send to", show: webhookSection },
  { name: "feeds", title: "Feeds", note: "MQTT, Movebank, Argos and Kafka", show: feedsSection, ofService: true },
  { name: "messages", title: "Messages", note: "Who is told, and how", show: receiversSection, ofService: true },
  { name: "people", title: "People", note: "Invite them, and end their access", show: peopleSection },
  { name: "groups", title: "Groups", note: "Put many animals in one at once", show: groupsSection },
  { name: "alerts", title: "Alerts", note: "Change them, and try that on last month", show: alertSettings },
  { name: "map", title: "Map", note: "What is drawn under the animals", show: mapSection, ofService: true },
  { name: "population", title: "Population", note: "Its time zone, or another one", show: populationSection },
];

/** @param {Context} context */
export function setUpPage(context) {
  const { query, link, ofService, signal } = context;

  /** Each is built when it is opened, and stops asking the service when it is closed. */
  function section({ name, title, note, show }) {
    const body = h(".stack");
    let opened = new AbortController();
    const ontoggle = async () => {
      opened.abort();
      if (!element.open) return fill(body);
      opened = new AbortController();
      history.replaceState(null, "", link("set-up", { section: name }));
      const own = AbortSignal.any([signal, opened.signal]);
      const content = await Promise.resolve(show({ ...context, signal: own })).catch((error) => empty(sentence(error)));
      if (own.aborted) return;
      fill(body, content);
      element.scrollIntoView({ block: "start" });
    };
    const attributes = { role: "region", "aria-label": title, open: query.get("section") === name, ontoggle };
    const element = h("details.card.section", attributes, h("summary", h("h2", title), h("span.note", note)), body);
    return element;
  }

  const allowed = SECTIONS.filter((each) => ofService || !each.ofService);
  const others = !ofService && h("p.note", "Feeds, messages and the map are set by an admin of the whole service.");
  return h(".page.narrow", h("h1", `Set up ${context.population.name}`), allowed.map(section), others);
}
