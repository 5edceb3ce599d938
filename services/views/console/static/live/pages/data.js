// Data: files in and out, and which animal wears which collar.

import { fill, h } from "../../page/dom.js";
import { moment, SECOND } from "../../page/format.js";
import { longList } from "../../page/long-list.js";
import { card, empty } from "../../page/parts.js";
import { assignCollar, collarFields } from "../collars.js";
import { action, form, menu, sentence } from "../forms.js";
import { onChange, poll } from "../polling.js";
import { uploadCard } from "../upload.js";

/** @param {Context} context */
export function dataPage(context) {
  const { admin } = context;
  const { element: worn, refresh } = deployments(context);
  const submit = async (values, element) => {
    const message = await assignCollar(context, values);
    element.reset();
    refresh();
    return message;
  };
  const naming =
    admin &&
    card(
      { title: "Name an animal", note: "Give it its collar. Records already stored follow." },
      form({ verb: "Assign collar", submit }, collarFields()),
    );
  return h(
    ".page",
    h("h1", "Data"),
    admin && uploadCard(context),
    h(".halves", h(".stack", naming, exporting(context)), worn),
  );
}

/** @param {Context} context */
function exporting({ api, population }) {
  async function download(path, query, name) {
    const href = URL.createObjectURL(await api.file(path, query));
    h("a", { href, download: `${population.name}-${name}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60 * SECOND);
  }
  const submit = ({ format }) => download("export", { format }, "results.zip");
  const formats = menu("Tables as", "format", [
    ["csv", "CSV"],
    ["parquet", "Parquet"],
    ["geojson", "GeoJSON"],
  ]);
  const others = action("Report alone", () => download("report", {}, "report.html"));
  return card(
    {
      title: "Export",
      note: "All results, with a report that opens offline. Both hold positions, so send them with care.",
    },
    form({ verb: "Download results", submit, others }, formats),
  );
}

/** @param {Context} context */
function deployments({ api, link, signal }) {
  const time = (title, name, open) => ({
    title,
    width: "4fr",
    text: (each) => (each[name] ? moment(each[name]) : open),
    order: (each) => +new Date(each[name]),
  });
  /** @type {Column<Deployment>[]} */
  const columns = [
    { title: "Collar", width: "3fr", text: (each) => each.device },
    {
      title: "Animal",
      width: "3fr",
      text: (each) => each.animal,
      show: (each) => h("a", { href: link("animal", each.animal) }, each.animal),
    },
    time("From", "start", "the start"),
    time("Until", "end", "now"),
  ];
  const [list, notice] = [longList({ noun: "deployment", columns }), h("div")];
  const show = onChange((found) => {
    list.element.hidden = !found.length;
    list.update(found);
    fill(
      notice,
      !found.length && empty("No collar is assigned", "Until one is, each animal goes by the name in its records."),
    );
  });
  const failed = (error) => list.element.hidden && fill(notice, empty(sentence(error)));
  list.element.hidden = true;
  const refresh = poll(async () => show(await api.get("deployments", {}, signal)), {
    everyMs: 60 * SECOND,
    signal,
    failed,
  });
  return { element: card({ title: "Collars" }, list.element, notice), refresh };
}
