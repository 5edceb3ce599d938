"""The labelled intervals that the classifier learns from and is scored on."""

import numpy as np

from ethostream.models.behaviour.examples import EXAMPLE, labelled
from ethostream.models.behaviour.features import LOOK_AHEAD, LOOK_BACK
from ethostream.models.behaviour.intervals import Intervals
from ethostream.models.behaviour.parameters import BEHAVIOURS, ClassifierParameters
from ethostream.models.parameters import DAY
from ethostream.services.learning.behaviour_sample import LabelledDay, labelled_days
from ethostream.services.learning.tracks import TracksInMemory
from ethostream.streams.core.rows import Rows, in_order, join, take

MOST_EXAMPLES = 4000


def labelled_days_of(labels: Rows, parameters: ClassifierParameters) -> list[LabelledDay]:
    return labelled_days(labels, margin=parameters.longest_gap + max(LOOK_BACK, LOOK_AHEAD))


def examples_of(watch: LabelledDay, intervals: Rows) -> Rows:
    labels = watch.labels
    codes = np.array([BEHAVIOURS.index(name.decode()) for name in labels["behaviour"]])
    own = take(intervals, (intervals["end"] > watch.day) & (intervals["time"] < watch.day + DAY))
    return labelled(own, labels["animal"], labels["time"], labels["end"], codes)


def pooled(parts: list[Rows]) -> Rows:
    """In order, each interval once, and evenly thinned if there are too many."""
    examples = in_order(join([np.zeros(0, EXAMPLE), *parts]))
    novel = np.ones(len(examples), bool)
    novel[1:] = (examples["animal"][1:] != examples["animal"][:-1]) | (examples["time"][1:] >= examples["end"][:-1])
    places = np.flatnonzero(novel)
    count = min(len(places), MOST_EXAMPLES)
    return take(examples, places[np.arange(count) * len(places) // max(count, 1)])


def examples_in(positions: Rows, labels: Rows, parameters: ClassifierParameters) -> Rows:
    intervals = TracksInMemory(Intervals(parameters).of_whole_tracks(positions))
    return pooled(
        [
            examples_of(watch, intervals.read(watch.animal, watch.since, watch.until))
            for watch in labelled_days_of(labels, parameters)
        ]
    )
