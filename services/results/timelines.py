"""The results that are a row after a row for each animal, and how each becomes a table."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import polars as pl

from ethostream.services.pipeline.classifier import BEHAVIOUR
from ethostream.services.pipeline.names import CLASSIFIER, SMOOTHER, SPOT_FINDER, TRACKER
from ethostream.services.pipeline.smoother import POSITIONS
from ethostream.services.pipeline.spots import SPOTS
from ethostream.services.pipeline.tracker import STATES
from ethostream.services.profiles import Profile
from ethostream.services.results import behaviour, patterns, positions, states
from ethostream.streams.core.rows import Rows, Stream


class Timeline(NamedTuple):
    stage: str
    stream: Stream
    frame: Callable[[Rows, Mapping[int, str], Profile], pl.DataFrame]


TIMELINES = {
    timeline.stream.name: timeline
    for timeline in (
        Timeline(SMOOTHER, POSITIONS, positions.frame),
        Timeline(CLASSIFIER, BEHAVIOUR, behaviour.frame),
        Timeline(TRACKER, STATES, states.frame),
        Timeline(SPOT_FINDER, SPOTS, patterns.frame),
    )
}
