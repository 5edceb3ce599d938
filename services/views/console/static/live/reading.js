// The choices of how a file is read, and the service's messages about them in the words of this page.

import { h } from "../page/dom.js";
import { capital, timeZone } from "../page/format.js";
import { field, menu } from "./forms.js";

/** The labels of the options, by their names in the API. */
const LABELS = {
  time_zone: "Time zone",
  date_order: "Order of dates",
  time_format: "Time format",
  crs: "Coordinate system",
  encoding: "Encoding",
  animal: "Name of its one animal",
};
const MAIN_COLUMNS = {
  animal: "Animal",
  time: "Date and time",
  lat: "Latitude or northing",
  lon: "Longitude or easting",
};
const OTHER_COLUMNS = {
  device: "Collar or tag",
  end: "End of a span",
  accuracy_m: "Accuracy, m",
  hdop: "HDOP",
  argos_class: "Argos class",
  battery: "Battery, in any unit",
  battery_v: "Battery, V",
  battery_pct: "Battery, %",
  time_zone: "Each row's time zone",
  utm_zone: "UTM zone",
  lat_side: "North or south",
  lon_side: "East or west",
};
const MOST_TIME_COLUMNS = 6;

/** @param {string} name */
const columnLabel = (name) => MAIN_COLUMNS[name] ?? OTHER_COLUMNS[name] ?? capital(name.replaceAll("_", " "));

/**
 * Replaces the command line's options in a message with the fields that stand for them here.
 * @param {string} message
 */
export function inPageWords(message) {
  return message
    .replace(/(--column \w+=\d+ ){2,}--column \w+=\d+|(?<=which is which, as in )--column \S+/, "“Columns”")
    .replace(/--column (\w+)=(NAME|DATE\+CLOCK)?/g, (_, name, example) => {
      const label = `“${columnLabel(name === "start" ? "time" : name)}”`;
      return example ? label : `${label}: `;
    })
    .replace(/--column\b/g, "“Columns”")
    .replace("--date-order dmy or --date-order mdy", "--date-order")
    .replace(/--crs (?=EPSG:\d+ for)/g, "")
    .replace(/as in (--crs) (EPSG:\d+)/, "as in $1, such as $2")
    .replace(/(as in --time-zone) Europe\/Madrid/, "$1")
    .replace(/--(time-zone|date-order|time-format|crs|encoding|animal)\b/g, (_, name) => {
      return `“${LABELS[name.replace("-", "_")]}”`;
    })
    .replace(/,? (as in|with) “/g, " under “");
}

/**
 * A menu for each field's column. A time may be spread over several, so it always has one more to choose.
 * @param {Draft} draft @param {(field: string, columns: string[]) => void} choose
 */
export function columnMenus({ preview, columns }, choose) {
  const found = preview.tables[0]?.columns ?? {};
  const menus = (name) => {
    const chosen = columns[name] ?? found[name] ?? [];
    const count = name === "time" && chosen.length < MOST_TIME_COLUMNS ? chosen.length + 1 : chosen.length || 1;
    return Array.from({ length: count }, (_, place) => {
      const label = place ? `${columnLabel(name)}, part ${place + 1}` : columnLabel(name);
      const none = place ? "No more" : preview.problem || chosen.length ? "Automatic" : "None";
      const options = [["", none], ...preview.header.map((column) => [column, column])];
      const element = menu(label, `${name} ${place}`, options, chosen[place] ?? "");
      element.querySelector("select").onchange = (event) => {
        const { value } = /** @type {HTMLSelectElement} */ (event.target);
        const before = chosen.slice(0, place);
        choose(name, value ? [...before, value, ...chosen.slice(place + 1)] : before);
      };
      return element;
    });
  };
  const rank = (name) => Number(!(name in OTHER_COLUMNS));
  const others = preview.fields.filter((name) => !(name in MAIN_COLUMNS)).sort((a, b) => rank(a) - rank(b));
  return { main: Object.keys(MAIN_COLUMNS).map(menus), others: others.map(menus) };
}

/** @param {Record<string, string>} options @param {(name: string, value: string) => void} choose */
export function optionFields(options, choose) {
  const zones = [...new Set(["UTC", timeZone, ...Intl.supportedValuesOf("timeZone")])];
  const offsets = Array.from({ length: 27 }, (_, index) => index - 12).filter(Boolean);
  const fixed = offsets.map((hours) => `UTC${hours > 0 ? "+" : ""}${hours}`);
  const pick = (name, entries) => menu(LABELS[name], name, entries, options[name] ?? "");
  const type = (name, hint) => field(LABELS[name], { name, value: options[name] }, hint);
  return h(
    ".choices",
    { onchange: ({ target }) => choose(target.name, target.value.trim()) },
    pick("time_zone", [["", "Its own or UTC"], ...[...zones, ...fixed].map((zone) => [zone, zone])]),
    pick("date_order", [
      ["", "Its own"],
      ["dmy", "03/04 is 3 April"],
      ["mdy", "03/04 is 4 March"],
    ]),
    type("time_format", "Such as %d%m%y %H%M"),
    type("crs", "Such as EPSG:32612"),
    type("encoding", "Such as cp1251"),
    type("animal", "If no column has it"),
  );
}
