"""The bounded sample to which the smoother's speeds are fitted."""

from collections.abc import Iterator

from ethostream.models.parameters import DAY
from ethostream.services.learning.tracks import Tracks
from ethostream.streams.core.records import usable_fixes
from ethostream.streams.core.rows import Column, Rows

STRETCHES, FIXES_A_STRETCH, RECENT = 20, 100, 365 * DAY
GOLDEN_RATIO = 0.618034


def stretches(fixes: Tracks, animals: Column) -> Iterator[Rows]:
    """Runs of usable fixes that do not overlap, spread over the animals and over the last year of their tracks."""
    chosen = animals[:STRETCHES].tolist()
    for number, animal in enumerate(chosen):
        last = fixes.last_time(animal)
        oldest = fixes.read(animal, last - RECENT, limit=1)
        if not len(oldest):
            continue
        count, first = STRETCHES // len(chosen) + (number < STRETCHES % len(chosen)), int(oldest["time"][0])
        # Animals start at different points, or a herd would be seen at one time of day.
        shift, free = number * GOLDEN_RATIO % 1 * 0.8, first
        for part in range(count):
            since = max(first + int((last - first) * (part + shift) / count), free)
            if len(run := fixes.read(animal, since, limit=FIXES_A_STRETCH)):
                free = int(run["time"][-1]) + 1
                yield usable_fixes(run)
