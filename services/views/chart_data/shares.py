"""Tables of budgets as lists of estimates, each `[share, low95, high95]`."""

from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from ethostream.models.parameters import DAY
from ethostream.services.results.budget_totals import Totals
from ethostream.services.results.budgets import CATEGORIES, LEAST_COVER, posterior_of
from ethostream.services.results.source import StoredResults
from ethostream.services.views.chart_data.columns import ChartData
from ethostream.streams.core.rows import Rows, Stream

MOST_PERIODS, MOST_GROUPS = 120, 30
PERIOD_DAYS = (1, 7, 30, 365)
COVER = 1 - pl.col("unknown_share")
ESTIMATE = pl.concat_list(pl.col("share", "low95", "high95"))


def wholes(table: pl.DataFrame, kind: str) -> list[ChartData]:
    """The population's budget, its budgets by day and by night, and those of its groups."""
    pooled = _of_kind(table, kind).filter(
        pl.col("animal").is_null(), pl.col("group").is_null() | pl.col("daylight").is_null()
    )
    rows = pooled.group_by("group", "daylight", maintain_order=True).agg(
        pl.col("animals", "observed_h", "unknown_share").first(), estimates=ESTIMATE
    )
    return rows.sort("group", "daylight").head(3 + MOST_GROUPS).to_dicts()


def of_each_animal(table: pl.DataFrame, kind: str) -> dict[str, Any]:
    """The budgets of the animals that were observed for enough of their time."""
    own = _of_animals(table, kind).filter(COVER >= LEAST_COVER)
    return dict(own.group_by("animal", maintain_order=True).agg(ESTIMATE).iter_rows())


def cover_of_each_animal(table: pl.DataFrame, kind: str) -> dict[str, float]:
    return dict(_of_animals(table, kind).select("animal", COVER.round(4)).iter_rows())


def _of_animals(table: pl.DataFrame, kind: str) -> pl.DataFrame:
    return _of_kind(table, kind).filter(pl.col("animal").is_not_null(), pl.col("daylight").is_null())


def period_for(length: int) -> int:
    return next((days * DAY for days in PERIOD_DAYS if length <= MOST_PERIODS * days * DAY), PERIOD_DAYS[-1] * DAY)


class Periods:
    """The budgets of some rows for each day, or for each longer period, by a clock that is `ahead` of UTC."""

    def __init__(
        self, source: StoredResults, stream: Stream, rows: Rows, since: int, until: int, ahead: int, every: int = 0
    ) -> None:
        self.every, self.ahead = every or period_for(until - since), ahead
        self.source, self.stream = source, stream
        self.totals = Totals(CATEGORIES[stream.name], source.names, since, until, self.every, (), False, ahead)
        self.add(rows)

    def add(self, rows: Rows) -> None:
        """Add the rows of further animals, before any budget is asked for."""
        self.totals.add(rows, posterior_of(self.source, self.stream, rows))

    @cached_property
    def table(self) -> pl.DataFrame:
        table = _of_kind(self.totals.table(), self.stream.name)
        return table.with_columns(period=(pl.col("start").dt.epoch("us") + self.ahead) // self.every)

    def of(self, animal: str | None) -> ChartData:
        """The animal's, or with None the population's. `start` is by the clock followed, and hours are an animal's."""
        own = self.table.filter(pl.col("animal").eq_missing(animal))
        rows = own.group_by("period", maintain_order=True).agg(
            (pl.col("observed_h") / pl.col("animals")).first(), estimates=ESTIMATE
        )
        return {
            "every": self.every // 1000,
            "start": (rows["period"].to_numpy().astype(np.int64) * (self.every // 1000)).tolist(),
            "observed_h": rows["observed_h"].round(1).to_list(),
            "estimates": rows["estimates"].to_list(),
        }


def _of_kind(table: pl.DataFrame, kind: str) -> pl.DataFrame:
    return table.filter(pl.col("category").is_in(list(CATEGORIES[kind])), pl.col("share").is_not_null())
