// What the console's maps stand on: the chosen tiles, and shores from the service itself.

const MOST_KEPT = 12;

/** @param {Api} api @param {Tiles | null} tiles */
export function liveGround(api, tiles) {
  const kept = new Map();
  let newest = null;

  /** Boxes lie on a grid, so that a small move of the map asks for nothing. */
  function coast([west, south, east, north], arrived) {
    const step = 2 ** Math.ceil(Math.log2(Math.max(east - west, north - south) / 3));
    const [down, up] = [(degrees) => Math.floor(degrees / step) * step, (degrees) => Math.ceil(degrees / step) * step];
    const box = { west: down(west), south: Math.max(down(south), -90), east: up(east), north: Math.min(up(north), 90) };
    const key = JSON.stringify(box);
    if (!kept.has(key)) {
      if (kept.size >= MOST_KEPT) kept.delete(kept.keys().next().value);
      const entry = { found: null };
      // A map without shores still works, and the connection's light tells of the failure.
      entry.asked = api.get("coast", box).then(
        (found) => (newest = entry.found = found),
        () => void kept.delete(key),
      );
      kept.set(key, entry);
    }
    const { found, asked } = kept.get(key);
    if (!found) asked.then((shores) => shores && arrived());
    const overlaps =
      newest && newest.box[0] < east && newest.box[2] > west && newest.box[1] < north && newest.box[3] > south;
    return found ?? (overlaps ? newest : null);
  }

  return { tiles, coast };
}
