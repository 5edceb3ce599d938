// What part of the earth a map shows, and where on its canvas a place falls. Leaflet's own projection makes objects
// for each point, which is too slow for a large herd.

const EQUATOR_M = 40_075_017;
const RADIANS = Math.PI / 180;
const FURTHEST_LAT = 85.05;
const [STRAY_FIXES, STRAY_TIMES, LEAST_STRAY_M] = [0.05, 3, 500];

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

/** @param {Place} from @param {Place} to */
export function metresBetween([lon, lat], [toLon, toLat]) {
  return L.latLng(lat, lon).distanceTo([toLat, toLon]);
}

/** The degrees from true north in which to set out. @param {Place} from @param {Place} to */
export function bearingOf(from, to) {
  const [start, end, across] = [from[1], to[1], to[0] - from[0]].map((degrees) => degrees * RADIANS);
  const north = Math.cos(start) * Math.sin(end) - Math.sin(start) * Math.cos(end) * Math.cos(across);
  return (Math.atan2(Math.sin(across) * Math.cos(end), north) / RADIANS + 360) % 360;
}

/** Two corners of a square that reaches this far from a place. @param {Place} place @param {number} metres */
export function around([lon, lat], metres) {
  const degrees = (360 * metres) / EQUATOR_M;
  return [-1, 1].map((side) => [lon + (side * degrees) / Math.cos(onMap(lat) * RADIANS), onMap(lat + side * degrees)]);
}

/**
 * Leaves out what lies several times further from the middle than all but this `share` of the items do.
 * @template Item
 * @param {Item[]} items @param {(item: Item) => Place} placeOf @param {number} share
 */
export function withoutStrays(items, placeOf = (item) => /** @type {Place} */ (item), share = STRAY_FIXES) {
  if (!items.length) return items;
  const places = items.map(placeOf);
  const quantile = (values, part) => Float64Array.from(values).sort()[Math.ceil(part * (values.length - 1))];
  const mean = meanLongitude(places);
  const middle = [places.map(([lon]) => beside(lon, mean)), places.map(([, lat]) => lat)].map((each) =>
    quantile(each, 0.5),
  );
  const distances = places.map((place) => metresBetween(middle, place));
  const reach = Math.max(STRAY_TIMES * quantile(distances, 1 - share), LEAST_STRAY_M);
  return items.filter((_, index) => distances[index] <= reach);
}

/** @param {Place[]} places */
function meanLongitude(places) {
  const sum = (part) => places.reduce((total, [lon]) => total + part(lon * RADIANS), 0);
  return Math.atan2(sum(Math.sin), sum(Math.cos)) / RADIANS;
}

/**
 * Leaflet's bounds of `[lon, lat]` places, which may lie on both sides of the date line.
 * @param {Place[]} places
 */
export function boundsOf(places) {
  const middle = meanLongitude(places);
  return L.latLngBounds(places.map(([lon, lat]) => [lat, beside(lon, middle)]));
}
