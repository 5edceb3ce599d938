"""One population's stored results, at one moment."""

from functools import cached_property
from itertools import count

import numpy as np
import polars as pl

from ethostream.services.pipeline.classifier import BEHAVIOUR, with_windows
from ethostream.services.pipeline.declaration import ResultTable
from ethostream.services.pipeline.motion import MOTION_SENSOR, WINDOWS
from ethostream.services.pipeline.topology import RESULT_TABLES, plan_for
from ethostream.services.profiles import Profile
from ethostream.streams.core.rows import EARLIEST, LATEST, Column, Rows, Stream, join, take, with_finality
from ethostream.streams.core.stage import INTAKE
from ethostream.streams.runtime.provisional import provisional_rows
from ethostream.streams.store.population import PopulationStore

Files = dict[str, pl.DataFrame | str]
"""By file name: a table, or the whole text."""


class StoredResults:
    """A snapshot of one population, which reads each stream at most once."""

    def __init__(self, population: PopulationStore) -> None:
        self.population, self.config = population, population.config()
        self.profile, self.plan = Profile.model_validate_json(self.config.profile), plan_for(self.config)
        self._rows: dict[str, Rows] = {}

    @cached_property
    def tables(self) -> list[ResultTable]:
        """Those that the profile gives, and that the animals have a sensor for."""
        return [
            each
            for name, each in RESULT_TABLES.items()
            if self.plan.writer(name) and (not each.optional or len(self.sensed))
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
        """All of a stream. A stage's output includes its provisional rows, and has the further field `final`."""
        if stream.name not in self._rows:
            rows = self.population.rows(stream)
            if self.plan.writer(stream.name):
                rows = self._marked(stream, rows, self._provisional[stream.name])
            self._rows[stream.name] = with_windows(rows, self.rows(WINDOWS)) if self._is_filled(stream) else rows
        return self._rows[stream.name]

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
        return self._marked(stream, final, pending[(pending["time"] >= since) & (pending["time"] < until)])

    def _around(self, stream: Stream, animal: int, since: int, until: int, limit: int | None = None) -> Rows:
        """The rows that start in a period, with that which runs into it and the next two after it."""
        before = np.array([max(since, EARLIEST + 1) - 1])
        running = self.population.series(stream).overlapping(np.array([animal]), before, before)["time"]
        rows = self._starting(stream, animal, int(running.min(initial=since)), until, limit)
        if until >= LATEST or (limit and rows["final"].sum() >= limit):
            return rows
        return join([rows, self._starting(stream, animal, until, LATEST, 2)])

    def _marked(self, stream: Stream, final: Rows, pending: Rows) -> Rows:
        rows = with_finality(stream, final, pending)
        if stream is WINDOWS and len(pending):
            # No tick reaches that stage. A run of samples is over once its animal's track is.
            heard = self.population.progress(INTAKE).known(np.unique(pending["animal"]))
            rows["final"] |= np.isin(rows["animal"], heard["animal"][heard["ended"]])
        return rows

    @cached_property
    def _provisional(self) -> dict[str, Rows]:
        plan = self.plan.leading_to(*(table.stream for table in self.tables if not table.optional))
        found = provisional_rows(self.population, plan)
        return found | provisional_rows(self.population, self.plan.leading_to(WINDOWS), self.sensed)
