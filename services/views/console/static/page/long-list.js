// A searchable, sortable table that holds only the rows in view, so that ten thousand cost no more than ten.

import { fill, h, watchSize } from "./dom.js";
import { byName, counted, number } from "./format.js";
import { table as wholeTable } from "./parts.js";

const ROW_PX = 44;
const SPARE_ROWS = 6;

/**
 * A column has a `title`, a CSS `width` and `text(item)`. It may have `order(item)`, a number to sort by, and
 * `show(item)`, which is called again only when the text changes. Items must keep their identity between updates.
 * @template Item
 * @param {{noun: string, columns: Column<Item>[], pick?: (item: Item) => unknown}} options
 */
export function longList({ noun, columns, pick }) {
  const grid = { gridTemplateColumns: columns.map((column) => `minmax(0, ${column.width})`).join(" ") };
  const search = h("input", { type: "search", "aria-label": `Search ${noun}s`, oninput: arrange });
  const headings = columns.map((column) =>
    h("div", { role: "columnheader" }, h("button", { type: "button", onclick: () => sortBy(column) }, column.title)),
  );
  const body = h(".rows", { role: "rowgroup" });
  const nothing = h("p.note.nothing", { hidden: true });
  const scroller = watchSize(h(".window", { onscroll: draw }, body, nothing), draw);
  const table = h(
    ".table",
    { role: "table", "aria-label": `${noun}s` },
    h(".row.head", { role: "row", style: grid }, headings),
    scroller,
  );
  let [items, shown, rows, sorted, direction] = [[], [], new Map(), columns[0], 1];

  function sortBy(column) {
    [sorted, direction] = [column, column === sorted ? -direction : 1];
    scroller.scrollTop = 0;
    arrange();
  }

  function arrange() {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const matches = (item) => {
      const text = columns
        .map((column) => (column.order ? "" : column.text(item)))
        .join(" ")
        .toLowerCase();
      return words.every((word) => text.includes(word));
    };
    const keyed = (words.length ? items.filter(matches) : items).map((item) => [
      (sorted.order ?? sorted.text)(item),
      item,
    ]);
    const compare = sorted.order ? (one, other) => one - other : byName;
    shown = keyed.sort(([one], [other]) => direction * compare(one, other)).map(([, item]) => item);
    headings.forEach((heading, index) => {
      heading.ariaSort = columns[index] !== sorted ? "none" : direction > 0 ? "ascending" : "descending";
    });
    search.placeholder = `Search ${counted(items.length, noun)}`;
    nothing.hidden = shown.length > 0 || !items.length;
    nothing.textContent = `None of the ${number(items.length)} matches.`;
    table.ariaRowCount = String(shown.length + 1);
    body.style.height = `${shown.length * ROW_PX}px`;
    draw();
  }

  function draw() {
    const first = Math.max(Math.floor(scroller.scrollTop / ROW_PX) - SPARE_ROWS, 0);
    const visible = shown.slice(first, first + Math.ceil(scroller.clientHeight / ROW_PX) + 2 * SPARE_ROWS);
    rows = new Map(visible.map((item) => [item, rows.get(item) ?? newRow(item)]));
    for (const [index, item] of visible.entries()) refresh(rows.get(item), item, first + index);
    const wanted = [...rows.values()];
    if (wanted.length !== body.children.length || wanted.some((row, index) => row !== body.children[index])) {
      const focused = body.contains(document.activeElement) && /** @type {HTMLElement} */ (document.activeElement);
      fill(body, wanted);
      if (focused) focused.focus({ preventScroll: true });
    }
  }

  function newRow(item) {
    const row = h(
      ".row",
      { role: "row", style: grid },
      columns.map(() => h("div", { role: "cell" })),
    );
    if (pick) row.addEventListener("click", () => pick(item));
    return row;
  }

  function refresh(row, item, place) {
    row.style.top = `${place * ROW_PX}px`;
    row.ariaRowIndex = place + 2;
    columns.forEach((column, index) => {
      const [cell, text] = [row.children[index], column.text(item)];
      if (cell.dataset.text !== text) fill(cell, column.show?.(item) ?? text).dataset.text = text;
    });
  }

  /** @param {Item[]} newItems */
  function update(newItems) {
    items = newItems;
    arrange();
  }

  const paper = h(".on-paper");
  const element = h(".long-list", search, table, paper);

  function layOutForPaper() {
    if (!element.isConnected) return removeEventListener("beforeprint", layOutForPaper);
    const cells = (item) => columns.map((column) => column.show?.(item) ?? column.text(item));
    fill(
      paper,
      wholeTable(
        columns.map((column) => column.title),
        shown.map(cells),
      ),
    );
  }

  addEventListener("beforeprint", layOutForPaper);
  return { element, update, listed: () => shown };
}
