"""Derives haulouts and spells at sea from a Wildlife Computers timeline.

A row is a UTC day, and each bin the percent dry in a part of it.
"""

import polars as pl

from ethostream.services.inputs.files.numbers import is_missing, parse_numbers
from ethostream.streams.core.records import DAY

BINS_A_DAY = {"percent": 24, "1percent": 24, "twentyminpercent": 72}
HAULED_OUT_PERCENT = 50
"""How dry a bin must be to count as hauled out. A seal at sea is dry for a part of each hour too, while it breathes."""
OTHER_HISTOGRAM = "it is a histogram of something other than percent dry"


def checked_days(rows: pl.DataFrame) -> pl.DataFrame:
    """Parse each day's bins, and mark the rows that are faulty or hold another kind of histogram."""
    bins = _bins(rows)
    rows = rows.with_columns(
        *(parse_numbers(rows[name]).alias(f"_{name}") for name in bins),
        _bins=pl.col("histogram").str.to_lowercase().replace_strict(BINS_A_DAY, default=None, return_dtype=pl.Int64),
    )
    unsound = (~is_missing(pl.col(name)) & ~pl.col(f"_{name}").is_between(0, 100).fill_null(False) for name in bins)
    other = pl.when(pl.col("_bins").is_null(), pl.col("histogram") != "").then(pl.lit(OTHER_HISTOGRAM))
    fault = (
        pl.when(pl.col("_bins").fill_null(len(bins) + 1) > len(bins))
        .then(pl.lit("its type or some of its bins are missing"))
        .when(pl.any_horizontal(False, *unsound))
        .then(pl.lit("one of its bins is not a percentage"))
    )
    return rows.with_columns(_excluded=other, _problem=pl.coalesce(other, "_problem", fault))


def haulouts_of(days: pl.DataFrame) -> pl.DataFrame:
    """Make a haulout of each run of dry bins in a day."""
    return spells_of(days).filter(pl.col("_inactive_fraction") == 1)


def spells_of(days: pl.DataFrame) -> pl.DataFrame:
    """Make an activity report of each run of dry or of wet bins in a day.

    Haulouts alone would leave a day that never arrived looking like one at sea; these say which hours were reported.
    Bins count from midnight, although the date of a tag's first day shows the hour at which it woke.
    """
    carried = [name for name in ("_line", "_animal", "_device", "_time", "_bins") if name in days.columns]
    bins = days.unpivot([f"_{name}" for name in _bins(days)], index=carried, value_name="dry")
    number, length = pl.col("variable").str.strip_prefix("_bin").cast(pl.Int64), DAY // pl.col("_bins")
    start, is_dry = pl.col("_time") // DAY * DAY + (number - 1) * length, pl.col("dry") >= HAULED_OUT_PERCENT
    known = bins.filter(pl.col("dry").is_not_null(), number <= pl.col("_bins"))
    known = known.with_columns(_time=start, _end=start + length, _inactive_fraction=is_dry.cast(pl.Float64))
    is_alike = (pl.col(name) == pl.col(name).shift() for name in ("_line", "_inactive_fraction"))
    follows = pl.all_horizontal(*is_alike, pl.col("_time") == pl.col("_end").shift())
    runs = known.sort("_line", "_time").group_by((~follows).fill_null(True).cum_sum().alias("run"), maintain_order=True)
    return runs.agg(pl.col(*carried, "_inactive_fraction").first(), pl.col("_end").last())


def _bins(rows: pl.DataFrame) -> list[str]:
    return [name for name in rows.columns if name.startswith("bin")]
