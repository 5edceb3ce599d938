"""Tells an import of history from a live feed, and so from when a new model version applies.

A live population keeps the results that it has shown. History that arrives all at once has shown none, and gets the
fit that `run` would give it.
"""

from ethostream.models.parameters import DAY, HOUR
from ethostream.streams.core.records import FIXES
from ethostream.streams.core.rows import EARLIEST
from ethostream.streams.core.stage import INTAKE
from ethostream.streams.store.database import PopulationHandle
from ethostream.streams.store.models import LastFit
from ethostream.streams.store.population import PopulationStore

HISTORY = "history"
"""Its note among the learners' own: the hours tracked up to `time`, and when history last arrived."""
MEASURED_ANIMALS, MOST_WATCHED_ANIMALS = 50, 10_000
LEAST_GROWTH, LEAST_HOURS = 1.05, 48
DORMANT_AFTER = 7 * DAY


def watch(handle: PopulationHandle, now: int) -> None:
    """Note it if the past has grown. A very large population is looked at only once a day."""
    with handle.reading() as population:
        last = population.models.last_fit(HISTORY)
        due = last.time is None or not 0 <= now - last.time < DAY
        if not due and last.sample_digest == "large":
            return
        animals = population.progress(INTAKE).everyone()["animal"]
        fixes, spans = population.series(FIXES), []
        for animal in animals[:MEASURED_ANIMALS].tolist():
            if len(first := fixes.read(animal, limit=1)):
                spans.append((int(first["time"][0]), fixes.last_time(animal)))

    def hours_until(time: int) -> int:
        return sum(max(min(end, time) - start, 0) for start, end in spans) // HOUR

    grown = last.time is not None and hours_until(last.time) > LEAST_GROWTH * (last.sample_size or 0) + LEAST_HOURS
    if due or grown:
        size = "large" if len(animals) > MOST_WATCHED_ANIMALS else None
        with handle.writing() as population:
            population.models.note_fit(
                HISTORY, LastFit(now, hours_until(now), size, now if grown else last.drift_noticed)
            )


def has_arrived(population: PopulationStore, last: LastFit) -> bool:
    """Whether history has arrived since a learner's last fit."""
    arrived = population.models.last_fit(HISTORY).drift_noticed
    return arrived is not None and (last.time is None or last.time < arrived)


def is_dormant(population: PopulationStore, now: int) -> bool:
    """Whether all tracks ended long ago, so that a version that applied from now would apply to nothing."""
    return population.progress(INTAKE).newest_input() < now - DORMANT_AFTER


def applies_from(population: PopulationStore, stage: str, last: LastFit, now: int) -> int:
    """The time from which a new fit applies.

    A stage's first fit also takes the place of the profile's values, unless that would hold up a very large live herd.
    """
    first = not population.models.versions([stage]) and not population.progress(INTAKE).has_met(MOST_WATCHED_ANIMALS)
    return EARLIEST if first or has_arrived(population, last) or is_dormant(population, now) else now
