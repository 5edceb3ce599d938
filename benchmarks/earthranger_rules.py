"""Our rendering of the default rules of EarthRanger's 2022 analyzers. Each gives the times at which it opens."""

from collections.abc import Sequence

import numpy as np
import shapely

from ethostream.models.geodesy import EARTH_RADIUS_M, to_vectors
from ethostream.models.parameters import DAY, HOUR
from ethostream.streams.core.rows import Column, Rows


def _openings(fixes: Rows, on: Column) -> Column:
    return fixes["time"][on & ~np.r_[False, on[:-1]]]


def _points(fixes: Rows) -> Column:
    return EARTH_RADIUS_M * to_vectors(fixes["lon"].copy(), fixes["lat"].copy())


def geofence(fixes: Rows, zones: Sequence[shapely.Geometry]) -> Column:
    """Any fix outside, with no margin."""
    return _openings(fixes, ~shapely.contains_xy(shapely.union_all(zones), fixes["lon"], fixes["lat"]))


def immobility(fixes: Rows, zones: object) -> Column:
    """80% of the last 5 hours' fixes lie within 13 m of their centre."""
    points, firsts = _points(fixes), np.searchsorted(fixes["time"], fixes["time"] - 5 * HOUR)
    windows = (points[first : last + 1] for last, first in enumerate(firsts))
    still = [
        len(each) >= 10 and np.mean(np.linalg.norm(each - each.mean(axis=0), axis=1) <= 13) >= 0.8 for each in windows
    ]
    return _openings(fixes, np.array(still) & (firsts > 0))


def low_speed(fixes: Rows, zones: object) -> Column:
    """The median speed of the last 24 hours is under the animal's first percentile."""
    speeds = np.linalg.norm(np.diff(_points(fixes), axis=0), axis=1) / np.diff(fixes["time"])
    firsts = np.searchsorted(fixes["time"], fixes["time"][1:] - DAY)
    medians = np.array([np.median(speeds[min(first, last) : last + 1]) for last, first in enumerate(firsts)])
    return _openings(fixes[1:], (medians < np.percentile(speeds, 1)) & (firsts > 0))


RULES = {"fence": geofence, "immobile": immobility, "low_activity": low_speed}
