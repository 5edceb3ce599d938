"""What each animal's fixes are like, and which built-in profile comes closest to them."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from ethostream.models.geodesy import EARTH_RADIUS_M
from ethostream.models.parameters import HOUR, MINUTE
from ethostream.services.base.wording import listed
from ethostream.services.inputs.files.census import Census
from ethostream.services.inputs.files.reader import Contents
from ethostream.services.offline.inspection.taxa import profile_of, taxa_of
from ethostream.streams.core.records import DAY, DIVES, HAULOUTS, usable_fixes
from ethostream.streams.core.rows import Rows

MARINE_MAKERS = ("SMRU", "Wildlife Computers")
FLIGHT_KM_A_DAY = 250
"""More than a seal swims."""
FOOT_KM_A_DAY = 80
"""More than a land mammal gains."""
PASTURE_KM, LIVESTOCK_INTERVAL = 5, 45 * MINUTE
SOARING_INTERVAL = 6 * HOUR
"""Roosts are seen only with several fixes a day."""
NOTHING_FITS = "none fits"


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
        # A failed fix often has a zero coordinate, and whole days of those would pass for a journey.
        placed = (lon != 0) & (lat != 0)
        daily = (
            fixes.filter(placed | ~placed.any().over("animal"))
            .with_columns(**place)
            .group_by("animal", day=time // DAY, maintain_order=True)
        )
        days.append(daily.agg(pl.col(*place).median() * (EARTH_RADIUS_M / 1000)))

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


def fitting_profile(given: Contents, census: Census, tracks: pl.DataFrame) -> tuple[str, str]:
    """The name of a built-in profile or NOTHING_FITS, and the reason. A known taxon counts before all else."""
    taxa = taxa_of(given.attributes)
    known = {taxon: profile for taxon in sorted(taxa) if (profile := profile_of(taxon))}
    if not known:
        name, reason = _by_records(given, census, tracks)
        return name, reason + (f" ({listed(taxa)} is not among the known taxa)" if taxa else "")
    profiles, reason = set(known.values()), f"the taxon is {listed(known)}"
    if profiles == {"migratory-bird", "soaring-bird"}:
        return "migratory-bird", reason
    if len(profiles) > 1:
        return NOTHING_FITS, f"{listed(known)} are too unlike for one profile"
    (name,) = profiles
    if name == "none":
        return NOTHING_FITS, f"none is made for {listed(known)}"
    if name == "seal-haulout" and census.animals[DIVES.name] and not census.animals[HAULOUTS.name]:
        return "seal-activity", f"{reason}, and there are dive summaries"
    if (
        name == "soaring-bird"
        and len(tracks)
        and (_typical(tracks, "interval") > SOARING_INTERVAL or _is_argos(census))
    ):
        return "migratory-bird", f"{reason}, but the fixes are too few or too coarse to show its roosts"
    return name, reason


def _by_records(given: Contents, census: Census, tracks: pl.DataFrame) -> tuple[str, str]:
    if census.animals[HAULOUTS.name]:
        return "seal-haulout", "there are haulouts"
    if census.animals[DIVES.name]:
        return "seal-activity", "there are dive summaries"
    if any(table.layout.startswith(MARINE_MAKERS) for table in given.tables):
        return "seal-haulout", "these tags are made for marine animals"
    if not census.fixes:
        return "cattle", "there is only a motion sensor, and it gives that a budget; without a taxon this is a guess"
    # A few animals of a herd may have been on a lorry.
    speed, reach = _typical(tracks, "km_a_day", 0.8), _typical(tracks, "reach_km")
    if speed > FLIGHT_KM_A_DAY:
        return "migratory-bird", f"animals cover {speed:,.0f} km in a day"
    guess = "; without a taxon this is a guess"
    if _is_argos(census):
        return "seal-haulout", f"most fixes are Argos fixes, and few animals cover {FLIGHT_KM_A_DAY} km in a day{guess}"
    if (speed := _typical(tracks, "km_a_day")) > FOOT_KM_A_DAY:
        return NOTHING_FITS, f"{speed:,.0f} km in a day is too far on foot, and may be a bird's or a seal's"
    if reach > PASTURE_KM:
        return "mammal", f"these are GPS fixes of animals that range over {reach:,.0f} km at a walk{guess}"
    if _typical(tracks, "interval") > LIVESTOCK_INTERVAL:
        return "mammal", f"these are GPS fixes, as far apart as those of wildlife collars{guess}"
    return "cattle", f"these are frequent GPS fixes, and most animals stay within {PASTURE_KM} km{guess}"


def _typical(tracks: pl.DataFrame, column: str, quantile: float = 0.5) -> float:
    return float(tracks.select(pl.col(column).quantile(quantile, "higher")).item() or 0)


def _is_argos(census: Census) -> bool:
    return census.argos_fixes > census.fixes / 2
