// Data: files in and out, and which animal wears which collar.

import { h } from "../../page/dom.js";
import { SECOND } from "../../page/format.js";
import { card } from "../../page/parts.js";
import { collarCards } from "../collar-cards.js";
import { action, form, menu } from "../forms.js";
import { importsCard } from "../imports.js";
import { uploadCard } from "../upload.js";

/** @param {Context} context */
export function dataPage(context) {
  const collars = collarCards(context);
  const imports = importsCard(context, collars.refresh);
  const uploaded = () => [collars, imports].map(({ refresh }) => refresh());
  return h(
    ".page",
    h("h1", "Data"),
    context.admin && uploadCard(context, uploaded),
    h(".halves", h(".stack", imports.element, exporting(context)), h(".stack", collars.elements)),
  );
}

/** @param {Context} context */
function exporting({ api, population }) {
  async function download(path, query) {
    const { name, content } = await api.file(path, query);
    const href = URL.createObjectURL(content);
    h("a", { href, download: `${population.name}-${name}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60 * SECOND);
    if (name.includes("-partial"))
      throw new Error("this file is partial, as the newest records are still being worked through: try again later");
  }
  const submit = ({ format }) => download("export", { format });
  const formats = menu("Tables as", "format", [
    ["csv", "CSV"],
    ["parquet", "Parquet"],
    ["geojson", "GeoJSON"],
  ]);
  const others = action("Report alone", () => download("report"));
  return card(
    {
      title: "Export",
      note: "All results, with a report that opens offline. Both hold positions, so send them with care.",
    },
    form({ verb: "Download results", submit, others }, formats),
  );
}
