"""Outlines the area of a pattern's stage, as a geometry for GeoJSON."""

import math

import numpy as np
import shapely

from ethostream.models.compiled import Array, kernel
from ethostream.models.geodesy import centre, from_local, to_local

GLOBE = shapely.box(-180, -90, 180, 90)
LEAST_VERTICES = 24
GRID_DEGREES = 1e-6


def hull(lon: Array, lat: Array, margin_m: float) -> shapely.Geometry:
    """Return the convex hull of the points, widened by the margin. It is cut at 180°, as RFC 7946 asks."""
    origin = centre(lon, lat)
    local = _all_to_local(*origin, lon.copy(), lat.copy())
    # A line through the points has their hull, and is far quicker to build than as many point objects.
    outline = shapely.linestrings(np.vstack([local, local[0]])).convex_hull.buffer(margin_m, quad_segs=3).exterior
    ring = _all_from_local(*origin, shapely.get_coordinates(outline.segmentize(outline.length / LEAST_VERTICES)))
    ring[:, 0] = np.unwrap(ring[:, 0], period=360)
    if abs(ring[-1, 0] - ring[0, 0]) > 180:
        pole = math.copysign(90, origin[1])
        ring = np.vstack([ring, [ring[-1, 0], pole], [ring[0, 0], pole]])
    shifts = (-360, 0, 360) if np.abs(ring[:, 0]).max() > 180 else (0,)
    copies = [shapely.make_valid(shapely.Polygon(ring + np.array([shift, 0]))) for shift in shifts]
    area = shapely.union_all([copy.intersection(GLOBE) for copy in copies], grid_size=GRID_DEGREES)
    return shapely.orient_polygons(shapely.set_precision(area.buffer(0), GRID_DEGREES))


@kernel
def _all_to_local(origin_lon: float, origin_lat: float, lon: Array, lat: Array) -> Array:
    metres = np.empty((len(lon), 2))
    for index in range(len(lon)):
        metres[index, 0], metres[index, 1] = to_local(origin_lon, origin_lat, lon[index], lat[index])
    return metres


@kernel
def _all_from_local(origin_lon: float, origin_lat: float, metres: Array) -> Array:
    degrees = np.empty_like(metres)
    for index in range(len(metres)):
        degrees[index, 0], degrees[index, 1] = from_local(origin_lon, origin_lat, metres[index, 0], metres[index, 1])
    return degrees
