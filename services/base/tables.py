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


def with_uniform_times(table: pl.DataFrame) -> pl.DataFrame:
    """Write times as text, with the same number of decimals throughout a column, as pandas and R need."""

    def as_text(column: pl.Series) -> pl.Series:
        fractions = column.dt.microsecond()
        decimals = "%.6f" if (fractions % 1000 > 0).any() else "%.3f" if (fractions > 0).any() else ""
        return column.dt.to_string(f"%Y-%m-%dT%H:%M:%S{decimals}Z")

    return table.with_columns(as_text(column) for column in table if column.dtype == pl.Datetime("us", "UTC"))


def write_csv(frame: pl.DataFrame, path: Path) -> None:
    header = pl.Series(frame.columns, dtype=pl.String)
    # Excel reads UTF-8 only after a byte-order mark. Plain ASCII goes without, since some programs trip over it.
    texts = [column for column in frame if column.dtype == pl.String]
    beyond_ascii = any(column.str.contains(r"[^\x00-\x7f]").any() for column in (header, *texts))
    guarded = with_uniform_times(frame.with_columns(map(_as_plain_text, texts)))
    guarded.columns = _as_plain_text(header).to_list()
    guarded.write_csv(path, include_bom=beyond_ascii, float_scientific=False)


def _as_plain_text(cells: pl.Series) -> pl.Series:
    """Put an apostrophe, a spreadsheet's own mark for text, before each cell that it would run as a formula."""
    formula = cells.str.contains(r"^[=+\-@\t\r]") & ~cells.str.contains(r"^[+-]?\d+(\.\d+)?$")
    return ("'" + cells).zip_with(formula.fill_null(False), cells).alias(cells.name)
