"""Pairs labels with the intervals that they describe."""

import numpy as np

from ethostream.models.behaviour.intervals import INTERVAL
from ethostream.models.behaviour.parameters import BEHAVIOURS
from ethostream.models.compiled import Array, kernel

EXAMPLE = np.dtype([*INTERVAL.descr, ("behaviour", "i1"), ("pure", "?")])
"""A labelled interval with its dominant behaviour. It is `pure` if no label says otherwise."""


def labelled(intervals: Array, animals: Array, starts: Array, ends: Array, behaviours: Array) -> Array:
    """Return the intervals that have a label, as EXAMPLE rows.

    A label counts when it covers half of the interval, or half of it lies within. A point label has no length.
    """
    first, stop = (np.searchsorted(intervals["animal"], animals, side) for side in ("left", "right"))
    labels = np.column_stack([first, stop, starts, ends, behaviours]).astype(np.int64)
    seen, counted = _tally(intervals["time"].copy(), intervals["end"].copy(), labels)
    chosen = counted & intervals["observed"]
    examples = np.zeros(chosen.sum(), EXAMPLE)
    examples[list(INTERVAL.names or ())] = intervals[chosen]
    examples["behaviour"], examples["pure"] = seen[chosen].argmax(axis=1), np.count_nonzero(seen[chosen], axis=1) == 1
    return examples


@kernel
def _tally(starts: Array, ends: Array, labels: Array) -> tuple[Array, Array]:
    """Measure how long each behaviour was seen in each interval, and whether any label counts for it."""
    seen, counted = np.zeros((len(starts), len(BEHAVIOURS)), np.int64), np.zeros(len(starts), np.bool_)
    for first, stop, start, end, behaviour in labels:
        index = first + np.searchsorted(ends[first:stop], start, side="right")
        while index < stop and starts[index] < max(end, start + 1):
            shared = min(end, ends[index]) - max(start, starts[index])
            counted[index] |= 2 * shared >= min(end - start, ends[index] - starts[index])
            seen[index, behaviour] += max(shared, 1)
            index += 1
    return seen, counted
