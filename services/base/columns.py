"""The columns of the tables that users get, as arrays. A stage can declare its table without loading Polars."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from ethostream.streams.core.rows import Column, Rows

DEGREE_DECIMALS, CHANCE_DECIMALS = 7, 4


class Words(NamedTuple):
    """A column of text, as places in a vocabulary."""

    codes: Column
    vocabulary: Sequence[str]


Cells: TypeAlias = Column | Words


def rounded(values: Column, decimals: int = DEGREE_DECIMALS) -> Column:
    without_negative_zero: Column = np.round(values.astype(float), decimals) + 0.0
    return without_negative_zero


def instants(microseconds: Column) -> Column:
    return microseconds.astype("datetime64[us]")


def span(rows: Rows) -> dict[str, Cells]:
    return {"start": instants(rows["time"]), "end": instants(rows["end"])}


def place(rows: Rows, prefix: str = "") -> dict[str, Cells]:
    return {prefix + name: rounded(rows[prefix + name]) for name in ("lon", "lat")}


def verdict(rows: Rows, column: str, categories: Sequence[str]) -> dict[str, Cells]:
    """The likeliest category, or `unknown`, and the chance of each."""
    chances = rows["chances"]
    likeliest = np.where(np.isnan(chances[:, 0]), len(categories), chances.argmax(axis=1))
    each = {f"p_{name}": rounded(chances[:, index], CHANCE_DECIMALS) for index, name in enumerate(categories)}
    return {column: Words(likeliest, [*categories, "unknown"]), **each}
