"""Time budgets of the population, of each animal and of each group: over any period, and by day and night."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from ethostream.models.budgets import Budgets, Posterior, Tallies, pool, sums, tally
from ethostream.models.daylight import daylight_share
from ethostream.models.parameters import HOUR
from ethostream.services.base.columns import CHANCE_DECIMALS, rounded
from ethostream.services.base.errors import InputError
from ethostream.services.base.tables import times
from ethostream.services.pipeline.topology import RESULT_TABLES
from ethostream.services.pipeline.tracker import STATES, TRACKER, TrackerStage
from ethostream.services.results.source import Files, StoredResults
from ethostream.streams.core.grouping import Membership
from ethostream.streams.core.records import FIXES
from ethostream.streams.core.rows import EARLIEST, LATEST, Column, Rows, Stream
from ethostream.streams.core.stage import INTAKE

FILES = ("budgets.csv",)
SCHEMA = pl.Schema(
    {"animal": pl.String(), "category": pl.String()}
    | dict.fromkeys(Budgets._fields, pl.Float64())
    | {"group": pl.String(), "start": pl.Datetime("us", "UTC"), "end": pl.Datetime("us", "UTC")}
    | {"daylight": pl.String(), "animals": pl.Int64(), "observed_h": pl.Float64(), "unknown_share": pl.Float64()}
    | {"final": pl.Boolean()}
)
MOST_PERIODS, MOST_PERIODS_IN_FILE = 50_000, 500_000
"""The limits on the periods of all animals together: in one request, and in budgets.csv."""
LEAST_COVER = 0.1
"""A budget of a smaller share of the tracked time is in the tables, but is not put into words or pictures."""
CATEGORIES = {name: table.categories for name, table in RESULT_TABLES.items() if table.categories}


class Pieces(NamedTuple):
    """Parts of rows. Those of one animal, group and period lie together, in the order of time."""

    row: Column
    start: Column
    end: Column
    group: Column
    period: Column

    def where(self, which: Column) -> "Pieces":
        return Pieces(*(column[which] for column in self))


def files(source: StoredResults) -> Files:
    if not budgeted_streams(source):
        return {}
    every = source.profile.budget_every
    return {
        "budgets.csv": pl.concat(
            [table(source), *([table(source, every=every, most=MOST_PERIODS_IN_FILE)] if every else [])]
        )
    }


def table(
    source: StoredResults,
    since: int = EARLIEST,
    until: int = LATEST,
    every: int | None = None,
    by: str | None = None,
    most: int = MOST_PERIODS,
) -> pl.DataFrame:
    """The whole day's rows come first, and among them the population's, then the animals', then the groups'.

    `every` cuts the time into periods of that length, on a grid from 1970. `by` names an attribute of the animals, such
    as their sex, to take the place of the groups.
    """
    if every:
        _refuse_too_many(source, since, until, every, most)
    memberships = source.population.animals.memberships()
    if by:
        values = source.population.animals.with_attribute(by).items()
        memberships = [Membership(animal, value, EARLIEST, LATEST) for animal, value in values]
    budgeters = (budgeter_of(source, stream, source.rows(stream)) for stream in budgeted_streams(source))
    parts = [part for budgeter in budgeters for part in budgeter.budgets(since, until, every, memberships)]
    order = ("start", "daylight", "group", "animal")
    return pl.concat([pl.DataFrame(schema=SCHEMA), *parts]).sort(order, maintain_order=True)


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


def budgeter_of(source: StoredResults, stream: Stream, rows: Rows, ahead: int = 0) -> "Budgeter":
    tracker = source.plan.stages.get(TRACKER)
    posterior = tracker.posterior(rows) if stream is STATES and isinstance(tracker, TrackerStage) else None
    return Budgeter(rows, CATEGORIES[stream.name], source.names, posterior, ahead)


class Budgeter:
    """The budgets of one stream's rows. Its periods follow a clock that is `ahead` of UTC."""

    def __init__(
        self,
        rows: Rows,
        categories: Sequence[str],
        names: Mapping[int, str],
        posterior: Posterior | None = None,
        ahead: int = 0,
    ) -> None:
        self.categories, self.names, self.posterior, self.ahead = categories, names, posterior, ahead
        self.animal, self.start, self.end, self.chances = (rows[n].copy() for n in ("animal", "time", "end", "chances"))
        fields = rows.dtype.names or ()
        self.known = ~np.isnan(self.chances[:, 0])
        self.final = rows["final"].copy() if "final" in fields else np.ones(len(rows), bool)
        # A silence has no position, and is taken to be spent where it began.
        lon, lat = (rows[name if name in fields else f"raw_{name}"] for name in ("lon", "lat"))
        placed = np.maximum.accumulate(np.where(np.isnan(lon), 0, np.arange(len(rows))))
        self.lon, self.lat = lon[placed], lat[placed]

    def budgets(
        self,
        since: int = EARLIEST,
        until: int = LATEST,
        every: int | None = None,
        memberships: Sequence[Membership] = (),
        by_daylight: bool = True,
    ) -> Iterator[pl.DataFrame]:
        everyone = [(0, len(self.animal), since, until, 0)]
        groups = sorted({membership.group for membership in memberships})
        members = [
            (*self._rows_of(animal), max(start, since), min(end, until), bisect_left(groups, group))
            for animal, group, start, end in sorted(memberships, key=lambda each: (each.group, each.animal, each.start))
        ]
        for ranges, labels in ((everyone, None), (members, groups)):
            pieces = self._pieces(ranges, every)
            if not len(pieces.row):
                continue
            parts: dict[str | None, Column | float] = {None: 1.0}
            if by_daylight:
                day = daylight_share(pieces.start, pieces.end, self.lon[pieces.row], self.lat[pieces.row])
                parts |= {"day": day, "night": 1 - day}
            for daylight, counted in parts.items():
                for frame in self._frames(pieces, (pieces.end - pieces.start) / HOUR * counted, labels):
                    opens = frame["period"].to_numpy() * (every or 0) - self.ahead
                    start = np.maximum(opens, since) if every else np.full(len(frame), since)
                    end = np.minimum(opens + every, until) if every else np.full(len(frame), until)
                    dated = frame.with_columns(start=_bound(start), end=_bound(end), daylight=pl.lit(daylight))
                    yield dated.select(SCHEMA.names()).cast(SCHEMA)

    def _rows_of(self, animal: int) -> tuple[int, int]:
        return int(np.searchsorted(self.animal, animal)), int(np.searchsorted(self.animal, animal, "right"))

    def _pieces(self, ranges: Sequence[tuple[int, ...]], every: int | None) -> Pieces:
        """Each range is its first row and the one after its last, the times to which it is cut, and its group."""
        first, last, since, until, group = np.array(ranges, np.int64).reshape(-1, 5).T
        which, within = _repeats(last - first)
        row = first[which] + within
        start, end = np.maximum(self.start[row], since[which]), np.minimum(self.end[row], until[which])
        pieces = Pieces(row, start, end, group[which], np.zeros_like(row)).where(end > start)
        if not every:
            return pieces
        counts = (pieces.end - 1 + self.ahead) // every - (pieces.start + self.ahead) // every + 1
        which, within = _repeats(counts)
        row, start, end, group, _ = pieces.where(which)
        period = (start + self.ahead) // every + within
        opens = period * every - self.ahead
        return Pieces(row, np.maximum(start, opens), np.minimum(end, opens + every), group, period)

    def _frames(self, pieces: Pieces, hours: Column, groups: Sequence[str] | None) -> Iterator[pl.DataFrame]:
        """With groups, their budgets. Without, the population's and then the animals'."""
        pieces, hours = pieces.where(hours > 0), hours[hours > 0]
        if not len(hours):
            return
        keys = [pieces.group, pieces.period, self.animal[pieces.row]]
        opens = np.append(True, np.any([key[1:] != key[:-1] for key in keys], axis=0))
        owners, count = np.cumsum(opens) - 1, int(opens.sum())
        group, period, animal = (key[opens] for key in keys)

        known = self.known[pieces.row]
        rows = pieces.row[known]
        posterior = self.posterior and Posterior(*(part[rows] for part in self.posterior))
        tallies = tally(owners[known], count, hours[known], self.chances[rows], posterior)
        lacking = sums(owners, count, np.column_stack([hours * ~known, ~self.final[pieces.row]]))

        pooled, pools = np.unique(np.column_stack([group, period]), axis=0, return_inverse=True)
        labels = [groups[number] for number in pooled[:, 0]] if groups else [None] * len(pooled)
        yield self._frame(pools, tallies, lacking, animal=[None] * len(pooled), group=labels, period=pooled[:, 1])
        if not groups:
            names = [self.names[key] for key in animal.tolist()]
            yield self._frame(np.arange(count), tallies, lacking, animal=names, group=[None] * count, period=period)

    def _frame(
        self, pools: Column, tallies: Tallies, lacking: Column, **keys: Sequence[str | None] | Column
    ) -> pl.DataFrame:
        count, width = len(keys["period"]), len(self.categories)
        totals = sums(pools, count, np.column_stack([tallies.observed, tallies.observed > 0, lacking]))
        observed, animals, unknown, provisional = totals.T
        each = pl.DataFrame(keys).with_columns(
            animals=animals,
            observed_h=rounded(observed, 3),
            unknown_share=rounded(unknown / (observed + unknown), CHANCE_DECIMALS),
            final=provisional == 0,
        )
        figures = (
            pl.Series(name, rounded(values.ravel(), CHANCE_DECIMALS), nan_to_null=True)
            for name, values in pool(pools, count, tallies)._asdict().items()
        )
        categories = pl.Series("category", list(self.categories) * count)
        return each[np.repeat(np.arange(count), width)].with_columns(categories, *figures)


def _repeats(counts: Column) -> tuple[Column, Column]:
    """Each index as often as its count, and the number of the repeat."""
    which = np.repeat(np.arange(len(counts)), counts)
    return which, np.arange(len(which)) - (np.cumsum(counts) - counts)[which]


def _bound(microseconds: Column) -> pl.Series:
    """Empty where a period is open."""
    return times(microseconds).scatter(np.flatnonzero(np.abs(microseconds) >= LATEST), None)
