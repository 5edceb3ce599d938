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
from ethostream.services.results.source import Files, StoredResults
from ethostream.streams.core.grouping import Grouping, Membership
from ethostream.streams.core.population import StoredZone
from ethostream.streams.core.rows import Rows, bounds_of, key_of, take

FILES = ("zone_use.csv",)
SCHEMA = pl.Schema(
    {"zone": pl.String(), "group": pl.String(), "date": pl.Date(), "animals": pl.Int64()}
    | {"animal_h": pl.Float64(), "foraging_h": pl.Float64()}
)
PRESENCE = np.dtype([("animal", "i8"), ("time", "i8"), ("end", "i8"), ("lon", "f8"), ("lat", "f8"), ("foraging", "f8")])
"""A time for which an animal is taken to be at one place, and the chance that it forages."""


def files(source: StoredResults) -> Files:
    if not (zones := source.population.zones.all()):
        return {}
    intervals = source.rows(BEHAVIOUR) if source.profile.classifier else None
    return {"zone_use.csv": table(source.rows(POSITIONS), intervals, zones, source.population.animals.memberships())}


def table(
    positions: Rows, intervals: Rows | None, zones: Sequence[StoredZone], memberships: Sequence[Membership]
) -> pl.DataFrame:
    """The use of zones within their dates. Without the `intervals` of behaviour, `foraging_h` is empty."""
    grouping, groups = Grouping(memberships), {key_of(each.group): each.group for each in memberships}
    parts: dict[str, list[tuple[StoredZone, shapely.Geometry]]] = defaultdict(list)
    for zone in zones:
        parts[zone.name].append((zone, shapely.from_wkb(zone.shape)))
    positions, found = take(positions, ~positions["outlier"]), [pl.DataFrame(schema=SCHEMA)]
    presences = np.concatenate([np.zeros(0, PRESENCE), *_presences(positions, intervals)])
    for name, own in parts.items():
        ahead = ahead_of(own[0][1])
        if not len(inside := _by_day(_within(presences, own), ahead)):
            continue
        hours = (inside["end"] - inside["time"]) / HOUR
        columns = {"group": grouping.of(inside), "date": (inside["time"] + ahead) // DAY, "animal": inside["animal"]}
        each = pl.DataFrame({key: values.copy() for key, values in columns.items()})
        # Whole seconds add up to the same in any order.
        seconds = {"animal_h": hours, "foraging_h": hours * np.nan_to_num(inside["foraging"])}
        each = each.with_columns(**{key: np.rint(3600 * values).astype(np.int64) for key, values in seconds.items()})
        days = each.group_by("group", "date").agg(
            (pl.col("animal_h", "foraging_h").sum() / 3600).round(2), animals=pl.col("animal").n_unique()
        )
        named = days.with_columns(
            pl.col("group").replace_strict({0: None} | groups, return_dtype=pl.String),
            zone=pl.lit(name),
            foraging_h=None if intervals is None else pl.col("foraging_h"),
        )
        found.append(named.select(SCHEMA.names()).cast(SCHEMA))
    return pl.concat(found).sort("zone", "group", "date")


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


def _within(presences: Rows, parts: Sequence[tuple[StoredZone, shapely.Geometry]]) -> Rows:
    """The presences in any part of one zone, each once, as far as its dates reach."""
    inside = np.zeros(len(presences), bool)
    for zone, shape in parts:
        west, south, east, north = shape.bounds
        near = np.flatnonzero((presences["lat"] >= south) & (presences["lat"] <= north))
        near = near[(presences["time"][near] >= zone.start) & (presences["time"][near] < zone.end)]
        lon = west + (presences["lon"][near] - west) % 360
        near, lon = near[lon <= east], lon[lon <= east]
        inside[near] |= shapely.contains_xy(shape, lon, presences["lat"][near])
    return take(presences, inside & (presences["end"] > presences["time"]))


def _by_day(presences: Rows, ahead: int) -> Rows:
    """Cut presences at midnight."""
    first = (presences["time"] + ahead) // DAY
    counts = (presences["end"] - 1 + ahead) // DAY - first + 1
    pieces = np.repeat(presences, counts)
    days = np.repeat(first - (np.cumsum(counts) - counts), counts) + np.arange(len(pieces))
    pieces["time"] = np.maximum(pieces["time"], days * DAY - ahead)
    pieces["end"] = np.minimum(pieces["end"], (days + 1) * DAY - ahead)
    return pieces
