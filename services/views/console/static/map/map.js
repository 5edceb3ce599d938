// A Leaflet map whose content is painted on a canvas.

import { fill, h, watchSize } from "../page/dom.js";
import { CLOSEST_COAST_ZOOM, paintBackdrop } from "./backdrop.js";
import { font } from "./pen.js";
import { boundsOf, viewOf } from "./view.js";

const COAST_CREDIT = "Shores: GSHHG, Wessel and Smith (LGPL)";
const CLOSEST_FIT_ZOOM = 17;
const NAME_PX = 60;

/**
 * `ground` has `tiles`, if any, and `coast(box, arrived)`, which gives the shores that it has for a box and calls
 * `arrived` if better ones come. `paint(pen, view)` draws the content, and `describe(point, view)` gives a tip.
 * A map that is `inPage` leaves the wheel and a single finger to scroll the page.
 * @param {MapOptions} options
 */
export function createMap({ ground, label, paint, describe, inPage = true }) {
  const surface = h(".surface", { role: "application", "aria-label": label, style: { position: "absolute" } });
  const [tip, credit] = [h(".tip", { hidden: true }), h(".credit")];
  const element = h(".map", surface, tip, credit);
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
    const pen = Object.assign(canvas, {
      width: width * devicePixelRatio,
      height: height * devicePixelRatio,
    }).getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    return Object.assign(pen, { lineJoin: "round", lineCap: "round", textBaseline: "middle", font: font() });
  }

  /**
   * Shows all of these places, as soon as the map has a size.
   * @param {Place[]} places
   */
  function fit(places) {
    framing = sized ? null : places;
    if (!sized || !places.length) return;
    const margin = Math.min(leaflet.getSize().x, leaflet.getSize().y) * 0.08;
    // A map that fills the screen has its key at the top, and names to the right of its animals.
    const key = /** @type {HTMLElement | null} */ (element.querySelector(".key"));
    const [top, right] = inPage ? [0, 0] : [key?.offsetHeight ?? 0, NAME_PX];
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
    if (framing) fit(framing);
    redrawAll();
  };
  watchSize(element, resized, () => {
    sized = false;
    leaflet.remove();
  });
  return { element, leaflet, redraw, fit, view: () => viewOf(leaflet) };
}
