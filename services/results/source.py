"""One population's stored results, at one moment."""

from functools import cached_property

import numpy as np
import polars as pl

from ethostream.services.pipeline.topology import RESULT_TABLES, plan_for
from ethostream.services.profiles import Profile
from ethostream.streams.core.rows import Rows, Stream, with_finality
from ethostream.streams.runtime.provisional import provisional_rows
from ethostream.streams.store.population import PopulationStore

Files = dict[str, pl.DataFrame | str]
"""By file name: a table, or the whole text."""


class StoredResults:
    """A snapshot of one population, which reads each stream at most once."""

    def __init__(self, population: PopulationStore) -> None:
        self.population, self.config = population, population.config()
        self.profile, self.plan = Profile.model_validate_json(self.config.profile), plan_for(self.config)
        self.tables = [table for name, table in RESULT_TABLES.items() if self.plan.writer(name)]
        """Those that the profile gives."""
        self._rows: dict[str, Rows] = {}

    @cached_property
    def names(self) -> dict[int, str]:
        return self.population.names.of()

    def rows(self, stream: Stream) -> Rows:
        """All of a stream. A stage's output includes its provisional rows, and has the further field `final`."""
        if stream.name not in self._rows:
            rows = self.population.rows(stream)
            if self.plan.writer(stream.name):
                rows = with_finality(stream, rows, self._provisional[stream.name])
            self._rows[stream.name] = rows
        return self._rows[stream.name]

    def one_animal(self, stream: Stream, animal: int, since: int, until: int, limit: int | None = None) -> Rows:
        """A stage's rows from `since` up to `until`, as `rows` gives them. If `limit` are final, no more are read."""
        final = self.population.series(stream).read(animal, since, until - 1, limit)
        pending = final[:0]
        if limit is None or len(final) < limit:
            pending = provisional_rows(self.population, self.plan.leading_to(stream), np.array([animal]))[stream.name]
        return with_finality(stream, final, pending[(pending["time"] >= since) & (pending["time"] < until)])

    @cached_property
    def _provisional(self) -> dict[str, Rows]:
        return provisional_rows(self.population, self.plan.leading_to(*(table.stream for table in self.tables)))
