// A Leaflet map whose content is painted on a canvas.

import { fill, h, watchSize } from "../page/dom.js";
import { distance } from "../page/format.js";
import { button } from "../page/parts.js";
import { CLOSEST_COAST_ZOOM, paintBackdrop } from "./backdrop.js";
import { font, stroke, write } from "./pen.js";
import { boundsOf, viewOf, withoutStrays } from "./view.js";

const COAST_CREDIT = "Shores: GSHHG, Wessel and Smith (LGPL)";
const CLOSEST_FIT_ZOOM = 17;
const [NAME_PX, SCALE_PX] = [60, 80];
const PAPER = { width: 680, height: 340, sharpness: 2 };

/**
 * `ground` has `tiles`, if any, and `coast(box, arrived)`, which gives the shores that it has for a box and calls
 * `arrived` if better ones come. `paint(pen, view)` draws the content, and `describe(point, view)` gives a tip.
 * A map that is `inPage` leaves the wheel and a single finger to scroll the page.
 * @param {MapOptions} options
 */
export function createMap({ ground, label, paint, describe, inPage = true }) {
  const surface = h(".surface", { role: "application", "aria-label": label, style: { position: "absolute" } });
  const [tip, credit] = [h(".tip", { hidden: true }), h(".credit")];
  const paper = h(".on-paper");
  let everything = () => [];
  const showAll = Object.assign(
    button("Show all", () => fit(everything()), "plain.show-all"),
    { hidden: true },
  );
  const element = h(".map", surface, tip, credit, showAll, paper);
  const leaflet = L.map(surface, {
    center: [30, 0],
    zoom: 2,
    minZoom: 1,
    maxZoom: 20,
    zoomSnap: 0.25,
    zoomAnimation: false,
    zoomControl: false,
    attributionControl: false,
    trackResize: false,
    scrollWheelZoom: !inPage,
    dragging: !(inPage && matchMedia("(pointer: coarse)").matches),
  });
  L.control.zoom({ position: "bottomright" }).addTo(leaflet);
  L.control.scale({ imperial: false }).addTo(leaflet);
  if (ground.tiles)
    L.tileLayer(ground.tiles.url, { maxZoom: 20, maxNativeZoom: 19, referrerPolicy: "origin" }).addTo(leaflet);
  const [below, above] = ["backdrop", "content"].map((name) => leaflet.createPane(name).appendChild(h("canvas")));
  let [sized, frame, moved, framing] = [false, 0, true, null];

  function redraw() {
    if (frame) return;
    frame = requestAnimationFrame(() => {
      frame = 0;
      if (!sized) return;
      const view = viewOf(leaflet);
      if (moved) {
        const coast = view.zoom <= CLOSEST_COAST_ZOOM ? ground.coast(view.box, redrawAll) : null;
        paintBackdrop(freshPen(below, view), view, coast);
        credit.textContent = ground.tiles?.credit ?? (coast ? COAST_CREDIT : "");
      }
      moved = false;
      paint(freshPen(above, view), view);
    });
  }

  function redrawAll() {
    moved = true;
    redraw();
  }

  function freshPen(canvas, { width, height }) {
    L.DomUtil.setPosition(canvas, leaflet.containerPointToLayerPoint([0, 0]));
    Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
    return penOf(canvas, width, height, devicePixelRatio);
  }

  /**
   * What the map shows, as a picture for paper. A browser lays the page out afresh to print it, and paints no frame.
   * @param {Place[]} [places] Are framed in the picture alone.
   */
  function picture(places) {
    const bounds = places ? boundsOf(places).pad(0.12) : leaflet.getBounds();
    const width = element.closest(".thirds") ? PAPER.width / 3 : PAPER.width;
    const height = Math.min(PAPER.height, 1.2 * width);
    const holder = document.body.appendChild(h("div", { style: { width: `${width}px`, height: `${height}px` } }));
    const copy = L.map(holder, { zoomSnap: 0, maxZoom: CLOSEST_FIT_ZOOM + 1 }).fitBounds(bounds, { animate: false });
    const [view, canvas, lat] = [viewOf(copy), h("canvas"), copy.getCenter().lat];
    copy.remove();
    holder.remove();
    const pen = penOf(canvas, view.width, view.height, PAPER.sharpness);
    const coast = view.zoom <= CLOSEST_COAST_ZOOM ? ground.coast(view.box, () => {}) : null;
    for (const layer of [() => paintBackdrop(pen, view, coast), () => paint(pen, view)]) {
      pen.save();
      layer();
      pen.restore();
    }
    const metres = +(SCALE_PX / view.pixels(1, lat)).toPrecision(1);
    stroke(pen, new Path2D(`M10 ${view.height - 14}v4h${view.pixels(metres, lat)}v-4`), "#000", 1.5);
    pen.font = font(400, 10);
    write(pen, distance(metres), 14, view.height - 20);
    if (coast) write(pen, COAST_CREDIT, view.width - pen.measureText(COAST_CREDIT).width - 4, view.height - 8);
    return canvas;
  }

  /** Gives the map a button that frames these places. @param {() => Place[]} places */
  function offerAll(places) {
    [everything, showAll.hidden] = [places, false];
  }

  /** Frames all but a few far places, which are then a press away. @param {Place[]} places */
  function fitMost(places) {
    const most = withoutStrays(places);
    fit(most);
    offerAll(() => places);
    showAll.hidden = most.length === places.length;
  }

  /**
   * Shows all of these places, as soon as the map has a size. Unless they are `centred`, it leaves room for its key.
   * @param {Place[]} places
   */
  function fit(places, centred = false) {
    if (!places.length) return;
    framing = sized ? null : () => fit(places, centred);
    if (!sized) return;
    const margin = Math.min(leaflet.getSize().x, leaflet.getSize().y) * 0.08;
    // A map that fills the screen has its key at the top, and names to the right of its animals.
    const key = /** @type {HTMLElement | null} */ (element.parentElement.querySelector(":scope > .key"));
    const covered = key && getComputedStyle(key).position === "absolute" ? key.offsetHeight : 0;
    const [top, right] = inPage || centred ? [0, 0] : [covered, NAME_PX];
    /** @type {L.FitBoundsOptions} */
    const padding = { paddingTopLeft: [margin, margin + top], paddingBottomRight: [margin + right, margin] };
    leaflet.fitBounds(boundsOf(places), { ...padding, maxZoom: CLOSEST_FIT_ZOOM, animate: false });
  }

  function showTip({ containerPoint: point }) {
    const content = describe?.(point, viewOf(leaflet));
    tip.hidden = !content;
    if (!content) return;
    fill(tip, content);
    const left = Math.max(Math.min(point.x + 14, element.clientWidth - tip.offsetWidth - 4), 4);
    Object.assign(tip.style, { left: `${left}px`, top: `${Math.max(point.y - tip.offsetHeight - 10, 4)}px` });
  }

  leaflet
    .on("move zoom resize", redrawAll)
    .on("mousemove", showTip)
    .on("mouseout movestart", () => (tip.hidden = true));
  const resized = () => {
    sized = true;
    leaflet.invalidateSize();
    framing?.();
    redrawAll();
  };
  const beforePrint = () => sized && fill(paper, picture());
  addEventListener("beforeprint", beforePrint);
  watchSize(element, resized, () => {
    sized = false;
    removeEventListener("beforeprint", beforePrint);
    leaflet.remove();
  });
  return { element, leaflet, redraw, fit, fitMost, offerAll, picture, view: () => viewOf(leaflet) };
}

/** @param {HTMLCanvasElement} canvas @param {number} width @param {number} height @param {number} sharpness */
function penOf(canvas, width, height, sharpness) {
  const pen = Object.assign(canvas, { width: width * sharpness, height: height * sharpness }).getContext("2d");
  pen.scale(sharpness, sharpness);
  return Object.assign(pen, { lineJoin: "round", lineCap: "round", textBaseline: "middle", font: font() });
}
