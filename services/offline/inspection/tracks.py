"""What each animal's fixes are like, and which built-in profile comes closest to them."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from ethostream.services.inputs.files.census import Census
from ethostream.streams.core.records import DAY, DIVES, FIXES, HAULOUTS, usable_fixes
from ethostream.streams.core.rows import Rows

EARTH_RADIUS_KM = 6371
FLIGHT_KM_A_DAY = 250
"""More than a seal swims."""
PASTURE_KM = 50


def outline_tracks(pieces: Iterable[Rows]) -> pl.DataFrame:
    """One row an animal: `fixes`, `first`, `last`, `interval` (the median), `reach_km` and `km_a_day` (the most)."""
    spans, days = [], []
    for piece in map(usable_fixes, pieces):
        fixes = pl.DataFrame({name: np.ascontiguousarray(piece[name]) for name in ("animal", "time", "lon", "lat")})
        time, lon, lat = pl.col("time"), pl.col("lon").radians(), pl.col("lat").radians()
        steps = time.diff().filter(time.diff() > 0)
        spans.append(
            fixes.group_by("animal").agg(fixes=pl.len(), first=time.min(), last=time.max(), interval=steps.median())
        )
        place = {"x": lat.cos() * lon.cos(), "y": lat.cos() * lon.sin(), "z": lat.sin()}
        daily = fixes.with_columns(**place).group_by("animal", day=time // DAY, maintain_order=True)
        days.append(daily.agg(pl.col(*place).median() * EARTH_RADIUS_KM))

    # Medians of each day, and then of three days, leave wild fixes no say.
    axes = pl.col("x", "y", "z")
    steady = pl.concat(days).with_columns(
        axes.rolling_median(3, center=True).over("animal").fill_null(axes.median().over("animal"))
    )
    inner = pl.int_range(pl.len()).is_between(2, pl.len().cast(pl.Int64) - 2)
    moves = steady.group_by("animal").agg(
        reach_km=pl.sum_horizontal((axes - axes.median()) ** 2).sqrt().max(),
        km_a_day=(pl.sum_horizontal(axes.diff() ** 2).sqrt() / pl.col("day").diff().clip(1))
        .filter(inner)
        .max()
        .fill_null(0),
    )
    whole = (
        pl.concat(spans)
        .group_by("animal")
        .agg(
            pl.col("fixes").sum(),
            pl.col("first").min(),
            pl.col("last").max(),
            pl.col("interval").sort_by("fixes").last(),
        )
    )
    return whole.join(moves, on="animal")


def fitting_profile(census: Census, tracks: pl.DataFrame, marine_tags: bool) -> tuple[str, str]:
    """Its name, and the reason."""
    if census.animals[HAULOUTS.name]:
        return "seal-haulout", "there are haulouts"
    if census.animals[DIVES.name]:
        return "seal-activity", "there are dive summaries"
    if marine_tags:
        return "seal-haulout", "these tags are made for marine animals"
    reach, speed = tracks.select(pl.col("reach_km").max(), pl.col("km_a_day").max()).row(0)
    if speed > FLIGHT_KM_A_DAY:
        return "migratory-bird", f"an animal covers {speed:,.0f} km in a day"
    if census.argos_fixes > census.animals[FIXES.name].total() / 2:
        return "seal-haulout", f"most fixes are Argos fixes, and no animal covers {FLIGHT_KM_A_DAY} km in a day"
    if reach > PASTURE_KM:
        return "seal-haulout", f"an animal ranges over {reach:,.0f} km, but none covers {FLIGHT_KM_A_DAY} km in a day"
    return "cattle", f"these are GPS fixes, and each animal stays within {PASTURE_KM} km"
