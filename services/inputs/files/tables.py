"""Tables: sheets whose columns have been matched with our fields, and which give the text of each."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from ethostream.services.base.errors import InputError
from ethostream.services.inputs.files.common_columns import UTC_TIME
from ethostream.services.inputs.files.layouts import Columns, Flag, Layout, locate, locate_all, offset_in, plain
from ethostream.services.inputs.files.numbers import is_missing
from ethostream.services.inputs.files.options import ReadOptions
from ethostream.services.inputs.files.sheets import Sheet, printable
from ethostream.services.inputs.files.time_columns import (
    are_shares_of_days,
    as_clock,
    join_date_and_clock,
    join_parts,
    parts_of,
)
from ethostream.services.inputs.files.times import zone_named
from ethostream.streams.core.records import FIXES
from ethostream.streams.core.validation import LONGEST_NAME

ATTRIBUTE = "attribute:"
NAMES = ("animal", "device")
TIMES = ("time", "end")
READINGS = ("x_g", "burst", "activity_count", "activity_total")
PADDING = " \t\r\n\0\xa0\u200b\u3000\ufeff"


@dataclass(frozen=True)
class Table:
    """A sheet whose header has been found and matched with a layout."""

    sheet: Sheet
    header_row: int
    names: Sequence[str]
    """The header, as the file spells it."""
    layout: Layout
    columns: Columns
    """Each field's columns. Attributes are among them, with ATTRIBUTE before their names."""
    animal: str | None = None
    """The animal of all rows, where no column names one."""
    is_beside: bool = False
    """Whether it is a second kind of record in a sheet of fixes, which only the rows with such a value hold."""
    neighbours: Columns = field(default_factory=dict)
    """The columns of the table that stands beside this one."""
    sensor: Columns = field(default_factory=dict)
    """Those of a motion sensor's table that does."""
    own_factors: Mapping[str, float] = field(default_factory=dict)
    notes: Sequence[str] = ()

    @property
    def source(self) -> str:
        return printable(self.sheet.source)

    @cached_property
    def header(self) -> list[str]:
        return [plain(name) for name in self.names]

    def label(self, field: str) -> str:
        """Return the field's column as the file spells it."""
        return self.spell(self.columns.get(field, ())) or field

    def spell(self, names: Sequence[str]) -> str:
        """Return these columns as the file spells them, joined by `+`."""
        spelled = dict(zip(self.header, self.names, strict=True))
        return "+".join(tidy(spelled[name]) for name in names)

    def is_layouts_own(self, field: str) -> bool:
        """Say whether a field's columns are those that the layout knows for it, so that its habits hold for them."""
        alternatives = {**self.layout.required, **self.layout.optional}.get(field, "")
        return field not in self.columns or self.columns[field] in locate_all(alternatives, self.header)

    @property
    def factors(self) -> dict[str, float]:
        """For each field, the factor that turns its numbers into our units."""
        usual = {field: factor for field, factor in self.layout.factors.items() if self.is_layouts_own(field)}
        return {**usual, **self.own_factors}

    @property
    def fallbacks(self) -> Columns:
        """The layout's fallback columns that this table has, and does not already use for the same field."""
        found = {field: locate(theirs, self.header) for field, theirs in self.layout.fallbacks.items()}
        return {field: names for field, names in found.items() if names and self.columns.get(field, names) != names}

    @property
    def unused(self) -> list[str]:
        """The columns that are not read, as the file spells them."""
        if self.is_beside:
            return []
        used = self._wanted.union([""], *self.neighbours.values(), *self.sensor.values())
        return list(dict.fromkeys(tidy(name) for name in self.names if plain(name) not in used))

    def said_above(self, keys: str) -> str | None:
        """Find a key's value in a line above the header, such as `Product ID: 100892` or `CTN,701520A`."""
        said: dict[str, str] = {}
        for row in self.sheet.head[: max(self.header_row, 0)]:
            key, *values = [cell for cell in row if cell.strip(PADDING)] or [""]
            parts = [text for part in (*key.split(":", 1), *values) if (text := part.strip(PADDING))]
            if len(parts) == 2:
                said.setdefault(plain(parts[0]), parts[1])
        return next((said[key] for key in locate(keys, said)), None)

    @property
    def says_utc(self) -> bool:
        """Whether the layout, or the name of the time's column, says that times are in UTC."""
        names_utc = re.search(r"(utc|gmt)(?!\d)", "".join(self.columns.get("time", ())))
        return not self.offset and (bool(names_utc) or (self.layout.always_utc and self.is_layouts_own("time")))

    @property
    def offset(self) -> str | None:
        """The offset from UTC in the name of the time's column, as in `Time (UTC+2)`."""
        return offset_in(self.label("time"))

    @property
    def unused_utc(self) -> tuple[str, ...]:
        """The columns of a time in UTC, where the fixes' times are taken from others."""
        return locate(UTC_TIME, self.header) if self.layout.stream is FIXES and not self.says_utc else ()

    def zone(self, options: ReadOptions) -> str | None:
        """Return the time zone of the times that name none.

        None if the table says that they are local, and not where.
        """
        if self.says_utc:
            return "UTC"
        if options.time_zone:
            return options.time_zone
        if stated := self.offset or self.said_above("time_zone|tz"):
            return zone_named(stated)
        return None if re.search(r"local|lmt|(utc|gmt)\d", "".join(self.columns.get("time", ()))) else "UTC"

    def first_cells(self, names: Sequence[str]) -> list[pl.Series]:
        """Return the text of these columns in the first block."""
        places = [self.header.index(name) for name in names]
        block = next(self._body(places), None) if places else None
        empty = pl.Series(dtype=pl.String)
        return [empty if block is None else block[str(place)].str.strip_chars(PADDING) for place in places]

    def blocks(self, verbatim_dates: bool = False) -> Iterator[pl.DataFrame]:
        """Yield the rows in blocks, as text under our fields' names.

        Beside those are `_line`, `_problem`, `_short`, `_excluded`, `_failed`, `_guessed` and `_among_others`.
        """
        header, layout = self.header, self.layout
        if repeated := sorted(name for name in self._wanted if header.count(name) > 1):
            raise InputError(f"{self.source} has more than one column called {repeated[0]}")

        places = {name: header.index(name) for name in sorted(self._wanted)}
        needed = max(places[name] for field in layout.required for name in self.columns.get(field, ()))
        width = pl.col("_width")
        too_long = (width > len(header)) & (not layout.ragged)
        shares: dict[str, bool | None] = {}
        for block in self._body(list(places.values())):
            text = (pl.col(str(place)).str.strip_chars(PADDING).alias(name) for name, place in places.items())
            cells = block.select("_line", "_problem", "_width", *text)
            cells = self._without_repeated_headers(cells, places)
            is_other = pl.any_horizontal(False, *(_raised(flag, header) for flag in layout.other_rows))
            cells = self._own_rows(cells.with_columns(_among_others=is_other.any()).filter(~is_other))
            for clock in () if verbatim_dates else self._clocks.values():
                if clock not in shares and cells[clock].str.contains(r"^0[.,]\d*[1-9]\d*$").any():
                    shares[clock] = are_shares_of_days(self._cells(places[clock]))
            misfit = pl.format(f"it has {{}} cells, and the header has {len(header)}", "_width")
            exclusions = (pl.when(_raised(flag, header)).then(pl.lit(flag.reason)) for flag in layout.exclusions)
            if len(cells):
                yield cells.select(
                    "_line",
                    "_among_others",
                    pl.coalesce("_problem", pl.when((width <= needed) | too_long).then(misfit)),
                    *self._fields(verbatim_dates, shares),
                    _guessed=None in shares.values(),
                    _short=((width < len(header)) & (not layout.ragged)).fill_null(False),
                    _excluded=pl.coalesce(*exclusions, pl.lit(None, pl.String)),
                    _failed=pl.any_horizontal(False, *(_raised(flag, header) for flag in layout.failures)),
                )

    @cached_property
    def _wanted(self) -> set[str]:
        flags = (*self.layout.exclusions, *self.layout.failures, *self.layout.other_rows)
        flagged = (
            name for flag in flags for each in (flag, flag.overruled) if each for name in _present(each, self.header)
        )
        beside = (*self.neighbours.get("lon", ()), *_leading(self.sensor))
        return set(flagged).union(*self.columns.values(), *self.fallbacks.values(), beside)

    @property
    def _clocks(self) -> dict[str, str]:
        """By field, the column of a clock that stands apart from its date."""
        pairs = {field: names for field in TIMES if len(names := self.columns.get(field, ())) == 2}
        return {field: names[1] for field, names in pairs.items() if not parts_of(names)}

    def _body(self, places: Sequence[int]) -> Iterator[pl.DataFrame]:
        return self.sheet.body(self.header_row, self.names, places)

    def _cells(self, place: int) -> Iterator[pl.Series]:
        return (block[str(place)].str.strip_chars(PADDING) for block in self._body([place]))

    def _fields(self, verbatim_dates: bool, shares: Mapping[str, bool | None]) -> Iterator[pl.Expr]:
        if self.animal is not None:
            yield pl.lit(self.animal).str.normalize("NFC").alias("animal")
        for ours, names in self.columns.items():
            if ours in self._clocks and not verbatim_dates:
                clock = as_clock(pl.col(names[1]), names[1])
                text = join_date_and_clock(pl.col(names[0]), clock, shares.get(names[1]) is not False)
            elif ours in TIMES and not verbatim_dates and (parts := parts_of(names)):
                text = join_parts(parts)
            else:
                text = pl.concat_str(names, separator=" ").str.strip_chars() if len(names) > 1 else pl.col(names[0])
            for other in self.fallbacks.get(ours, ()):
                text = pl.when(is_missing(text) & (pl.col(other) != "")).then(pl.col(other)).otherwise(text)
            yield (text.str.normalize("NFC") if ours in NAMES or ours.startswith(ATTRIBUTE) else text).alias(ours)

    def _own_rows(self, cells: pl.DataFrame) -> pl.DataFrame:
        """Drop the rows that hold only what a table beside this one reads. A failed fix is a row of fixes."""
        if not self.is_beside and not self.neighbours and not self.sensor:
            return cells
        is_own = ~is_missing(pl.col(_leading(self.columns)))
        if self.is_beside:
            return cells.filter(is_own)
        if self.sensor:
            failed = (_raised(flag, self.header) for flag in self.layout.failures)
            dead = (~is_missing(pl.col(name)) for name in self.columns.get("mortality", ()))
            cells = cells.filter(pl.any_horizontal(is_own, is_missing(pl.col(_leading(self.sensor))), *failed, *dead))
        return cells.filter(is_own | is_missing(pl.col(_leading(self.neighbours)))) if self.neighbours else cells

    def _without_repeated_headers(self, cells: pl.DataFrame, places: Mapping[str, int]) -> pl.DataFrame:
        """Drop the repeated headers of files that were joined end to end, and refuse the header of another table."""
        spelled = [name.strip(PADDING) for name in self.names]
        words = [each for each in spelled if each and not each.isdecimal()]
        required = [name for field in self.layout.required for name in self.columns.get(field, ())]
        is_header = pl.all_horizontal(
            pl.col(name).is_in(pl.Series(words, dtype=pl.String).implode()) for name in set(required)
        )
        is_same = pl.all_horizontal(pl.col(name) == spelled[place] for name, place in places.items())
        foreign = cells.filter(is_header & (~is_same | pl.lit(self.animal is not None)))
        if len(foreign):
            raise InputError(f"{self.source}, line {foreign['_line'][0]}: another table starts; give each its own file")
        return cells.filter(~is_header)


def tidy(column: str) -> str:
    """Return a column's name on one line, and of a length that a message can hold."""
    return " ".join(column.split())[:LONGEST_NAME]


def _leading(columns: Columns) -> tuple[str, ...]:
    """The column, if there is one, whose cell shows that a row holds a record of these columns."""
    return next((columns[field][:1] for field in ("lon", *READINGS) if field in columns), ())


def _present(flag: Flag, header: Sequence[str]) -> list[str]:
    return [name for name in map(plain, flag.columns.split("|")) if name in header]


def _raised(flag: Flag, header: Sequence[str]) -> pl.Expr:
    matches = (pl.col(name).str.contains(f"(?i){flag.pattern}") for name in _present(flag, header))
    raised = pl.any_horizontal(False, *matches)
    return raised & ~_raised(flag.overruled, header) if flag.overruled else raised
