// What part of the earth a map shows, and where on its canvas a place falls. Leaflet's own projection makes objects
// for each point, which is too slow for a large herd.

const EQUATOR_M = 40_075_017;
const RADIANS = Math.PI / 180;
const FURTHEST_LAT = 85.05;

/**
 * Web Mercator stops short of the poles, so what lies beyond is drawn at its edge.
 * @param {number} lat
 */
const onMap = (lat) => Math.max(-FURTHEST_LAT, Math.min(lat, FURTHEST_LAT));

/**
 * The longitude, moved by whole turns to lie nearest to another.
 * @param {number} lon @param {number} other
 */
export const beside = (lon, other) => lon - 360 * Math.round((lon - other) / 360);

/** @param {L.Map} leaflet */
export function viewOf(leaflet) {
  const { x: width, y: height } = leaflet.getSize();
  const zoom = leaflet.getZoom();
  const world = 256 * 2 ** zoom;
  const corner = leaflet.getPixelBounds().min;
  const bounds = leaflet.getBounds();
  const middle = bounds.getCenter().lng;
  const unwrappedX = (lon) => (lon / 360 + 0.5) * world - corner.x;
  return {
    width,
    height,
    zoom,
    world,
    box: [bounds.getWest(), bounds.getSouth(), bounds.getEast(), bounds.getNorth()],
    unwrappedX,
    x: (lon) => unwrappedX(beside(lon, middle)),
    y: (lat) => (0.5 - Math.atanh(Math.sin(onMap(lat) * RADIANS)) / (2 * Math.PI)) * world - corner.y,
    pixels: (metres, lat) => (metres * world) / (EQUATOR_M * Math.cos(onMap(lat) * RADIANS)),
    holds: (x, y, margin = 20) => x > -margin && y > -margin && x < width + margin && y < height + margin,
  };
}

/**
 * Leaflet's bounds of `[lon, lat]` places, which may lie on both sides of the date line.
 * @param {Place[]} places
 */
export function boundsOf(places) {
  const sum = (part) => places.reduce((total, [lon]) => total + part(lon * RADIANS), 0);
  const middle = Math.atan2(sum(Math.sin), sum(Math.cos)) / RADIANS;
  return L.latLngBounds(places.map(([lon, lat]) => [lat, beside(lon, middle)]));
}
