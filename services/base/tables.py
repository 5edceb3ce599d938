"""Rows as the tables that users get: names for keys, ISO 8601 times, and text that a spreadsheet leaves as text."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from ethostream.services.base.columns import Cells, Words
from ethostream.streams.core.rows import Column, Rows


def frame_of(rows: Rows, names: Mapping[int, str], **columns: Cells | pl.Series) -> pl.DataFrame:
    """A table of the animal's name and these columns, in the order of the names. Each animal's rows keep their order.

    Rows that say whether they are final get that as their last column.
    """
    keys = pl.Series("animal", np.ascontiguousarray(rows["animal"]))
    own = {key: names[key] for key in keys.unique()}
    animal = keys.replace_strict(own, return_dtype=pl.String) if own else keys.cast(pl.String)
    if "final" in (rows.dtype.names or ()):
        columns["final"] = rows["final"]
    series = [_series(column).alias(name) for name, column in columns.items()]
    return pl.DataFrame([animal, *series]).sort("animal", maintain_order=True)


def _series(column: Cells | pl.Series) -> pl.Series:
    if isinstance(column, pl.Series):
        return column
    if isinstance(column, Words):
        return words(*column)
    return times(column.view(np.int64)) if column.dtype.kind == "M" else pl.Series(column.copy(), nan_to_null=True)


def times(microseconds: Column) -> pl.Series:
    return pl.Series(np.ascontiguousarray(microseconds)).cast(pl.Datetime("us", "UTC"))


def words(codes: Column, vocabulary: Sequence[str]) -> pl.Series:
    return pl.Series(list(vocabulary)).gather(codes)


def write_csv(frame: pl.DataFrame, path: Path) -> None:
    text = pl.col(pl.String)
    # A spreadsheet would run such a cell as a formula. The apostrophe is its own mark for text.
    formula = text.str.contains(r"^[=+\-@\t\r]") & ~text.str.contains(r"^[+-]?\d+(\.\d+)?$")
    guarded = frame.with_columns(pl.when(~formula).then(text).otherwise("'" + text))
    # Excel reads UTF-8 only after a byte-order mark. Plain ASCII goes without, since some programs trip over it.
    beyond_ascii = any(column.str.contains(r"[^\x00-\x7f]").any() for column in frame.select(text).iter_columns())
    guarded.write_csv(path, include_bom=beyond_ascii, datetime_format="%Y-%m-%dT%H:%M:%S%.fZ", float_scientific=False)
