"""One population's stored results, at one moment."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import count, pairwise

import numpy as np
import polars as pl

from ethostream.services.pipeline.classifier import BEHAVIOUR, with_windows
from ethostream.services.pipeline.declaration import ResultTable
from ethostream.services.pipeline.motion import MOTION_SENSOR, WINDOWS
from ethostream.services.pipeline.topology import RESULT_TABLES, plan_for
from ethostream.services.profiles import Profile
from ethostream.streams.core.population import PopulationConfig
from ethostream.streams.core.records import FIXES
from ethostream.streams.core.rows import EARLIEST, LATEST, Column, Rows, Stream, bounds_of, join, take, with_finality
from ethostream.streams.core.stage import INTAKE
from ethostream.streams.runtime.plan import Plan
from ethostream.streams.runtime.provisional import provisional_rows
from ethostream.streams.store.population import PopulationStore

Files = dict[str, pl.DataFrame | str]
"""By file name: a table, or the whole text."""


PART_BYTES, LEAST_BYTES_AN_ANIMAL = 1_000_000, 500
"""Of stored fixes and windows, which take about 25 each."""


class StoredResults:
    """A snapshot of one population."""

    def __init__(self, population: PopulationStore) -> None:
        self.population, unlearned = population, population.config(versions_of=())
        self.profile = Profile.model_validate_json(unlearned.profile)
        self.writers = {stream.name: stage for stage, stream in plan_for(unlearned).outputs.items()}
        """The stage that writes each stream."""
        self._only_part: Part | None = None

    @cached_property
    def config(self) -> PopulationConfig:
        """With every model version, of which there may be thousands."""
        return self.population.config()

    @cached_property
    def plan(self) -> Plan:
        return plan_for(self.config)

    @cached_property
    def tables(self) -> list[ResultTable]:
        """Those that the profile gives, and that the animals have a sensor for."""
        return [
            each
            for name, each in RESULT_TABLES.items()
            if name in self.writers and (not each.optional or len(self.sensed))
        ]

    @cached_property
    def sensed(self) -> Column:
        """The animals whose motion sensor has reported."""
        progress = self.population.progress(MOTION_SENSOR).everyone()
        animals: Column = progress["animal"][progress["until"] > EARLIEST]
        return animals

    @cached_property
    def names(self) -> dict[int, str]:
        return self.population.names.of()

    def rows(self, stream: Stream) -> Rows:
        """All of a stream, as a part gives it."""
        if self._only_part:
            return self._only_part.rows(stream)
        return Part(self, np.array(sorted(self.names), np.int64), [stream]).rows(stream)

    def parts(self, since: int = EARLIEST, until: int = LATEST, wanted: Sequence[Stream] = ()) -> Iterator["Part"]:
        """Go through all animals by name, as many at a time as fit in memory.

        Rows outside the period may be lacking, and so may the stages' outputs that are not `wanted`, if any are.
        """
        whole, streams = (since, until) == (EARLIEST, LATEST), wanted or [table.stream for table in self.tables]
        if whole and self._only_part:
            yield self._only_part
            return
        keys = np.array(sorted(self.names, key=self.names.__getitem__), np.int64)
        measured = (FIXES, WINDOWS) if len(self.sensed) else (FIXES,)
        sizes = LEAST_BYTES_AN_ANIMAL + sum(self.population.series(each).sizes(keys, since, until) for each in measured)
        groups = np.split(keys, np.flatnonzero(np.diff((np.cumsum(sizes) - sizes) // PART_BYTES)) + 1)
        for animals in groups:
            part = Part(self, np.sort(animals), streams, None if whole else (since, until))
            self._only_part = part if whole and not wanted and len(groups) == 1 else self._only_part
            yield part

    def one_animal(self, stream: Stream, animal: int, since: int, until: int, limit: int | None = None) -> Rows:
        """A stage's rows from `since` up to `until`, as `rows` gives them. If `limit` are final, no more are read."""
        if not self._is_filled(stream, animal):
            return self._starting(stream, animal, since, until, limit)
        # An interval may hide any number of windows, so more are read until the page is full or none are left.
        for most in (limit and limit * 4**tries + 1 for tries in count()):
            intervals, windows = (self._around(each, animal, since, until, most) for each in (BEHAVIOUR, WINDOWS))
            cut_short = (rows["time"][-1] for rows in (intervals, windows) if most and rows["final"].sum() >= most)
            known_until, rows = min([until, *cut_short]), with_windows(intervals, windows)
            rows = take(rows, (rows["time"] >= since) & (rows["time"] < known_until))
            if known_until == until or rows["final"].sum() >= (limit or 0):
                return rows[:limit] if limit and rows["final"].sum() >= limit else rows
        raise AssertionError

    def filled(self, stream: Stream, rows: Rows, animal: int, since: int, until: int) -> Rows:
        """One animal's rows of a period, with those that `rows` would add for its motion sensor."""
        if not self._is_filled(stream, animal):
            return rows
        return with_windows(rows, self._around(WINDOWS, animal, since, until))

    def _is_filled(self, stream: Stream, animal: int | None = None) -> bool:
        """Whether a motion sensor's windows belong among a stream's rows."""
        return stream is BEHAVIOUR and bool(len(self.sensed) if animal is None else animal in self.sensed)

    def _starting(self, stream: Stream, animal: int, since: int, until: int, limit: int | None) -> Rows:
        final = self.population.series(stream).read(animal, since, until - 1, limit)
        pending = final[:0]
        if limit is None or len(final) < limit:
            pending = provisional_rows(self.population, self.plan.leading_to(stream), np.array([animal]))[stream.name]
        return _marked(self.population, stream, final, pending[(pending["time"] >= since) & (pending["time"] < until)])

    def _around(self, stream: Stream, animal: int, since: int, until: int, limit: int | None = None) -> Rows:
        """The rows that start in a period, with that which runs into it and the next two after it."""
        before = np.array([max(since, EARLIEST + 1) - 1])
        running = self.population.series(stream).overlapping(np.array([animal]), before, before)["time"]
        rows = self._starting(stream, animal, int(running.min(initial=since)), until, limit)
        if until >= LATEST or (limit and rows["final"].sum() >= limit):
            return rows
        return join([rows, self._starting(stream, animal, until, LATEST, 2)])


class Part:
    """Some of a population's animals, whose streams are each read at most once."""

    def __init__(
        self, source: StoredResults, animals: Column, wanted: Sequence[Stream], period: tuple[int, int] | None = None
    ) -> None:
        """Of the stages' outputs, only the `wanted` ones can be asked for."""
        self.population, self.profile, self.names = source.population, source.profile, source.names
        self.tables, self.animals, self._period = source.tables, animals, period
        self._plan, self._writers, self._sensed = source.plan, source.writers, np.intersect1d(animals, source.sensed)
        self._wanted = [stream for stream in wanted if stream is not WINDOWS and stream.name in source.writers]
        self._rows: dict[str, Rows] = {}

    def rows(self, stream: Stream) -> Rows:
        """The animals' rows. A stage's output includes its provisional rows, and has the further field `final`."""
        if stream.name not in self._rows:
            series, animals = self.population.series(stream), self.animals
            rows = series.around(animals, *self._period) if self._period else series.everything(animals=animals)
            if stream.name in self._writers:
                rows = _marked(self.population, stream, rows, self._provisional[stream.name])
            is_filled = stream is BEHAVIOUR and len(self._sensed)
            self._rows[stream.name] = with_windows(rows, self.rows(WINDOWS)) if is_filled else rows
        return self._rows[stream.name]

    def extents(self, stream: Stream) -> list[tuple[str, slice]]:
        """The name of each animal that has rows, and where they are, in the order of the names."""
        bounds = zip(self.animals.tolist(), pairwise(bounds_of(self.rows(stream), self.animals).tolist()), strict=True)
        return sorted((self.names[key], slice(start, stop)) for key, (start, stop) in bounds if stop > start)

    @cached_property
    def _provisional(self) -> dict[str, Rows]:
        animals = self.animals
        if self._period:
            stages = (self.population.progress(self._writers[stream.name]) for stream in self._wanted)
            written = np.min([each.load(animals)["written"] for each in stages], axis=0, initial=LATEST)
            animals = animals[written <= self._period[1]]
        found = provisional_rows(self.population, self._plan.leading_to(*self._wanted), animals)
        return found | provisional_rows(self.population, self._plan.leading_to(WINDOWS), self._sensed)


def _marked(population: PopulationStore, stream: Stream, final: Rows, pending: Rows) -> Rows:
    rows = with_finality(stream, final, pending)
    if stream is WINDOWS and len(pending):
        # No tick reaches that stage. A run of samples is over once its animal's track is.
        heard = population.progress(INTAKE).known(np.unique(pending["animal"]))
        rows["final"] |= np.isin(rows["animal"], heard["animal"][heard["ended"]])
    return rows
