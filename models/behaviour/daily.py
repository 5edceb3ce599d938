"""Sums one animal's intervals by day."""

import numpy as np

from ethostream.models.compiled import Array
from ethostream.models.geodesy import EARTH_RADIUS_M, to_vectors
from ethostream.models.parameters import DAY, HOUR


def steps_m(positions: Array) -> Array:
    """Return the distance from each position to the next."""
    chords = np.linalg.norm(np.diff(to_vectors(positions["lon"].copy(), positions["lat"].copy()), axis=0), axis=1)
    metres: Array = 2 * EARTH_RADIUS_M * np.arcsin(np.minimum(chords / 2, 1))
    return metres


def midnights(first: int, last: int, lon: float) -> Array:
    """Return the borders of the days from `first` to `last`: solar midnight at the longitude, to the nearest hour."""
    ahead = round(lon / 15) * HOUR
    return np.arange((first + ahead) // DAY, (last - 1 + ahead) // DAY + 2) * DAY - ahead


def displacements_m(borders: Array, positions: Array, observed: Array) -> Array:
    """Return the straight line from where the animal was at the start of each day to where it was at its end.

    `observed` says which intervals between the positions are no gaps. A day that starts or ends in a gap counts from
    its first position or to its last, and one without a position or an observed border is NaN.
    """
    times, vectors = positions["time"], to_vectors(positions["lon"].copy(), positions["lat"].copy())
    following = np.searchsorted(times, borders)
    known = np.concatenate([[False], observed, [False]])[following]
    starts = np.where(known, borders, np.append(times, times[-1])[following])[:-1]
    ends = np.where(known, borders, times[np.maximum(following - 1, 0)])[1:]
    chords = np.linalg.norm(
        [np.interp(ends, times, axis) - np.interp(starts, times, axis) for axis in vectors.T], axis=0
    )
    metres: Array = np.where(ends > starts, 2 * EARTH_RADIUS_M * np.arcsin(np.minimum(chords / 2, 1)), np.nan)
    return metres


def sums_between(borders: Array, starts: Array, ends: Array, amounts: Array) -> Array:
    """Sum each column of `amounts` between borders. An interval that spans a border is shared out by time."""
    before = np.vstack([np.zeros(amounts.shape[1]), amounts.cumsum(axis=0)])
    current = np.minimum(np.searchsorted(ends, borders), len(ends) - 1)
    passed = np.clip((borders - starts[current]) / (ends[current] - starts[current]), 0, 1)
    sums: Array = np.diff(before[current] + passed[:, None] * amounts[current], axis=0)
    return sums
