"""One population's stored results, at one moment."""

from dataclasses import replace
from functools import cached_property

import polars as pl
from sqlalchemy import Connection

from ethostream.services.pipeline.names import DIARY, HAULOUT_COUNTER, WATCH
from ethostream.services.pipeline.plan import plan_for
from ethostream.services.profiles import Profile
from ethostream.streams.core.rows import Rows, Stream
from ethostream.streams.runtime.provisional import provisional_rows, with_finality
from ethostream.streams.store import catalogue
from ethostream.streams.store.series import Series

Files = dict[str, pl.DataFrame | str]
"""By file name: a table, or the whole text."""


class Results:
    def __init__(self, db: Connection, population: int) -> None:
        self.db, self.population = db, catalogue.load_population(db, population)
        self.profile, self.plan = Profile.model_validate_json(self.population.profile), plan_for(self.population)
        self._rows: dict[str, Rows] = {}

    @cached_property
    def names(self) -> dict[int, str]:
        return catalogue.load_names(self.db, self.population.id)

    def rows(self, stream: Stream) -> Rows:
        """All of a stream. A stage's output includes its provisional rows, and has the further field `final`."""
        if stream.name not in self._rows:
            rows = Series(self.db, self.population.id, stream).everything()
            if any(stage.output.name == stream.name for stage in self.plan.stages.values()):
                rows = with_finality(stream, rows, self._provisional[stream.name])
            self._rows[stream.name] = rows
        return self._rows[stream.name]

    @cached_property
    def _provisional(self) -> dict[str, Rows]:
        shown = {name: stage for name, stage in self.plan.stages.items() if name not in (WATCH, HAULOUT_COUNTER, DIARY)}
        return provisional_rows(self.db, self.population.id, replace(self.plan, stages=shown))
