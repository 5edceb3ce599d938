"""One row an animal and day: hours of each behaviour, and the distance walked."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from ethostream.models.behaviour.daily import midnights, sums_between
from ethostream.models.behaviour.parameters import BEHAVIOURS, RESTING
from ethostream.models.parameters import DAY, HOUR
from ethostream.services.base.columns import rounded, span
from ethostream.services.base.tables import frame_of, times
from ethostream.services.pipeline.classifier import BEHAVIOUR, is_coarse
from ethostream.services.profiles import Profile
from ethostream.services.results.source import Files, StoredResults
from ethostream.streams.core.rows import Rows, bounds_of, join, take

FILES = ("daily.csv",)
SUMS = (*(f"{name}_h" for name in BEHAVIOURS), "coarse_h", "distance_m", "provisional_h")
ANIMAL_DAY = np.dtype([("animal", "i8"), ("time", "i8"), ("end", "i8"), ("sums", "f8", len(SUMS))])


def files(source: StoredResults) -> Files:
    if not source.profile.classifier:
        return {}
    return {"daily.csv": frame(source.rows(BEHAVIOUR), source.names, source.profile)}


def frame(rows: Rows, names: Mapping[int, str], profile: Profile) -> pl.DataFrame:
    rows = take(rows, rows["end"] > rows["time"])
    tracks = np.split(rows, bounds_of(rows, np.unique(rows["animal"]))[1:-1])
    days = join([np.zeros(0, ANIMAL_DAY), *(_days(track, profile) for track in tracks if len(track))])
    sums, behaviours = dict(zip(SUMS, days["sums"].T, strict=True)), days["sums"][:, : len(BEHAVIOURS)]
    hours = {name: sums[name] for name in SUMS[: len(BEHAVIOURS)]} | {
        "active_h": behaviours.sum(axis=1) - behaviours[:, RESTING],
        "unknown_h": DAY / HOUR - behaviours.sum(axis=1),
    }
    return frame_of(
        days,
        names,
        date=times(days["time"] + DAY // 2).dt.date(),
        **span(days),
        **{name: rounded(values, 2) for name, values in hours.items()},
        distance_m=pl.Series(np.where(behaviours.any(axis=1), sums["distance_m"], np.nan), nan_to_null=True)
        .round()
        .cast(pl.Int64),
        coarse=sums["coarse_h"] > behaviours.sum(axis=1) / 2,
        final=sums["provisional_h"] == 0,
    )


def _days(track: Rows, profile: Profile) -> Rows:
    hours = (track["end"] - track["time"]) / HOUR
    provisional = ~track["final"] if "final" in (track.dtype.names or ()) else False
    amounts = np.column_stack(
        [hours[:, None] * track["chances"], hours * is_coarse(track, profile), track["distance_m"], hours * provisional]
    )
    borders = midnights(int(track["time"][0]), int(track["end"][-1]), float(track["raw_lon"][0]))
    days = np.zeros(len(borders) - 1, ANIMAL_DAY)
    days["animal"], days["time"], days["end"] = track["animal"][0], borders[:-1], borders[1:]
    days["sums"] = sums_between(borders, track["time"], track["end"], np.nan_to_num(amounts))
    return days
