// The way to an animal on foot. Where the person stands is known only to this browser.

import { circle, stroke, wash } from "../map/pen.js";
import { bearingOf, metresBetween } from "../map/view.js";
import { h } from "../page/dom.js";
import { distance } from "../page/format.js";
import { button } from "../page/parts.js";

const POINTS = ["north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west"];
const PERSON = "#1a66d6";

/** @param {{lon: number, lat: number}} place */
export const coordinates = ({ lon, lat }) => `${lat.toFixed(5)}, ${lon.toFixed(5)}`;

/** It holds the place alone, and no name. @param {{lon: number, lat: number}} place */
export function mapsAddress(place) {
  const [lat, lon] = coordinates(place).split(", ");
  if (/Android/.test(navigator.userAgent)) return `geo:${lat},${lon}?q=${lat},${lon}`;
  if (/iPhone|iPad|Macintosh/.test(navigator.userAgent))
    return `https://maps.apple.com/?ll=${lat},${lon}&q=${lat},${lon}`;
  return `https://www.openstreetmap.org/?mlat=${lat}&mlon=${lon}&zoom=16`;
}

/**
 * The map never moves to the person, since its tiles and shores would then tell where they are.
 * @param {() => void} changed @param {AbortSignal} signal
 */
export function wayFinder(changed, signal) {
  let /** @type {GeolocationCoordinates | null} */ here = null;
  let [watch, problem] = [null, ""];

  function stop() {
    if (watch !== null) navigator.geolocation.clearWatch(watch);
    [watch, here] = [null, null];
  }

  /** @param {GeolocationPositionError} error */
  function failed(error) {
    const denied = error.code === error.PERMISSION_DENIED;
    problem = denied
      ? "This browser may not use your location. Allow that in its settings."
      : "Your location is not known yet.";
    here = null;
    if (denied) stop();
    changed();
  }

  function start() {
    problem = isSecureContext ? "" : "A browser gives your location only to a console on HTTPS.";
    const found = ({ coords }) => {
      [here, problem] = [coords, ""];
      changed();
    };
    if (!problem) watch = navigator.geolocation.watchPosition(found, failed, { enableHighAccuracy: true });
    changed();
  }

  const ask = button("From here", start);
  signal.addEventListener("abort", stop);

  /** @param {Animal} animal */
  function describe(animal) {
    ask.hidden = watch !== null || animal.lon === null;
    if (animal.lon === null) return null;
    if (problem) return h("span.problem", problem);
    if (!here) return watch !== null && h("span.note", "Finding where you are…");
    const [from, to] = [
      [here.longitude, here.latitude],
      [animal.lon, animal.lat],
    ];
    const bearing = Math.round(bearingOf(from, to)) % 360;
    const way = `${distance(metresBetween(from, to))} ${POINTS[Math.round(bearing / 45) % POINTS.length]} of you`;
    return h("span.way", h("strong", way), h("span.note", ` · ${bearing}° true · you ±${distance(here.accuracy)}`));
  }

  /** @param {Pen} pen @param {View} view @param {Animal | null} animal */
  function paint(pen, view, animal) {
    if (!here) return;
    const [x, y] = [view.x(here.longitude), view.y(here.latitude)];
    if (animal?.lon != null) {
      // A dashed line to somewhere far off the map would take a browser seconds.
      const [toX, toY] = [view.x(animal.lon), view.y(animal.lat)];
      const share = Math.min((view.width + view.height) / Math.hypot(x - toX, y - toY), 1);
      stroke(pen, new Path2D(`M${toX} ${toY}l${share * (x - toX)} ${share * (y - toY)}`), PERSON, 2, [2, 6]);
    }
    wash(pen, circle(x, y, view.pixels(here.accuracy, here.latitude)), PERSON, 0.12);
    stroke(pen, circle(x, y, 6), "#fff", 5);
    wash(pen, circle(x, y, 6), PERSON);
  }

  return { ask, describe, paint };
}
