// Data: files in and out, and which animal wears which collar.

import { fill, h } from "../../page/dom.js";
import { counted, moment, number, SECOND, timeZone } from "../../page/format.js";
import { longList } from "../../page/long-list.js";
import { card, empty } from "../../page/parts.js";
import { assignCollar, collarFields } from "../collars.js";
import { action, field, form, menu, sentence } from "../forms.js";
import { onChange, poll } from "../polling.js";

const ZONE_FILE = /\.(geojson|kml|kmz|zip)$/i;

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
    h(".halves", h(".stack", admin && upload(context), exporting(context)), h(".stack", naming, worn)),
  );
}

/** @param {Context} context */
function upload({ api, herd, link }) {
  const outcome = h(".stack", { role: "status" });
  const submit = async ({ file, ...options }, element) => {
    fill(outcome, h("p.note", `Reading ${file.name}…`));
    const asZones = ZONE_FILE.test(file.name);
    const answer = await api
      .send("POST", asZones ? "zones/files" : "files", file, { filename: file.name, ...(asZones ? {} : options) })
      .finally(() => fill(outcome));
    const rejected = (count) => count > 0 && [", ", h("a", { href: link("health") }, `${number(count)} rejected`)];
    const read = asZones
      ? h("p", `Added ${counted(answer.zones.length, "zone")}.`)
      : answer.tables.map((table) =>
          h("p", `Read ${counted(table.rows, "row")} as ${table.layout}`, rejected(table.rejected), "."),
        );
    fill(
      outcome,
      h(
        ".outcome",
        read,
        answer.notes.map((note) => h("p.note", note)),
      ),
    );
    element.reset();
    herd.refresh();
  };
  const options = h(
    "details",
    h("summary", "How to read it"),
    menu("Its times are in", "time_zone", [
      ["", "As the file says, or else UTC"],
      ...[...new Set(["UTC", timeZone, ...Intl.supportedValuesOf("timeZone")])].map((zone) => [zone, zone]),
    ]),
    menu("03/04/2026 is", "date_order", [
      ["", "Whichever the file shows"],
      ["dmy", "3 April"],
      ["mdy", "4 March"],
    ]),
    field("Its animal is", { name: "animal" }),
  );
  const note =
    "Fixes, haulouts, dives, labels or deployments, as a maker's export or any table; or zones as GeoJSON, KML or a zipped shapefile.";
  return card(
    { title: "Upload a file", note },
    form({ verb: "Upload", submit }, field("File", { name: "file", type: "file", required: true }), options),
    outcome,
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
