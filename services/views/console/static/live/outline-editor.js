// Handles on a map for drawing a zone's outline, or for changing one.

import { beside } from "../map/view.js";

const MOST_HANDLES = 400;
const STYLE = { color: "#1f6f5c", weight: 2.5, fillOpacity: 0.15, interactive: false };

/**
 * `polygons` are GeoJSON's, but with open rings. `changed` is told of them after each change.
 * @param {L.Map} leaflet @param {Place[][][]} polygons @param {boolean} drawing Whether a press on the map adds a corner.
 * @param {(polygons: Place[][][]) => unknown} changed
 */
export function outlineEditor(leaflet, polygons, drawing, changed) {
  const middle = polygons[0][0][0]?.[0] ?? 0;
  const parts = polygons.map((rings) =>
    rings.map((ring) => ring.map(([lon, lat]) => L.latLng(lat, beside(lon, middle)))),
  );
  const places = () =>
    parts.map((rings) =>
      rings.map((ring) => ring.map(({ lng, lat }) => [+beside(lng, 0).toFixed(7), +lat.toFixed(7)])),
    );
  const [shape, handles] = [L.polygon([], STYLE).addTo(leaflet), L.layerGroup().addTo(leaflet)];
  const earlier = [];

  function edit(change) {
    earlier.push(parts.flat().map((ring) => [...ring]));
    change();
    refresh();
  }

  function undo() {
    for (const [index, corners] of (earlier.pop() ?? []).entries()) parts.flat()[index].splice(0, Infinity, ...corners);
    refresh();
  }

  function handle(place, className, title) {
    return L.marker(place, {
      icon: L.divIcon({ className, iconSize: [40, 40] }),
      title,
      draggable: className === "corner",
    }).addTo(handles);
  }

  function addHandles({ ring, corner, index }) {
    handle(corner, "corner", "Drag to move this corner; press twice to remove it")
      .on("dragstart", () => earlier.push(parts.flat().map((each) => [...each])))
      .on("drag", (event) => {
        ring[index] = /** @type {L.LeafletMouseEvent} */ (event).latlng;
        shape.setLatLngs(parts);
      })
      .on("dragend", refresh)
      .on("dblclick", () => ring.length > 3 && edit(() => ring.splice(index, 1)));
    if (ring.length < 3) return;
    const between = L.latLngBounds(corner, ring[(index + 1) % ring.length]).getCenter();
    handle(between, "midpoint", "Add a corner here").on("click", () => edit(() => ring.splice(index + 1, 0, between)));
  }

  /** An outline of very many corners gets handles only for those in view. */
  function refresh() {
    shape.setLatLngs(parts);
    handles.clearLayers();
    const corners = parts.flat().flatMap((ring) => ring.map((corner, index) => ({ ring, corner, index })));
    const near =
      corners.length > MOST_HANDLES ? corners.filter(({ corner }) => leaflet.getBounds().contains(corner)) : corners;
    if (near.length <= MOST_HANDLES) for (const each of near) addHandles(each);
    changed(places());
  }

  const listeners = { moveend: refresh, click: ({ latlng }) => drawing && edit(() => parts[0][0].push(latlng)) };
  leaflet.on(listeners).doubleClickZoom.disable();
  leaflet.getContainer().classList.toggle("drawing", drawing);
  refresh();

  /** @returns {Outline | null} */
  function geometry() {
    const coordinates = places().map((rings) => rings.map((ring) => [...ring, ring[0]]));
    return parts[0][0].length < 3 ? null : { type: "MultiPolygon", coordinates };
  }

  function close() {
    leaflet.off(listeners).removeLayer(shape).removeLayer(handles).doubleClickZoom.enable();
    leaflet.getContainer().classList.remove("drawing");
  }

  return { geometry, undo, close };
}
