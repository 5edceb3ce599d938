"""Moves whole arrays between degrees and a frame of metres, and makes geometries for GeoJSON of outlines in it."""

import math

import numpy as np
import shapely

from ethostream.models.compiled import Array, kernel
from ethostream.models.geodesy import from_local, to_local

GLOBE = shapely.box(-180, -90, 180, 90)
GRID_DEGREES = 1e-6


def enclosed(origin: tuple[float, float], metres: Array) -> shapely.Geometry:
    """Return the area inside a closed ring of metres, in degrees. It is cut at 180°, as RFC 7946 asks."""
    ring = all_from_local(*origin, metres)
    ring[:, 0] = np.unwrap(ring[:, 0], period=360)
    if abs(ring[-1, 0] - ring[0, 0]) > 180:
        pole = math.copysign(90, origin[1])
        ring = np.vstack([ring, [ring[-1, 0], pole], [ring[0, 0], pole]])
    shifts = (-360, 0, 360) if np.abs(ring[:, 0]).max() > 180 else (0,)
    copies = [shapely.make_valid(shapely.Polygon(ring + np.array([shift, 0]))) for shift in shifts]
    area = shapely.union_all([copy.intersection(GLOBE) for copy in copies], grid_size=GRID_DEGREES)
    return shapely.orient_polygons(shapely.set_precision(area.buffer(0), GRID_DEGREES))


@kernel
def all_to_local(origin_lon: float, origin_lat: float, lon: Array, lat: Array) -> Array:
    """Return the points as rows of metres east and north of the origin."""
    metres = np.empty((len(lon), 2))
    for index in range(len(lon)):
        metres[index, 0], metres[index, 1] = to_local(origin_lon, origin_lat, lon[index], lat[index])
    return metres


@kernel
def all_from_local(origin_lon: float, origin_lat: float, metres: Array) -> Array:
    """Return rows of metres east and north of the origin as rows of longitude and latitude."""
    degrees = np.empty_like(metres)
    for index in range(len(metres)):
        degrees[index, 0], degrees[index, 1] = from_local(origin_lon, origin_lat, metres[index, 0], metres[index, 1])
    return degrees
