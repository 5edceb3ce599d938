"""The sums behind time budgets, to which animals are added some at a time."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import polars as pl

from ethostream.models.budgets import Budgets, Posterior, Tallies, pool, sums, tally
from ethostream.models.daylight import daylight_share
from ethostream.models.parameters import HOUR
from ethostream.services.base.columns import CHANCE_DECIMALS, rounded
from ethostream.services.base.tables import times
from ethostream.streams.core.grouping import Membership
from ethostream.streams.core.rows import EARLIEST, LATEST, Column, Rows

SCHEMA = pl.Schema(
    {"animal": pl.String(), "category": pl.String()}
    | dict.fromkeys(Budgets._fields, pl.Float64())
    | {"group": pl.String(), "start": pl.Datetime("us", "UTC"), "end": pl.Datetime("us", "UTC")}
    | {"daylight": pl.String(), "animals": pl.Int64(), "observed_h": pl.Float64(), "unknown_share": pl.Float64()}
    | {"final": pl.Boolean()}
)


class Pieces(NamedTuple):
    """Parts of rows. Those of one animal, group and period lie together, in the order of time."""

    row: Column
    start: Column
    end: Column
    group: Column
    period: Column

    def where(self, which: Column) -> "Pieces":
        return Pieces(*(column[which] for column in self))


class Sums(NamedTuple):
    """What each animal has in each group and period."""

    group: Column
    period: Column
    animal: Column
    lacking: Column
    """The hours that are unknown, and the count of rows that are not final."""
    observed: Column
    spent: Column
    variance: Column
    doubt: Column
    freedom: Column


class Totals:
    """The budgets of one stream from `since` to `until`.

    `every` cuts the time into periods of that length, by a clock that is `ahead` of UTC.
    """

    def __init__(
        self,
        categories: Sequence[str],
        names: Mapping[int, str],
        since: int = EARLIEST,
        until: int = LATEST,
        every: int | None = None,
        memberships: Sequence[Membership] = (),
        by_daylight: bool = True,
        ahead: int = 0,
    ) -> None:
        self.categories, self.names, self.since, self.until = categories, names, since, until
        self.every, self.ahead, self.daylights = every, ahead, (None, "day", "night") if by_daylight else (None,)
        self.groups = sorted({membership.group for membership in memberships})
        numbers = {group: number for number, group in enumerate(self.groups)}
        self.memberships: dict[int, list[tuple[int, int, int]]] = defaultdict(list)
        for animal, group, start, end in memberships:
            self.memberships[animal].append((numbers[group], max(start, since), min(end, until)))
        self.sums: dict[tuple[bool, str | None], list[Sums]] = defaultdict(list)
        """By whether they are of groups, and by daylight."""

    def add(self, rows: Rows, posterior: Posterior | None = None) -> "Totals":
        """Add all rows of some further animals."""
        animals, firsts = np.unique(rows["animal"], return_index=True)
        extents = np.column_stack([animals, firsts, np.append(firsts, len(rows))[1:]]).tolist()
        members = sorted(
            (group, first, last, start, end)
            for animal, first, last in extents
            for group, start, end in self.memberships.get(animal, ())
        )
        # A silence has no position, and is taken to be spent where it began.
        lon, lat = (rows[name if name in (rows.dtype.names or ()) else f"raw_{name}"] for name in ("lon", "lat"))
        placed = np.maximum.accumulate(np.where(np.isnan(lon), 0, np.arange(len(rows))))
        for grouped, ranges in ((False, [(0, 0, len(rows), self.since, self.until)]), (True, members)):
            pieces = self._pieces(rows, ranges)
            shares: dict[str | None, Column | float] = {None: 1.0}
            if "day" in self.daylights and len(pieces.row):
                day = daylight_share(pieces.start, pieces.end, lon[placed[pieces.row]], lat[placed[pieces.row]])
                shares |= {"day": day, "night": 1 - day}
            for daylight, share in shares.items():
                hours = (pieces.end - pieces.start) / HOUR * share
                if (lasting := hours > 0).any():
                    self.sums[grouped, daylight].append(_summed(rows, posterior, pieces.where(lasting), hours[lasting]))
        return self

    def table(self) -> pl.DataFrame:
        """The population's rows come before the animals', the groups' last, and the whole day's first among each."""
        return pl.concat([pl.DataFrame(schema=SCHEMA), *self._frames()])

    def _frames(self) -> Iterator[pl.DataFrame]:
        for grouped, daylight in (each for each in product((False, True), self.daylights) if each in self.sums):
            found = Sums(*map(np.concatenate, zip(*self.sums[grouped, daylight], strict=True)))
            # The sums of floats then come out the same, in whatever order the animals were added.
            order = np.argsort(found.animal, kind="stable")
            for frame in self._pooled(Sums(*(column[order] for column in found)), grouped):
                opens = frame["period"].to_numpy() * (self.every or 0) - self.ahead
                start = np.maximum(opens, self.since) if self.every else np.full(len(frame), self.since)
                end = np.minimum(opens + self.every, self.until) if self.every else np.full(len(frame), self.until)
                dated = frame.with_columns(start=_bound(start), end=_bound(end), daylight=pl.lit(daylight))
                yield dated.select(SCHEMA.names()).cast(SCHEMA)

    def _pieces(self, rows: Rows, ranges: Sequence[tuple[int, ...]]) -> Pieces:
        """Each range is its group, its first row and the one after its last, and the times to which it is cut."""
        group, first, last, since, until = np.array(ranges, np.int64).reshape(-1, 5).T
        which, within = _repeats(last - first)
        row, every = first[which] + within, self.every
        start, end = np.maximum(rows["time"][row], since[which]), np.minimum(rows["end"][row], until[which])
        pieces = Pieces(row, start, end, group[which], np.zeros_like(row)).where(end > start)
        if not every:
            return pieces
        counts = (pieces.end - 1 + self.ahead) // every - (pieces.start + self.ahead) // every + 1
        which, within = _repeats(counts)
        row, start, end, group, _ = pieces.where(which)
        period = (start + self.ahead) // every + within
        opens = period * every - self.ahead
        return Pieces(row, np.maximum(start, opens), np.minimum(end, opens + every), group, period)

    def _pooled(self, found: Sums, grouped: bool) -> Iterator[pl.DataFrame]:
        """The groups' budgets; or else the population's and then the animals'."""
        (group, period, animal, lacking), tallies, count = found[:4], Tallies(*found[4:]), len(found.animal)
        pooled, pools = np.unique(np.column_stack([group, period]), axis=0, return_inverse=True)
        labels = [self.groups[number] for number in pooled[:, 0]] if grouped else [None] * len(pooled)
        yield self._frame(pools, tallies, lacking, animal=[None] * len(pooled), group=labels, period=pooled[:, 1])
        if not grouped:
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


def _summed(rows: Rows, posterior: Posterior | None, pieces: Pieces, hours: Column) -> Sums:
    keys = [pieces.group, pieces.period, rows["animal"][pieces.row]]
    opens = np.append(True, np.any([key[1:] != key[:-1] for key in keys], axis=0))
    owners, count = np.cumsum(opens) - 1, int(opens.sum())
    chances = rows["chances"][pieces.row]
    known = ~np.isnan(chances[:, 0])
    final = rows["final"][pieces.row] if "final" in (rows.dtype.names or ()) else np.ones(len(known), bool)
    sureness = posterior and Posterior(*(part[pieces.row[known]] for part in posterior))
    tallies = tally(owners[known], count, hours[known], chances[known], sureness)
    group, period, animal = (key[opens] for key in keys)
    return Sums(group, period, animal, sums(owners, count, np.column_stack([hours * ~known, ~final])), *tallies)


def _repeats(counts: Column) -> tuple[Column, Column]:
    """Each index as often as its count, and the number of the repeat."""
    which = np.repeat(np.arange(len(counts)), counts)
    return which, np.arange(len(which)) - (np.cumsum(counts) - counts)[which]


def _bound(microseconds: Column) -> pl.Series:
    """Empty where a period is open."""
    return times(microseconds).scatter(np.flatnonzero(np.abs(microseconds) >= LATEST), None)
