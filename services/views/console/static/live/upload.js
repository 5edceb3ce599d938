// Uploading a file: the service says how it would read it, the user corrects that, and only then is it stored.

import { fill, h } from "../page/dom.js";
import { counted, number } from "../page/format.js";
import { button, card, table } from "../page/parts.js";
import { field } from "./forms.js";
import { columnMenus, inPageWords, optionFields } from "./reading.js";

const NOTE =
  "Fixes, haulouts, dives, labels or deployments, as a maker's export, any table or a zip of them; or zones as GeoJSON, KML or a zipped shapefile. Nothing is stored until you press Upload.";
const HEADINGS = { animal: "Animal", time: "Time (UTC)", end: "End (UTC)", lat: "Latitude", lon: "Longitude" };

/**
 * Each sign-in's drafts by population, so that a draft and its refusal outlast a visit to another page.
 * @type {WeakMap<Api, Map<string, Draft>>}
 */
const drafts = new WeakMap();

/** @param {Context} context @returns {Draft} */
function draftOf({ service, population }) {
  if (!drafts.has(service)) drafts.set(service, new Map());
  const own = drafts.get(service);
  if (!own.has(population.name)) own.set(population.name, { options: {}, columns: {}, asked: 0, show() {} });
  return own.get(population.name);
}

/** @param {Context} context @param {() => unknown} uploaded */
export function uploadCard(context, uploaded) {
  const { api, herd } = context;
  const draft = draftOf(context);
  const send = (path) => {
    const column = Object.entries(draft.columns).map(([name, columns]) => `${name}=${columns.join("+")}`);
    return api.send("POST", path, draft.file, { filename: draft.file.name, column, ...draft.options });
  };
  const change = (changes) => Object.assign(draft, changes).show();

  async function preview() {
    const asked = ++draft.asked;
    change({ busy: "Reading", problem: null, stored: null });
    const outcome = await send("files/preview").then(
      (answer) => ({ preview: answer, problem: answer.problem }),
      (error) => ({ problem: error.message }),
    );
    if (asked === draft.asked) change({ ...outcome, busy: null });
  }

  async function store() {
    change({ busy: "Storing" });
    try {
      begin(null, await send(draft.preview.zones.length ? "zones/files" : "files"));
      herd.refresh();
      uploaded();
    } catch (error) {
      change({ busy: null, problem: error.message });
    }
  }

  function begin(file, stored = null) {
    draft.asked++;
    change({ file, stored, options: {}, columns: {}, preview: null, problem: null, busy: null });
    if (file) preview();
  }

  const chooseColumns = (name, columns) => {
    if (columns.length) draft.columns[name] = columns;
    else delete draft.columns[name];
    preview();
  };
  const chooseOption = (name, value) => {
    draft.options[name] = value;
    preview();
  };

  const picker = field("File", { type: "file", onchange: ({ target }) => begin(target.files[0]) });
  const input = picker.querySelector("input");
  const [verdict, start, main, others, options] = [
    h(".stack", { role: "status" }),
    h(".stack"),
    h(".stack"),
    h(".choices"),
    h(".stack"),
  ];
  const more = h("details", h("summary", "Other columns"), others);
  const [go, again] = [button("Upload", store, "primary"), button("Check again", preview)];
  const [understood, tools] = [
    h(".stack"),
    h(
      ".tools",
      go,
      again,
      button("Cancel", () => begin(null)),
    ),
  ];
  const element = h(".stack.upload", picker, verdict, start, main, more, options, understood, tools);
  let shownFile, shownPreview;

  draft.show = () => {
    const { file, preview: found, problem, busy } = draft;
    fill(verdict, verdictOn(draft, context));
    if (file !== shownFile) {
      const chosen = new DataTransfer();
      if (file) chosen.items.add(file);
      input.files = chosen.files;
      fill(options, file && [h("h3", "How to read it"), optionFields(draft.options, chooseOption)]);
    }
    if (found !== shownPreview) {
      const focused = element.querySelector("select:focus")?.getAttribute("name");
      const menus = found?.header.length > 0 && columnMenus(draft, chooseColumns);
      fill(start, menus && [h("h3", "The file begins"), table(found.header, found.rows)]);
      fill(main, menus && [h("h3", "Columns"), h(".choices", menus.main)]);
      fill(others, menus?.others);
      fill(understood, found?.tables.map(tableRead));
      [...element.querySelectorAll("select")].find((each) => each.name === focused)?.focus();
    }
    [shownFile, shownPreview] = [file, found];
    more.hidden = !found?.header.length;
    tools.hidden = !file;
    again.hidden = !problem;
    go.disabled = Boolean(busy || problem);
    for (const control of element.querySelectorAll("input, select, .tools .plain"))
      control.toggleAttribute("disabled", busy === "Storing");
  };
  draft.show();
  return card({ title: "Upload a file", note: NOTE }, element);
}

/** @param {Draft} draft @param {Context} context */
function verdictOn({ file, busy, problem, preview, stored }, { link }) {
  if (busy) return h("p.note", `${busy} ${file.name}…`);
  if (problem) return h("p.verdict.bad", { role: "alert" }, `Not stored: ${inPageWords(problem)}.`);
  if (stored) {
    const rejected = (count) => count > 0 && [", ", h("a", { href: link("health") }, `${number(count)} rejected`)];
    const read = (each) => h("p", `Read ${counted(each.rows, "row")} as ${each.layout}`, rejected(each.rejected), ".");
    const outcome = stored.zones ? h("p", `Added ${counted(stored.zones.length, "zone")}.`) : stored.tables.map(read);
    return h(".outcome", outcome, remarks(stored.notes));
  }
  if (!preview) return null;
  const [noun, names, count] = preview.zones.length
    ? ["zone", preview.zones, preview.zones.length]
    : ["animal", preview.animals, preview.animal_count];
  const listed = count > 0 && `: ${names.join(", ")}${count > names.length ? " and others" : ""}`;
  return h(".outcome", h("p", h("strong", `It holds ${counted(count, noun)}`), listed, "."), remarks(preview.notes));
}

/** @param {Preview["tables"][number]} read */
function tableRead({ source, layout, rows, rejected, reasons, unused, records }) {
  const shown = Object.keys(HEADINGS).filter((name) => name in (records[0] ?? {}));
  const cell = (record, name) =>
    typeof record[name] === "number"
      ? record[name].toFixed(5)
      : name === "animal"
        ? record[name]
        : (record[name]?.replace("T", " ").replace("Z", "") ?? "none");
  return [
    h("h3", `${source}: ${counted(rows, "row")} as ${layout}${rejected ? `, ${number(rejected)} to be rejected` : ""}`),
    records.length > 0 &&
      table(
        shown.map((name) => HEADINGS[name]),
        records.map((record) => shown.map((name) => cell(record, name))),
      ),
    remarks([...reasons, ...(unused.length ? [`Columns that are not read: ${unused.join(", ")}`] : [])]),
  ];
}

/** @param {string[]} notes */
function remarks(notes) {
  const entries = notes.map((note) => h("li", inPageWords(note)));
  return entries.length > 0 && h("ul.remarks", entries);
}
