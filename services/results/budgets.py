"""Time budgets of the population, of each animal and of each group: over any period, and by day and night."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from ethostream.models.budgets import Posterior
from ethostream.services.base.errors import InputError
from ethostream.services.pipeline.topology import RESULT_TABLES
from ethostream.services.pipeline.tracker import STATES, TRACKER, TrackerStage
from ethostream.services.results.budget_totals import SCHEMA, Totals
from ethostream.services.results.source import Files, Part, StoredResults
from ethostream.streams.core.grouping import Membership
from ethostream.streams.core.records import FIXES
from ethostream.streams.core.rows import EARLIEST, LATEST, Rows, Stream
from ethostream.streams.core.stage import INTAKE

FILES = ("budgets.csv",)
MOST_PERIODS, MOST_PERIODS_IN_FILE = 50_000, 500_000
"""The limits on the periods of all animals together: in one request, and in budgets.csv."""
LEAST_COVER = 0.1
"""A budget of a smaller share of the tracked time is in the tables, but is not put into words or pictures."""
CATEGORIES = {name: table.categories for name, table in RESULT_TABLES.items() if table.categories}


class TimeBudgets:
    """The gatherer of budgets.csv: the budgets of a time as a whole, or of its periods of some lengths."""

    def __init__(
        self,
        source: StoredResults,
        since: int = EARLIEST,
        until: int = LATEST,
        lengths: Sequence[int | None] = (None,),
        by: str | None = None,
    ) -> None:
        memberships = source.population.animals.memberships()
        if by:
            values = source.population.animals.with_attribute(by).items()
            memberships = [Membership(animal, value, EARLIEST, LATEST) for animal, value in values]
        self.source, self.streams = source, budgeted_streams(source)
        self.totals = [
            [Totals(CATEGORIES[each.name], source.names, since, until, every, memberships) for each in self.streams]
            for every in lengths
        ]

    def add(self, part: Part) -> None:
        for stream, *totals in zip(self.streams, *self.totals, strict=True):
            for each in totals:
                each.add(part.rows(stream), posterior_of(self.source, stream, part.rows(stream)))

    def table(self) -> pl.DataFrame:
        tables = (pl.concat([pl.DataFrame(schema=SCHEMA), *(each.table() for each in own)]) for own in self.totals)
        return pl.concat(each.sort("start", "daylight", "group", "animal", maintain_order=True) for each in tables)

    def files(self) -> Files:
        return {"budgets.csv": self.table()} if self.streams else {}


def gatherer(source: StoredResults) -> TimeBudgets:
    if not (every := source.profile.budget_every) or not budgeted_streams(source):
        return TimeBudgets(source)
    _refuse_too_many(source, EARLIEST, LATEST, every, MOST_PERIODS_IN_FILE)
    return TimeBudgets(source, lengths=(None, every))


def table(
    source: StoredResults,
    since: int = EARLIEST,
    until: int = LATEST,
    every: int | None = None,
    by: str | None = None,
) -> pl.DataFrame:
    """The whole day's rows come first, and among them the population's, then the animals', then the groups'.

    `every` cuts the time into periods of that length, on a grid from 1970. `by` names an attribute of the animals, such
    as their sex, to take the place of the groups.
    """
    if every:
        _refuse_too_many(source, since, until, every, MOST_PERIODS)
    found = TimeBudgets(source, since, until, (every,), by)
    for part in source.parts(since, until, found.streams) if found.streams else ():
        found.add(part)
    return found.table()


def _refuse_too_many(source: StoredResults, since: int, until: int, every: int, most: int) -> None:
    """Count the periods from the ends of each track, before any result is read."""
    fixes, periods = source.population.series(FIXES), 0
    streams = [source.population.series(stream) for stream in budgeted_streams(source)]
    for animal in source.population.progress(INTAKE).everyone()["animal"].tolist():
        firsts = [time for series in (fixes, *streams) for time in series.read(animal, limit=1)["time"].tolist()]
        # The last step may outlast the last fix.
        last = fixes.last_time(animal) + (source.profile.tracker.step if source.profile.tracker else 0)
        periods += max((min(last, until) - max(min(firsts, default=LATEST), since)) // every + 1, 0)
        if periods > most:
            raise InputError(
                f"budgets are given for at most {most:,} periods, counting each animal's; "
                "ask for longer periods, or for less time"
            )


def in_words(categories: Sequence[str], shares: Sequence[float], observed_h: float, unknown_share: float) -> str:
    """A budget with what it covers. A category that the model cannot give, as for want of a sensor, is left out."""
    covered = f"{observed_h:,.{int(observed_h < 10)}f} h, {1 - unknown_share:.0%} of the tracked time"
    if 1 - unknown_share < LEAST_COVER:
        return f"withheld: known for only {covered}"
    parts = (f"{share:.0%} {name}" for name, share in zip(categories, shares, strict=True) if share)
    return f"{', '.join(parts)} (of {covered})"


def budgeted_streams(source: StoredResults) -> list[Stream]:
    """Behaviour and then hidden states, as far as the profile gives them."""
    return [table.stream for table in source.tables if table.categories]


def posterior_of(source: StoredResults, stream: Stream, rows: Rows) -> Posterior | None:
    """How sure the rows are, where they are the tracker's."""
    tracker = source.plan.stages.get(TRACKER) if stream is STATES else None
    return tracker.posterior(rows) if isinstance(tracker, TrackerStage) else None


def of_rows(source: StoredResults, stream: Stream, rows: Rows, **options: Any) -> pl.DataFrame:
    """The budgets of rows that are in memory, under the options of `Totals`."""
    totals = Totals(CATEGORIES[stream.name], source.names, **options)
    return totals.add(rows, posterior_of(source, stream, rows)).table()
