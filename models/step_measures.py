"""The length of each step of a path, the turn between two, and how far off a point between two fixes may be."""

import math

import numpy as np

from ethostream.models.compiled import Array
from ethostream.models.geodesy import EARTH_RADIUS_M, to_vectors

NEIGHBOURS = 4
"""On each side, the fixes from which the animal's straying is judged."""
ONE_SIDED_SHARE = 1.645 / 2.448
"""Seen from far off, only the far side of a 95% circle matters, and this share of its radius holds 95%."""


def turns(lon: Array, lat: Array) -> Array:
    """Return the turn at each point but the two ends, in radians to the left.

    >>> turns(np.array([0.0, 1.0, 1.0]), np.array([0.0, 0.0, 1.0])).round(3)
    array([1.571])
    """
    points = to_vectors(lon.copy(), lat.copy())
    poles = np.cross(points[:-1], np.diff(points, axis=0))
    left, ahead = np.vecdot(np.cross(poles[:-1], poles[1:]), points[1:-1]), np.vecdot(poles[:-1], poles[1:])
    angles: Array = np.arctan2(left, ahead)
    return angles


def radii95_m(points: Array, positions: Array, reach: int) -> Array:
    """Return the radius around each point that holds the animal at its time, by one animal's smoothed positions.

    It joins the point's distance from the track, the track's own radius, and a Brownian bridge between two fixes.
    The bridge's variance comes from how far the nearby fixes lie off the line between their neighbours (Kranstauber
    et al. 2012). Fixes further than `reach` from the point say nothing; where too few are left, the radius is NaN.
    """
    times, asked = positions["time"], points["time"]
    if len(times) < 3:
        return np.full(len(points), np.nan)
    track = EARTH_RADIUS_M * to_vectors(positions["lon"].copy(), positions["lat"].copy())
    before = np.clip(np.searchsorted(times, asked, "right") - 1, 0, len(times) - 2)
    along, bridge = _bridge(asked, times[before], times[before + 1])
    on_track = track[before] + along[:, None] * (track[before + 1] - track[before])
    on_track *= EARTH_RADIUS_M / np.linalg.norm(on_track, axis=1, keepdims=True)
    off_track = EARTH_RADIUS_M * to_vectors(points["lon"].copy(), points["lat"].copy()) - on_track

    middle, spans = _bridge(times[1:-1], times[:-2], times[2:])
    strayed = track[1:-1] - track[:-2] - middle[:, None] * (track[2:] - track[:-2])
    nearby = before[:, None] + np.arange(-NEIGHBOURS, NEIGHBOURS)
    known = (nearby >= 0) & (nearby < len(spans))
    nearby = nearby.clip(0, len(spans) - 1)
    known &= (times[nearby] >= asked[:, None] - reach) & (times[nearby + 2] <= asked[:, None] + reach)
    squares, total = ((each[nearby] * known).sum(axis=1) for each in (np.vecdot(strayed, strayed), spans))
    # An estimated variance gives a plane Student-t, with two degrees of freedom for each fix behind it.
    freedom = 2 * np.maximum(known.sum(axis=1), 1)
    variance = bridge * squares / (2 * np.where(total > 0, total, math.nan))
    of_track = np.interp(asked, times, positions["radius95_m"])
    around, away = (
        np.sqrt(of_track**2 + variance * freedom * (20 ** (2 / freedom) - 1)),
        np.linalg.norm(off_track, axis=1),
    )
    radii: Array = np.sqrt(away**2 + around**2 + 2 * ONE_SIDED_SHARE * away * around)
    return radii


def _bridge(times: Array, starts: Array, ends: Array) -> tuple[Array, Array]:
    """Return how far along its interval each time is, and a unit bridge's variance there or beyond the ends."""
    lengths = np.maximum(ends - starts, 1)
    along = np.clip((times - starts) / lengths, 0, 1)
    return along, lengths * along * (1 - along) + np.maximum(starts - times, 0) + np.maximum(times - ends, 0)
