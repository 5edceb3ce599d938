"""The bounded sample to which the state model is fitted, so that a fit costs the same however much there is.

Tracks are cut into stretches on an absolute grid. Animals give one in turn, from anywhere in their track, until the
sample is full. The choice depends on the records alone, and a small population is taken whole.
"""

from collections import deque
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from ethostream.models.fix_rate import SLOWEST
from ethostream.models.states.parameters import TrackerParameters
from ethostream.services.learning import speed_sample
from ethostream.services.learning.tracks import Tracks, TracksInMemory
from ethostream.services.pipeline.motion import NO_WINDOWS, WINDOWS
from ethostream.streams.core.duplicates import deduplicate
from ethostream.streams.core.records import ACTIVITY, DIVES, FIXES, HAULOUTS, usable_fixes
from ethostream.streams.core.rows import LATEST, Column, Rows, in_order, join, key_of, take
from ethostream.streams.core.stage import INTAKE
from ethostream.streams.store.population import PopulationStore

STEPS_A_STRETCH = 64
MOST_STEPS, MOST_FIXES = 4000, 40_000
STORED_STRETCHES = 1024
"""How far back from an animal's last fix the store is searched."""

Records = dict[str, Rows]


def sample_records(records: Mapping[str, Rows], parameters: TrackerParameters) -> Records:
    fixes = TracksInMemory(records[FIXES.name])
    step = _usual_step(fixes, np.unique(fixes.animals), parameters)
    span = STEPS_A_STRETCH * step

    def stretches(animal: int) -> Iterator[Rows]:
        for number in _shuffled(animal, np.unique(fixes.read(animal)["time"] // span)):
            yield fixes.read(animal, number * span, (number + 1) * span - 1)

    chosen = _take_turns(np.unique(fixes.animals), stretches, step, parameters.step)
    sensors = {stream.name: records.get(stream.name, stream.blank()) for stream in (HAULOUTS, DIVES, ACTIVITY)}
    sensors |= {WINDOWS.name: windows} if len(windows := records.get(WINDOWS.name, NO_WINDOWS)) else {}
    sampled = np.unique(chosen["animal"])
    return {FIXES.name: chosen} | {name: take(rows, np.isin(rows["animal"], sampled)) for name, rows in sensors.items()}


def sample_store(population: PopulationStore, parameters: TrackerParameters) -> Records:
    fixes, everyone = population.series(FIXES), population.progress(INTAKE).everyone()["animal"]
    step = _usual_step(fixes, everyone, parameters)
    span = STEPS_A_STRETCH * step

    def stretches(animal: int) -> Iterator[Rows]:
        if len(first := fixes.read(animal, limit=1)):
            last = fixes.last_time(animal) // span
            numbers = np.arange(max(first["time"][0] // span, last - STORED_STRETCHES), last + 1)
            for number in _shuffled(animal, numbers):
                yield fixes.read(animal, number * span, (number + 1) * span - 1)

    chosen = _take_turns(everyone, stretches, step, parameters.step)
    animals, numbers = np.unique(np.column_stack([chosen["animal"], chosen["time"] // span]), axis=0).T
    sample = {FIXES.name: chosen}
    for stream in (DIVES, ACTIVITY):
        found = population.series(stream).overlapping(animals, numbers * span - 1, (numbers + 1) * span)
        sample[stream.name] = deduplicate(stream, found)
    windows = population.series(WINDOWS).overlapping(animals, numbers * span - 1, (numbers + 1) * span)
    if len(windows):
        distinct = np.unique(np.column_stack([windows["animal"], windows["time"]]), axis=0, return_index=True)[1]
        sample[WINDOWS.name] = take(windows, distinct)
    # The counter and the usual rate need an animal's haulouts unbroken.
    whole = np.unique(animals)
    sample[HAULOUTS.name] = population.series(HAULOUTS).overlapping(whole, 0 * whole, np.full_like(whole, LATEST))
    return sample


def _usual_step(fixes: Tracks, animals: Column, parameters: TrackerParameters) -> int:
    """The length of the steps in which most time passes, as a whole number of the grid's."""
    if not parameters.steps_follow_fix_rate:
        return parameters.step
    intervals = [np.diff(stretch["time"]) for stretch in speed_sample.stretches(fixes, animals)]
    lengths = np.sort(np.concatenate([[parameters.step], *intervals]))
    passed = np.cumsum(lengths[lengths <= max(SLOWEST, parameters.step)])
    return max(round(int(lengths[np.searchsorted(passed, passed[-1] / 2)]) / parameters.step), 1) * parameters.step


def _shuffled(animal: int, numbers: Column) -> list[int]:
    return sorted(numbers.tolist(), key=lambda number: key_of(f"{animal} {number}"))


def _take_turns(animals: Column, stretches: Callable[[int], Iterator[Rows]], step: int, shortest_step: int) -> Rows:
    waiting, chosen, steps, count = deque(map(stretches, animals.tolist())), [FIXES.blank()], 0, 0
    while waiting and steps < MOST_STEPS and count < MOST_FIXES:
        own = waiting.popleft()
        if (stretch := next(own, None)) is None:
            continue
        waiting.append(own)
        fixes = usable_fixes(stretch)
        if len(fixes):
            first, last = fixes["time"][[0, -1]] // step
            # A collar that reports every second must not fill the sample before it has enough steps.
            chosen.append(fixes[:: -(-len(fixes) * 16 // MOST_FIXES)])
            steps, count = (
                steps + max(last - first + 1, len(np.unique(fixes["time"] // shortest_step))),
                count + len(chosen[-1]),
            )
    return in_order(join(chosen))
