"""One row a zone, group and day: how many animals were there, and for how long."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
import shapely

from ethostream.models.behaviour.parameters import BEHAVIOURS
from ethostream.models.fix_rate import gaps_of
from ethostream.models.parameters import DAY, HOUR
from ethostream.services.pipeline.classifier import BEHAVIOUR
from ethostream.services.pipeline.smoother import POSITIONS
from ethostream.services.results.daily import LONGEST_MOVE
from ethostream.services.results.source import Files, Part, StoredResults
from ethostream.streams.core.grouping import Grouping, Membership
from ethostream.streams.core.population import StoredZone
from ethostream.streams.core.rows import Column, Rows, bounds_of, key_of, take

FILES = ("zone_use.csv",)
SCHEMA = pl.Schema(
    {"zone": pl.String(), "group": pl.String(), "date": pl.Date(), "animals": pl.Int64()}
    | {"animal_h": pl.Float64(), "foraging_h": pl.Float64()}
)
SUMS = pl.Schema(
    {"zone": pl.String()} | dict.fromkeys(("group", "date", "animals", "animal_s", "foraging_s"), pl.Int64())
)
PRESENCE = np.dtype([("animal", "i8"), ("time", "i8"), ("end", "i8"), ("lon", "f8"), ("lat", "f8"), ("foraging", "f8")])
"""A time for which an animal is taken to be at one place, and the chance that it forages."""


class ZoneUse:
    """The gatherer of the use of zones within their dates. Without behaviour, `foraging_h` is empty."""

    def __init__(self, zones: Sequence[StoredZone], memberships: Sequence[Membership], with_behaviour: bool) -> None:
        self.grouping, self.groups = Grouping(memberships), {key_of(each.group): each.group for each in memberships}
        self.parts: dict[str, list[tuple[StoredZone, shapely.Geometry]]] = defaultdict(list)
        for zone in zones:
            shapely.prepare(shape := shapely.from_wkb(zone.shape))
            self.parts[zone.name].append((zone, shape))
        self.with_behaviour, self.sums = with_behaviour, pl.DataFrame(schema=SUMS)

    def add(self, part: Part) -> None:
        if self.parts:
            self.add_rows(part.rows(POSITIONS), part.rows(BEHAVIOUR) if self.with_behaviour else None)

    def add_rows(self, positions: Rows, intervals: Rows | None) -> None:
        """Add all rows of some further animals."""
        positions, found = take(positions, ~positions["outlier"]), [self.sums]
        presences = np.concatenate([np.zeros(0, PRESENCE), *_presences(positions, intervals)])
        presences = take(presences, np.argsort(presences["lat"]))
        lon, lat = presences["lon"].copy(), presences["lat"].copy()
        for name, own in self.parts.items():
            if not len(inside := _within(presences, lon, lat, own)):
                continue
            ahead = ahead_of(own[0][1])
            inside = _by_day(inside, ahead)
            # Whole seconds add up to the same in any order.
            seconds = 3600 * ((inside["end"] - inside["time"]) / HOUR)
            each = pl.DataFrame(
                {
                    "group": self.grouping.of(inside),
                    "date": (inside["time"] + ahead) // DAY,
                    "animal": inside["animal"].copy(),
                    "animal_s": np.rint(seconds).astype(np.int64),
                    "foraging_s": np.rint(seconds * np.nan_to_num(inside["foraging"])).astype(np.int64),
                }
            )
            days = each.group_by("group", "date").agg(
                pl.col("animal_s", "foraging_s").sum(), animals=pl.col("animal").n_unique()
            )
            found.append(days.with_columns(zone=pl.lit(name)).select(SUMS.names()).cast(SUMS))
        self.sums = pl.concat(found).group_by("zone", "group", "date").sum()

    def table(self) -> pl.DataFrame:
        named = self.sums.with_columns(
            pl.col("group").replace_strict({0: None} | self.groups, return_dtype=pl.String),
            animal_h=(pl.col("animal_s") / 3600).round(2),
            foraging_h=(pl.col("foraging_s") / 3600).round(2) if self.with_behaviour else None,
        )
        return named.select(SCHEMA.names()).cast(SCHEMA).sort("zone", "group", "date")

    def files(self) -> Files:
        return {"zone_use.csv": self.table()} if self.parts else {}


def gatherer(source: StoredResults) -> ZoneUse:
    population = source.population
    return ZoneUse(population.zones.all(), population.animals.memberships(), source.profile.classifier is not None)


def table(
    positions: Rows, intervals: Rows | None, zones: Sequence[StoredZone], memberships: Sequence[Membership]
) -> pl.DataFrame:
    """The use of zones by rows that are in memory."""
    use = ZoneUse(zones, memberships, intervals is not None)
    use.add_rows(positions, intervals)
    return use.table()


def ahead_of(shape: shapely.Geometry) -> int:
    """How far a zone's days are ahead of UTC. As in daily.csv, they run from solar midnight, to the nearest hour."""
    return int(round(((shape.centroid.x + 180) % 360 - 180) / 15) * HOUR)


def _presences(positions: Rows, intervals: Rows | None) -> Iterator[Rows]:
    """Share each observed interval between the positions at its ends. A gap is spent nowhere."""
    animals = np.unique(positions["animal"])
    owners = None if intervals is None else intervals["animal"].copy()
    for animal, track in zip(animals, np.split(positions, bounds_of(positions, animals)[1:-1]), strict=False):
        times = track["time"].copy()
        if intervals is None or owners is None:
            observed = ~gaps_of(times, LONGEST_MOVE)
            starts, ends, foraging = times[:-1][observed], times[1:][observed], np.zeros(observed.sum())
        else:
            own = intervals[np.searchsorted(owners, animal) : np.searchsorted(owners, animal, "right")]
            own = take(own, ~np.isnan(own["chances"][:, 0]))
            starts, ends, foraging = own["time"], own["end"], own["chances"][:, BEHAVIOURS.index("foraging")]
        middles = (starts + ends) // 2
        for since, until, at in ((starts, middles, starts), (middles, ends, ends)):
            half, fix = np.zeros(len(at), PRESENCE), np.minimum(np.searchsorted(times, at), len(times) - 1)
            half["animal"], half["time"], half["end"], half["foraging"] = animal, since, until, foraging
            half["lon"], half["lat"] = track["lon"][fix], track["lat"][fix]
            yield half


def _within(presences: Rows, lon: Column, lat: Column, parts: Sequence[tuple[StoredZone, shapely.Geometry]]) -> Rows:
    """The presences in any part of one zone, each once, as far as its dates reach. They are in the order of `lat`."""
    found = []
    for zone, shape in parts:
        west, south, east, north = shape.bounds
        first, stop = np.searchsorted(lat, south), np.searchsorted(lat, north, "right")
        beside = west + (lon[first:stop] - west) % 360
        near = np.flatnonzero(beside <= east)
        times = presences["time"][first + near]
        near = near[(times >= zone.start) & (times < zone.end)]
        found.append(first + near[shapely.contains_xy(shape, beside[near], lat[first + near])])
    inside = take(presences, found[0] if len(found) == 1 else np.unique(np.concatenate(found)))
    return take(inside, inside["end"] > inside["time"])


def _by_day(presences: Rows, ahead: int) -> Rows:
    """Cut presences at midnight."""
    first = (presences["time"] + ahead) // DAY
    counts = (presences["end"] - 1 + ahead) // DAY - first + 1
    pieces = np.repeat(presences, counts)
    days = np.repeat(first - (np.cumsum(counts) - counts), counts) + np.arange(len(pieces))
    pieces["time"] = np.maximum(pieces["time"], days * DAY - ahead)
    pieces["end"] = np.minimum(pieces["end"], (days + 1) * DAY - ahead)
    return pieces
