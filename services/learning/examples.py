"""The labelled intervals and windows that the classifier learns from and is scored on."""

from collections.abc import Sequence

import numpy as np

from ethostream.models.behaviour.examples import Examples, labelled
from ethostream.models.behaviour.features import LOOK_AHEAD, LOOK_BACK
from ethostream.models.behaviour.intervals import Intervals
from ethostream.models.behaviour.joining import joined
from ethostream.models.behaviour.parameters import BEHAVIOURS, ClassifierParameters
from ethostream.models.parameters import DAY
from ethostream.services.learning.behaviour_sample import LabelledDay, labelled_days
from ethostream.services.learning.tracks import TracksInMemory
from ethostream.streams.core.rows import Rows, in_order, join, take

MOST_EXAMPLES = 4000


def labelled_days_of(labels: Rows, parameters: ClassifierParameters) -> list[LabelledDay]:
    return labelled_days(labels, margin=parameters.longest_gap + max(LOOK_BACK, LOOK_AHEAD))


def examples_of(watch: LabelledDay, intervals: Rows, windows: Rows) -> Examples:
    labels = watch.labels
    codes = np.array([BEHAVIOURS.index(name.decode()) for name in labels["behaviour"]])

    def of_the_day(rows: Rows) -> Rows:
        own = take(rows, (rows["end"] > watch.day) & (rows["time"] < watch.day + DAY))
        return labelled(own, labels["animal"], labels["time"], labels["end"], codes)

    return Examples(of_the_day(intervals), *([of_the_day(joined(windows, intervals))] if len(windows) else []))


def pooled(parts: Sequence[Examples]) -> Examples:
    """In order, each interval and window once, and evenly thinned if there are too many."""
    return Examples(*map(_pooled, zip(Examples(), *parts, strict=True)))


def _pooled(parts: Sequence[Rows]) -> Rows:
    examples = in_order(join(parts))
    novel = np.ones(len(examples), bool)
    novel[1:] = (examples["animal"][1:] != examples["animal"][:-1]) | (examples["time"][1:] >= examples["end"][:-1])
    places = np.flatnonzero(novel)
    count = min(len(places), MOST_EXAMPLES)
    return take(examples, places[np.arange(count) * len(places) // max(count, 1)])


def examples_in(positions: Rows, windows: Rows, labels: Rows, parameters: ClassifierParameters) -> Examples:
    tracks = TracksInMemory(Intervals(parameters).of_whole_tracks(positions)), TracksInMemory(windows)
    return pooled(
        [
            examples_of(watch, *(each.read(watch.animal, watch.since, watch.until) for each in tracks))
            for watch in labelled_days_of(labels, parameters)
        ]
    )
