"""Pairs labels with the intervals and the windows that they describe."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ethostream.models.behaviour.features import FEATURES
from ethostream.models.behaviour.intervals import INTERVAL
from ethostream.models.behaviour.joining import JOINED
from ethostream.models.behaviour.motion_features import OF_SAMPLES
from ethostream.models.behaviour.parameters import BEHAVIOURS
from ethostream.models.behaviour.windows import OF_COUNTS, SAMPLES
from ethostream.models.compiled import Array, kernel
from ethostream.models.parameters import SECOND

_LABEL = [("behaviour", "i1"), ("pure", "?")]
EXAMPLE = np.dtype([*INTERVAL.descr, *_LABEL])
"""A labelled interval with its dominant behaviour. It is `pure` if no label says otherwise."""
WINDOW_EXAMPLE = np.dtype([*JOINED.descr, *_LABEL])


class Examples(NamedTuple):
    """All that labels teach, each in the order of animal and time."""

    intervals: Array = np.zeros(0, EXAMPLE)
    windows: Array = np.zeros(0, WINDOW_EXAMPLE)

    def kinds(self) -> Iterator[Array]:
        """Yield the intervals, and then the windows of each kind of sensor, as far as there are any."""
        yield from [self.intervals] if len(self.intervals) else []
        yield from (self.windows[self.windows["sensor"] == sensor] for sensor in np.unique(self.windows["sensor"]))


def are_windows(rows: Array) -> bool:
    return "sensor" in (rows.dtype.names or ())


def inputs_of(examples: Array) -> tuple[str, ...]:
    """Name the features that examples of one kind have of their own: a window's are those of its sensor."""
    if not are_windows(examples):
        return FEATURES
    return OF_SAMPLES if examples["sensor"][0] == SAMPLES else OF_COUNTS


def labelled(rows: Array, animals: Array, starts: Array, ends: Array, behaviours: Array) -> Array:
    """Return the intervals or the joined windows that have a label, as examples.

    A label counts when it covers half of the row, or half of it lies within. A point label has no length. Of the time
    that a burst stands for, only that which it measured counts.
    """
    first, stop = (np.searchsorted(rows["animal"], animals, side) for side in ("left", "right"))
    labels = np.column_stack([first, stop, starts, ends, behaviours]).astype(np.int64)
    if are_windows(rows):
        until = np.minimum(rows["time"] + (SECOND * rows["measured_s"].astype(float)).astype(np.int64), rows["end"])
        usable, dtype = ~np.isnan(rows["motion"][:, 0]), WINDOW_EXAMPLE
    else:
        until, usable, dtype = rows["end"].copy(), rows["observed"], EXAMPLE
    seen, counted = _tally(rows["time"].copy(), until, labels)
    chosen = counted & usable
    examples = np.zeros(chosen.sum(), dtype)
    examples[list(rows.dtype.names or ())] = rows[chosen]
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
