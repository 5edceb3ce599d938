"""The numbers in a table of fixes that no stage reads, such as a temperature. They come back beside the positions."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from ethostream.services.base.columns import rounded
from ethostream.services.base.tables import frame_of, times
from ethostream.services.inputs.files.layouts import plain
from ethostream.services.inputs.files.numbers import decimal_mark, is_missing, parse_numbers
from ethostream.services.inputs.files.tables import Table
from ethostream.streams.core.assignment import Assigner
from ethostream.streams.core.records import FIXES
from ethostream.streams.core.rows import Rows
from ethostream.streams.core.validation import RANGES

OTHER = "other:"
LEAST_NUMERIC_SHARE = 0.8
LARGEST_WHOLE = 2**53
KEY = [f"{OTHER}{name}" for name in ("animal", "time", "lon", "lat")]


class OtherCells(NamedTuple):
    """One block's other columns, with a row for each of its records."""

    numbers: pl.DataFrame
    filled: Mapping[str, int]
    """How many cells of each column held anything."""


def with_other_columns(table: Table) -> Table:
    """Make a table of fixes give its unused columns too, but for those that start out as text."""
    if table.layout.stream is not FIXES:
        return table
    names = [name for name in table.unused if table.header.count(plain(name)) == 1]
    first = zip(names, table.first_cells([plain(name) for name in names]), strict=True)
    kept = {OTHER + name: (plain(name),) for name, cells in first if not _is_text(cells.head(1000))}
    return replace(table, columns=table.columns | kept)


def other_cells(rows: pl.DataFrame) -> OtherCells | None:
    columns = [column.alias(column.name.removeprefix(OTHER)) for column in rows if column.name.startswith(OTHER)]
    if not columns:
        return None
    mark = decimal_mark(column for column in rows if column.name in RANGES)
    return OtherCells(
        pl.DataFrame([parse_numbers(column, mark).alias(column.name) for column in columns]),
        {column.name: _filled(column) for column in columns},
    )


def _filled(cells: pl.Series) -> int:
    return len(cells) - int(pl.select(is_missing(pl.lit(cells)).sum()).item())


def _is_text(cells: pl.Series) -> bool:
    return parse_numbers(cells, decimal_mark([cells])).count() < _filled(cells) / 2


@dataclass
class OtherColumns:
    """The other columns of all blocks. One counts as numeric if nearly all that it holds are numbers."""

    parts: list[tuple[Rows, pl.DataFrame]] = field(default_factory=list)
    filled: Counter[str] = field(default_factory=Counter)

    def add(self, fixes: Rows, cells: OtherCells) -> None:
        self.filled.update(cells.filled)
        if numbers := [column for column in cells.numbers if column.count()]:
            self.parts.append((fixes, pl.DataFrame(numbers)))

    def added_to(self, table: pl.DataFrame, assigner: Assigner, names: Mapping[int, str]) -> pl.DataFrame:
        """Join them to a table of fixes or positions. Where copies of a fix disagree, the greatest value counts."""
        if not self.parts:
            return table
        found = pl.concat(
            [_keyed(assigner.assign(FIXES, fixes), numbers, names) for fixes, numbers in self.parts], how="diagonal"
        )
        numeric = [each for each in found.drop(KEY) if each.count() >= LEAST_NUMERIC_SHARE * self.filled[each.name]]
        taken, renamed = {"geometry", *(name.lower() for name in table.columns)}, []
        for column in numeric:
            name = column.name
            while name.lower() in taken:
                name += "_input"
            taken.add(name.lower())
            is_whole = ((column == column.floor()) & (column.abs() < LARGEST_WHOLE)).all()
            renamed.append(column.cast(pl.Int64 if is_whole else pl.Float64).alias(name))
        values = found.select(KEY).hstack(renamed).group_by(KEY).max()
        prefix = "raw_" if "raw_lon" in table.columns else ""
        places = (pl.Series(rounded(table[prefix + axis].to_numpy()), nan_to_null=True) for axis in ("lon", "lat"))
        keys = pl.DataFrame(dict(zip(KEY, (table["animal"], table["time"], *places), strict=True)))
        return table.hstack(keys.join(values, KEY, "left", nulls_equal=True, maintain_order="left").drop(KEY))


def _keyed(fixes: Rows, numbers: pl.DataFrame, names: Mapping[int, str]) -> pl.DataFrame:
    place = {axis: rounded(fixes[axis]) for axis in ("lon", "lat")}
    keys = frame_of(fixes, names, time=times(fixes["time"]), **place, row=np.arange(len(fixes)))
    return numbers[keys["row"]].hstack(keys.drop("row").rename(lambda name: OTHER + name))
