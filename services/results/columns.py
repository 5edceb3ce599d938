"""Columns that several tables share."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from ethostream.services.base.tables import rounded, times, words
from ethostream.streams.core.rows import Column, Rows

CHANCE_DECIMALS = 4


def span(rows: Rows) -> dict[str, pl.Series]:
    return {"start": times(rows["time"]), "end": times(rows["end"])}


def place(rows: Rows, prefix: str = "") -> dict[str, Column]:
    return {prefix + name: rounded(rows[prefix + name]) for name in ("lon", "lat")}


def verdict(rows: Rows, column: str, categories: Sequence[str]) -> dict[str, Column | pl.Series]:
    """The likeliest category, or `unknown`, and the chance of each."""
    chances = rows["chances"]
    likeliest = np.where(np.isnan(chances[:, 0]), len(categories), chances.argmax(axis=1))
    each = {f"p_{name}": rounded(chances[:, index], CHANCE_DECIMALS) for index, name in enumerate(categories)}
    return {column: words(likeliest, [*categories, "unknown"]), **each}
