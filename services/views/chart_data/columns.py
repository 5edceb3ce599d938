"""Arrays as JSON lists."""

from typing import Any

import numpy as np
import polars as pl

from ethostream.services.base.columns import rounded
from ethostream.streams.core.rows import EARLIEST, LATEST, Column, Rows

ChartData = dict[str, Any]

PLACE_DECIMALS = 6


def numbers(values: Column, decimals: int = PLACE_DECIMALS) -> list[float | None]:
    return pl.Series(rounded(values, decimals), nan_to_null=True).to_list()


def moments(microseconds: Column) -> list[int | None]:
    """Null for the start and the end of time."""
    known = (microseconds > EARLIEST) & (microseconds < LATEST)
    return pl.Series(microseconds // 1000).scatter(np.flatnonzero(~known), None).to_list()


def likeliest(rows: Rows) -> Column:
    """The number of each row's category, or -1 in a gap."""
    return np.where(np.isnan(rows["chances"][:, 0]), -1, rows["chances"].argmax(axis=1))


def evenly(count: int, most: int) -> Column:
    """At most so many indices, with the first and the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)
