"""Rows as the tables that users get: names for keys, ISO 8601 times, and text that a spreadsheet leaves as text."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from ethostream.services.base.columns import Cells, Words
from ethostream.services.base.shelf import LongTable, pieces_of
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


def time_formats(table: pl.DataFrame | LongTable) -> dict[str, str]:
    """For each column of times, a format with as many decimals as any needs. pandas and R need one for a column."""
    decimals: dict[str, int] = {}
    for column in (each for piece in pieces_of(table) for each in piece if each.dtype == pl.Datetime("us", "UTC")):
        micros = column.dt.epoch("us")
        needed = 6 if (micros % 1000 > 0).any() else 3 if (micros % 1_000_000 > 0).any() else 0
        decimals[column.name] = max(needed, decimals.get(column.name, 0))
    return {name: f"%Y-%m-%dT%H:%M:%S{f'%.{count}f' if count else ''}Z" for name, count in decimals.items()}


def with_times_as(table: pl.DataFrame, formats: Mapping[str, str]) -> pl.DataFrame:
    return table.with_columns(table[name].dt.to_string(each) for name, each in formats.items())


def write_csv(table: pl.DataFrame | LongTable, path: Path) -> None:
    # Excel reads UTF-8 only after a byte-order mark. Plain ASCII goes without, since some programs trip over it.
    texts = (text for piece in pieces_of(table) for text in (pl.Series(piece.columns), *_texts_in(piece).values()))
    beyond_ascii, formats = any(text.str.contains(r"[^\x00-\x7f]").any() for text in texts), time_formats(table)
    with path.open("wb") as file:
        for piece in pieces_of(table):
            risky = [name for name, text in _texts_in(piece).items() if not _as_plain_text(text).equals(text)]
            guarded = with_times_as(piece.with_columns(_as_plain_text(piece[name]) for name in risky), formats)
            guarded.columns = _as_plain_text(pl.Series(piece.columns)).to_list()
            first = not file.tell()
            guarded.write_csv(file, include_header=first, include_bom=first and beyond_ascii, float_scientific=False)


def _texts_in(table: pl.DataFrame) -> dict[str, pl.Series]:
    """The distinct values of each column of text."""
    return {column.name: column.unique() for column in table if column.dtype == pl.String}


def _as_plain_text(cells: pl.Series) -> pl.Series:
    """Put an apostrophe, a spreadsheet's own mark for text, before each cell that it would run as a formula."""
    formula = cells.str.contains(r"^[=+\-@\t\r]") & ~cells.str.contains(r"^[+-]?\d+(\.\d+)?$")
    return ("'" + cells).zip_with(formula.fill_null(False), cells).alias(cells.name)
