"""The bounded sample that the classifier learns from and is scored on: the fixes around labels, or the newest."""

from typing import NamedTuple

import numpy as np

from ethostream.models.parameters import DAY
from ethostream.services.learning.tracks import Tracks
from ethostream.streams.core.records import FIXES
from ethostream.streams.core.rows import LATEST, Column, Rows, in_order, join, take

NEWEST, ANIMALS_WITHOUT_LABELS = 14 * DAY, 20

MOST_WATCHES, MOST_WATCHED_FIXES = 400, 300_000
# The smoother needs these to learn the device's noise.
WARM_UP_FIXES, WARM_UP = 300, 4 * DAY


def newest_fixes(fixes: Tracks, animals: Column) -> Rows:
    chosen = animals[:ANIMALS_WITHOUT_LABELS].tolist()
    parts = [fixes.read(animal, fixes.last_time(animal) - NEWEST) for animal in chosen]
    return join([FIXES.blank(), *(part[-MOST_WATCHED_FIXES // len(chosen) :] for part in parts)])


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


def watched_fixes(fixes: Tracks, newest_first: list[LabelledDay]) -> Rows:
    parts, count, covered = [FIXES.blank()], 0, dict[int, int]()
    for watch in newest_first:
        own = fixes.read(watch.animal, watch.since - WARM_UP, min(watch.until, covered.get(watch.animal, LATEST) - 1))
        own = own[max(int(np.searchsorted(own["time"], watch.since)) - WARM_UP_FIXES, 0) :]
        if len(own):
            parts.append(own.copy())
            covered[watch.animal], count = int(own["time"][0]), count + len(own)
        if count >= MOST_WATCHED_FIXES:
            break
    return in_order(join(parts))
