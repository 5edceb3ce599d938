"""Zones that a reader can check by eye."""

import numpy as np
import shapely

from ethostream.services.inputs.files.zones import Zone
from tests.support.tracks import HOME, track


def square(east, north, half_m, origin=HOME):
    corners = track(np.array([east, north]) + half_m * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]), origin=origin)
    return shapely.Polygon(
        np.column_stack([origin[0] + (corners["lon"] - origin[0] + 180) % 360 - 180, corners["lat"]])
    )


def paddock(name="Home", east=0, half_m=300, **more):
    return Zone(name, square(east, 0, half_m), **more)
