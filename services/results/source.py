"""One population's stored results, at one moment."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Protocol

import numpy as np
import polars as pl

from ethostream.services.base.shelf import LongTable
from ethostream.services.pipeline.topology import RESULT_TABLES, plan_for
from ethostream.services.profiles import Profile
from ethostream.streams.core.population import PopulationConfig
from ethostream.streams.core.records import FIXES
from ethostream.streams.core.rows import EARLIEST, LATEST, Column, Rows, Stream, bounds_of, with_finality
from ethostream.streams.runtime.plan import Plan
from ethostream.streams.runtime.provisional import provisional_rows
from ethostream.streams.store.population import PopulationStore

Files = dict[str, pl.DataFrame | str]
"""By file name: a table, or the whole text."""


PART_BYTES, LEAST_BYTES_AN_ANIMAL = 1_000_000, 500
"""Of stored fixes, which take about 25 each."""


class StoredResults:
    """A snapshot of one population."""

    def __init__(self, population: PopulationStore) -> None:
        self.population, unlearned = population, population.config(versions_of=())
        self.profile = Profile.model_validate_json(unlearned.profile)
        self.writers = {stream.name: stage for stage, stream in plan_for(unlearned).outputs.items()}
        """The stage that writes each stream."""
        self.tables = [table for name, table in RESULT_TABLES.items() if name in self.writers]
        """Those that the profile gives."""
        self._only_part: Part | None = None

    @cached_property
    def config(self) -> PopulationConfig:
        """With every model version, of which there may be thousands."""
        return self.population.config()

    @cached_property
    def plan(self) -> Plan:
        return plan_for(self.config)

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
        sizes = self.population.series(FIXES).sizes(keys, since, until) + LEAST_BYTES_AN_ANIMAL
        groups = np.split(keys, np.flatnonzero(np.diff((np.cumsum(sizes) - sizes) // PART_BYTES)) + 1)
        for animals in groups:
            part = Part(self, np.sort(animals), streams, None if whole else (since, until))
            self._only_part = part if whole and not wanted and len(groups) == 1 else self._only_part
            yield part

    def one_animal(self, stream: Stream, animal: int, since: int, until: int, limit: int | None = None) -> Rows:
        """A stage's rows from `since` up to `until`, as `rows` gives them. If `limit` are final, no more are read."""
        final = self.population.series(stream).read(animal, since, until - 1, limit)
        pending = final[:0]
        if limit is None or len(final) < limit:
            pending = provisional_rows(self.population, self.plan.leading_to(stream), np.array([animal]))[stream.name]
        return with_finality(stream, final, pending[(pending["time"] >= since) & (pending["time"] < until)])


class Part:
    """Some of a population's animals, whose streams are each read at most once."""

    def __init__(
        self, source: StoredResults, animals: Column, wanted: Sequence[Stream], period: tuple[int, int] | None = None
    ) -> None:
        """Of the stages' outputs, only the `wanted` ones can be asked for."""
        self.population, self.profile, self.tables, self.names = (
            source.population,
            source.profile,
            source.tables,
            source.names,
        )
        self.animals, self._period, self._plan = animals, period, source.plan.leading_to(*wanted)
        self._writers = [source.writers[stream.name] for stream in wanted if stream.name in source.writers]
        self._rows: dict[str, Rows] = {}

    def rows(self, stream: Stream) -> Rows:
        """The animals' rows. A stage's output includes its provisional rows, and has the further field `final`."""
        if stream.name not in self._rows:
            series = self.population.series(stream)
            rows = (
                series.around(self.animals, *self._period) if self._period else series.everything(animals=self.animals)
            )
            if self._plan.writer(stream.name):
                rows = with_finality(stream, rows, self._provisional[stream.name])
            self._rows[stream.name] = rows
        return self._rows[stream.name]

    def extents(self, stream: Stream) -> list[tuple[str, slice]]:
        """The name of each animal that has rows, and where they are, in the order of the names."""
        bounds = zip(self.animals.tolist(), pairwise(bounds_of(self.rows(stream), self.animals).tolist()), strict=True)
        return sorted((self.names[key], slice(start, stop)) for key, (start, stop) in bounds if stop > start)

    @cached_property
    def _provisional(self) -> dict[str, Rows]:
        animals = self.animals
        if self._period:
            written = [self.population.progress(name).load(animals)["written"] for name in self._writers]
            animals = animals[np.min(written, axis=0, initial=LATEST) <= self._period[1]]
        return provisional_rows(self.population, self._plan, animals)


class Gatherer(Protocol):
    """What makes files of a population's parts, which it is given in turn."""

    def add(self, part: Part) -> None: ...

    def files(self) -> Mapping[str, pl.DataFrame | LongTable | str]: ...


class LongTables:
    """The gatherer of tables in which each animal has rows of its own."""

    def __init__(self, make: Callable[[Part], Mapping[str, pl.DataFrame]]) -> None:
        self.make, self.tables = make, defaultdict[str, LongTable](LongTable)

    def add(self, part: Part) -> None:
        for name, piece in self.make(part).items():
            self.tables[name].append(piece)

    def files(self) -> dict[str, LongTable]:
        return self.tables
