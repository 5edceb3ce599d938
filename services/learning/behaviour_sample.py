"""The bounded sample that the classifier learns from and is scored on: the fixes around labels, or the newest."""

from typing import NamedTuple

import numpy as np

from ethostream.models.parameters import DAY
from ethostream.services.learning.tracks import Tracks
from ethostream.streams.core.records import FIXES
from ethostream.streams.core.rows import LATEST, Column, Rows, Stream, in_order, join, take

NEWEST, ANIMALS_WITHOUT_LABELS = 14 * DAY, 20

MOST_WATCHES, MOST_WATCHED_FIXES, MOST_WATCHED_WINDOWS = 400, 300_000, 1_000_000
# The smoother needs these to learn the device's noise.
WARM_UP_FIXES, WARM_UP = 300, 4 * DAY


def newest_rows(stream: Stream, tracks: Tracks, animals: Column) -> Rows:
    chosen = animals[:ANIMALS_WITHOUT_LABELS].tolist()
    parts = [tracks.read(animal, tracks.last_time(animal) - NEWEST) for animal in chosen]
    return join([stream.blank(), *(part[-MOST_WATCHED_FIXES // len(chosen) :] for part in parts)])


class LabelledDay(NamedTuple):
    """One UTC day on which one animal has labels."""

    animal: int
    day: int
    labels: Rows
    since: int
    until: int
    """The positions from `since` to `until` describe the labelled intervals."""


def labelled_days(labels: Rows, margin: int) -> list[LabelledDay]:
    """The newest first."""
    firsts, lasts = labels["time"] // DAY, np.maximum(labels["end"] - 1, labels["time"]) // DAY
    spans = np.unique(np.column_stack([firsts, lasts, labels["animal"]]), axis=0).tolist()
    days = {(day, animal) for first, last, animal in spans for day in range(first, last + 1)}
    found = []
    for day, animal in sorted(days, reverse=True)[:MOST_WATCHES]:
        start, end = day * DAY, (day + 1) * DAY
        own = labels[slice(*(np.searchsorted(labels["animal"], animal, side) for side in ("left", "right")))]
        own = take(own, (own["end"] >= start - margin) & (own["time"] < end + margin))
        since, until = max(int(own["time"].min()), start), min(int(own["end"].max()), end)
        found.append(LabelledDay(animal, start, own, min(since, end) - margin, max(until, start) + margin))
    return found


def watched_rows(stream: Stream, tracks: Tracks, newest_first: list[LabelledDay]) -> Rows:
    """The fixes or the windows of the days with labels."""
    parts, count, covered = [stream.blank()], 0, dict[int, int]()
    warm_up, most = (WARM_UP, MOST_WATCHED_FIXES) if stream is FIXES else (0, MOST_WATCHED_WINDOWS)
    for watch in newest_first:
        own = tracks.read(watch.animal, watch.since - warm_up, min(watch.until, covered.get(watch.animal, LATEST) - 1))
        own = own[max(int(np.searchsorted(own["time"], watch.since)) - WARM_UP_FIXES, 0) :]
        if len(own):
            parts.append(own.copy())
            covered[watch.animal], count = int(own["time"][0]), count + len(own)
        if count >= most:
            break
    return in_order(join(parts))
