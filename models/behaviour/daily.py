"""Sums one animal's intervals by day."""

import numpy as np

from ethostream.models.compiled import Array
from ethostream.models.parameters import DAY, HOUR


def midnights(first: int, last: int, lon: float) -> Array:
    """Return the borders of the days from `first` to `last`: solar midnight at the longitude, to the nearest hour."""
    ahead = round(lon / 15) * HOUR
    return np.arange((first + ahead) // DAY, (last - 1 + ahead) // DAY + 2) * DAY - ahead


def sums_between(borders: Array, starts: Array, ends: Array, amounts: Array) -> Array:
    """Sum each column of `amounts` between borders. An interval that spans a border is shared out by time."""
    before = np.vstack([np.zeros(amounts.shape[1]), amounts.cumsum(axis=0)])
    current = np.minimum(np.searchsorted(ends, borders), len(ends) - 1)
    passed = np.clip((borders - starts[current]) / (ends[current] - starts[current]), 0, 1)
    sums: Array = np.diff(before[current] + passed[:, None] * amounts[current], axis=0)
    return sums
