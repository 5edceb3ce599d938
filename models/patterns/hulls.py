"""Outlines the area of a pattern's stage, as a geometry for GeoJSON."""

import numpy as np
import shapely

from ethostream.models.compiled import Array
from ethostream.models.geodesy import centre
from ethostream.models.outlines import all_to_local, enclosed

LEAST_VERTICES = 24


def hull(lon: Array, lat: Array, margin_m: float) -> shapely.Geometry:
    """Return the convex hull of the points, widened by the margin. It is cut at 180°, as RFC 7946 asks."""
    origin = centre(lon, lat)
    local = all_to_local(*origin, lon.copy(), lat.copy())
    # A line through the points has their hull, and is far quicker to build than as many point objects.
    outline = shapely.linestrings(np.vstack([local, local[0]])).convex_hull.buffer(margin_m, quad_segs=3).exterior
    return enclosed(origin, shapely.get_coordinates(outline.segmentize(outline.length / LEAST_VERTICES)))
