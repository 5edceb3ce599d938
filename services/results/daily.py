"""One row an animal and day: how far it went, and the hours of each behaviour where the profile tells them apart."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

from ethostream.models.behaviour.daily import displacements_m, midnights, steps_m, sums_between
from ethostream.models.behaviour.parameters import BEHAVIOURS, RESTING
from ethostream.models.fix_rate import gaps_of
from ethostream.models.parameters import DAY, HOUR
from ethostream.services.base.columns import Cells, rounded, span
from ethostream.services.base.tables import frame_of, times
from ethostream.services.pipeline.classifier import BEHAVIOUR, is_coarse
from ethostream.services.pipeline.smoother import POSITIONS
from ethostream.services.profiles import Profile
from ethostream.services.results.gatherers import LongTables
from ethostream.services.results.source import Part, StoredResults
from ethostream.streams.core.rows import Column, Rows, bounds_of, join, take

FILES = ("daily.csv",)
FIRST_FIXES = 100
LONGEST_MOVE = 13 * HOUR
"""Without a classifier, a longer silence is a gap, unless the device's fix rate explains it."""

AMOUNTS = ("observed_h", *(f"{name}_h" for name in BEHAVIOURS), "coarse_h", "placed_h", "distance_m", "provisional_h")
MOVE = np.dtype([("time", "i8"), ("end", "i8"), *((name, "f8") for name in AMOUNTS)])
ANIMAL_DAY = np.dtype([("animal", "i8"), *MOVE.descr, ("displacement_m", "f8")])


def gatherer(source: StoredResults) -> LongTables:
    return LongTables(partial(_tables, herds_lon=_herds_lon(source) if len(source.sensed) else 0.0))


def _herds_lon(source: StoredResults) -> float:
    """The longitude by which an animal with only a motion sensor keeps the days of those that have a position."""
    series = source.population.series(POSITIONS)
    starts = (series.read(animal, limit=FIRST_FIXES) for animal in series.animals().tolist())
    return next((lon for rows in starts for lon in rows["raw_lon"][~rows["outlier"]].tolist()), 0.0)


def _tables(part: Part, herds_lon: float) -> dict[str, pl.DataFrame]:
    profile, positions = part.profile, part.rows(POSITIONS)
    intervals = part.rows(BEHAVIOUR) if profile.classifier else None
    days = join(
        [np.zeros(0, ANIMAL_DAY), *_days(take(positions, ~positions["outlier"]), intervals, profile, herds_lon)]
    )
    observed = days["observed_h"]
    hours = {f"{name}_h": days[f"{name}_h"] for name in BEHAVIOURS} | {
        "active_h": observed - days[f"{BEHAVIOURS[RESTING]}_h"]
    }
    hours = (hours if profile.classifier else {}) | {"unknown_h": DAY / HOUR - observed}
    coarse: dict[str, Cells] = {"coarse": days["coarse_h"] > observed / 2} if profile.classifier else {}
    table = frame_of(
        days,
        part.names,
        date=times(days["time"] + DAY // 2).dt.date(),
        **span(days),
        **{name: rounded(values, 2) for name, values in hours.items()},
        distance_m=_whole_metres(days["distance_m"], days["placed_h"]),
        **coarse,
        displacement_m=_whole_metres(days["displacement_m"], days["placed_h"]),
        final=days["provisional_h"] == 0,
    )
    return {"daily.csv": table}


def _whole_metres(metres: Column, observed_h: Column) -> pl.Series:
    return pl.Series(np.where(observed_h > 0, metres, np.nan), nan_to_null=True).round().cast(pl.Int64)


def _days(positions: Rows, intervals: Rows | None, profile: Profile, herds_lon: float) -> Iterator[Rows]:
    owners = None if intervals is None else intervals["animal"].copy()
    animals = np.unique(positions["animal"] if owners is None else np.append(positions["animal"], owners))
    for animal, track in zip(animals, np.split(positions, bounds_of(positions, animals)[1:-1]), strict=False):
        observed = ~gaps_of(track["time"].copy(), LONGEST_MOVE)
        if intervals is None or owners is None:
            moves = _moves_between(track, observed)
        else:
            own = intervals[np.searchsorted(owners, animal) : np.searchsorted(owners, animal, "right")]
            moves = _moves_of(own, profile)
        if not len(moves := take(moves, moves["end"] > moves["time"])):
            continue
        borders = midnights(
            int(moves["time"][0]), int(moves["end"][-1]), float(track["raw_lon"][0]) if len(track) else herds_lon
        )
        days = np.zeros(len(borders) - 1, ANIMAL_DAY)
        days["animal"], days["time"], days["end"] = animal, borders[:-1], borders[1:]
        amounts = np.nan_to_num(np.column_stack([moves[name] for name in AMOUNTS]))
        for name, sums in zip(AMOUNTS, sums_between(borders, moves["time"], moves["end"], amounts).T, strict=True):
            days[name] = sums
        days["displacement_m"] = displacements_m(borders, track, observed) if len(track) else np.nan
        yield days


def _moves_between(positions: Rows, observed: Column) -> Rows:
    moves, own_way = np.zeros(len(observed), MOVE), observed & ~positions["carried"][1:]
    moves["time"], moves["end"] = positions["time"][:-1], positions["time"][1:]
    hours = (moves["end"] - moves["time"]) / HOUR
    moves["observed_h"], moves["distance_m"] = hours * own_way, steps_m(positions) * own_way
    moves["placed_h"], moves["provisional_h"] = moves["observed_h"], hours * ~positions["final"][1:]
    return moves


def _moves_of(intervals: Rows, profile: Profile) -> Rows:
    moves, hours = np.zeros(len(intervals), MOVE), (intervals["end"] - intervals["time"]) / HOUR
    for name in ("time", "end", "distance_m"):
        moves[name] = intervals[name]
    for name, chances in zip(BEHAVIOURS, intervals["chances"].T, strict=True):
        moves[f"{name}_h"] = hours * chances
    moves["observed_h"] = hours * ~np.isnan(intervals["chances"][:, 0])
    moves["placed_h"] = hours * ~np.isnan(intervals["distance_m"])
    moves["coarse_h"], moves["provisional_h"] = hours * is_coarse(intervals, profile), hours * ~intervals["final"]
    return moves
