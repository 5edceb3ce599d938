// The choice of map tiles, with what their source learns.

import { fill, h } from "../../page/dom.js";
import { field, form, menu } from "../forms.js";

const OPENSTREETMAP = {
  tiles: "https://tile.openstreetmap.org/{z}/{x}/{y}.png",
  tiles_credit: "© OpenStreetMap contributors",
};
const SOURCES = [
  ["none", "None: a grid, zones and shores"],
  ["openstreetmap", "OpenStreetMap"],
  ["other", "Another, such as aerial photos"],
];
const LEARNS =
  "The source learns where the animals are, to within about 100 m, since each browser asks it for the squares in view. It also learns when someone looks, their IP address and browser, and this console's name. It gets no token, animal's name or fix. For animals at risk, use none, or a server of your own.";

/** @param {Context} context */
export async function mapSection({ service, signal }) {
  const { tiles, tiles_credit: credit, fixed } = (await service.get("settings", {}, signal)).console;
  if (fixed.includes("tiles")) return [h("p", `ETHOSTREAM_TILES sets the map: ${credit}.`), h("p.note", LEARNS)];
  const present = !tiles ? "none" : tiles === OPENSTREETMAP.tiles ? "openstreetmap" : "other";
  const [chooser, details] = [menu("Source", "source", SOURCES, present), h(".stack")];
  const select = chooser.querySelector("select");
  const own = (value) => (present === "other" ? value : null);

  function show() {
    fill(
      details,
      select.value === "other" && [
        field(
          "Address",
          { name: "tiles", required: true, autocapitalize: "none", value: own(tiles) },
          "With {z}, {x} and {y} in it. Every viewer can read a key that it holds.",
        ),
        field("Credit", { name: "tiles_credit", required: true, value: own(credit) }, "As its terms of use ask."),
      ],
      select.value === "none" ? h("p.verdict.good", "Nobody else learns anything.") : h("p.verdict.wanting", LEARNS),
      h("p.note", "The choice is for all populations and all people."),
    );
  }

  async function submit({ source, ...other }) {
    const chosen = { none: { tiles: null, tiles_credit: null }, openstreetmap: OPENSTREETMAP, other }[source];
    await service.send("PATCH", "settings/console", chosen);
    // A page may fetch pictures only from the source that was chosen when it was loaded.
    location.reload();
  }

  select.addEventListener("change", show);
  show();
  return form({ verb: "Save map", submit }, chooser, details);
}
