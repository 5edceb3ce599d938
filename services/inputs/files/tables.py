"""Finds a sheet's header, and gives the text of each of our fields."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl

from ethostream.services.base.errors import InputError
from ethostream.services.inputs.files import known_layouts as known
from ethostream.services.inputs.files.layouts import Columns, Flag, Layout, choose, locate, plain
from ethostream.services.inputs.files.numbers import is_missing
from ethostream.services.inputs.files.options import ReadOptions
from ethostream.services.inputs.files.sheets import Sheet, UnknownKindError, printable
from ethostream.services.inputs.files.times import are_shares_of_days, join_date_and_clock, zone_named
from ethostream.streams.core.records import FIXES

ATTRIBUTE = "attribute:"
NAMES = ("animal", "device")
PADDING = " \t\r\n\0\xa0\u200b\u3000\ufeff"
_WHOLE_TIME = r"\d+[-/. ]\w+[-/. ]\d+[T_, ]+\d\d?[:.]\d\d|^\d{9}"
_ZONED_TIME = r"(?i)(z|utc|gmt|:\d\d(\.\d+)? ?[-+][\d:]+)$|^\d{9,10}(\.\d+)?$|^\d{13}$"


@dataclass(frozen=True)
class Table:
    """A sheet whose header has been found and matched with a layout."""

    sheet: Sheet
    header_row: int
    layout: Layout
    columns: Columns
    """Each field's columns. Attributes are among them, with ATTRIBUTE before their names."""
    animal: str | None = None
    """The animal of all rows, where no column names one."""
    is_beside: bool = False
    """Whether it is the second kind of record in its sheet, which rows without a time do not hold."""

    @property
    def source(self) -> str:
        return printable(self.sheet.source)

    @property
    def header(self) -> list[str]:
        return [plain(name) for name in self.sheet.head[self.header_row]]

    def label(self, field: str) -> str:
        """Return the field's column as the file spells it."""
        return self.spell(self.columns.get(field, ())) or field

    def spell(self, names: Sequence[str]) -> str:
        """Return these columns as the file spells them, joined by `+`."""
        spelled = dict(zip(self.header, self.sheet.head[self.header_row], strict=True))
        return "+".join(" ".join(spelled[name].split()) for name in names)

    @property
    def fallbacks(self) -> Columns:
        """The layout's fallback columns that this table has, and does not already use for the same field."""
        found = {field: locate(theirs, self.header) for field, theirs in self.layout.fallbacks.items()}
        return {field: names for field, names in found.items() if names and self.columns.get(field, names) != names}

    def said_above(self, keys: str) -> str | None:
        """Find a key's value in a line above the header, such as `Product ID: 100892` or `CTN,701520A`."""
        said: dict[str, str] = {}
        for row in self.sheet.head[: self.header_row]:
            key, *values = [cell for cell in row if cell.strip(PADDING)] or [""]
            parts = [text for part in (*key.split(":", 1), *values) if (text := part.strip(PADDING))]
            if len(parts) == 2:
                said.setdefault(plain(parts[0]), parts[1])
        return next((said[key] for key in locate(keys, said)), None)

    @property
    def says_utc(self) -> bool:
        """Whether the layout, or the name of the time's column, says that times are in UTC."""
        return self.layout.always_utc or bool(re.search(r"(utc|gmt)(?!\d)", "".join(self.columns.get("time", ()))))

    @property
    def unused_utc(self) -> tuple[str, ...]:
        """The columns of a time in UTC, where the fixes' times are taken from others."""
        return locate(known.UTC_TIME, self.header) if self.layout.stream is FIXES and not self.says_utc else ()

    def zone(self, options: ReadOptions) -> str | None:
        """Return the time zone of the times that name none.

        None if the table says that they are local, and not where.
        """
        if self.says_utc:
            return "UTC"
        if options.time_zone:
            return options.time_zone
        if stated := self.said_above("time_zone|tz"):
            return zone_named(stated)
        return None if re.search(r"local|lmt|(utc|gmt)\d", "".join(self.columns.get("time", ()))) else "UTC"

    def blocks(self, verbatim_dates: bool = False) -> Iterator[pl.DataFrame]:
        """Yield the rows in blocks, as text under our fields' names.

        Beside those are `_line`, `_problem`, `_short`, `_excluded`, `_failed` and `_guessed`.
        """
        header, layout = self.header, self.layout
        fallbacks = self.fallbacks
        flagged = [name for flag in (*layout.exclusions, *layout.failures) for name in _present(flag, header)]
        wanted = {name for names in (*self.columns.values(), *fallbacks.values(), flagged) for name in names}
        if repeated := sorted(name for name in wanted if header.count(name) > 1):
            raise InputError(f"{self.source} has more than one column called {repeated[0]}")

        places = {name: header.index(name) for name in sorted(wanted)}
        needed = max(places[name] for field in layout.required for name in self.columns.get(field, ()))
        width = pl.col("_width")
        too_long = (width > len(header)) & (not layout.ragged)
        shares: dict[str, bool | None] = {}
        for block in self.sheet.body(self.header_row, list(places.values())):
            text = (pl.col(str(place)).str.strip_chars(PADDING).alias(name) for name, place in places.items())
            cells = block.select("_line", "_problem", "_width", *text)
            cells = self._without_repeated_headers(cells, places)
            for clock in () if verbatim_dates else self._clocks.values():
                if clock not in shares and cells[clock].str.contains(r"^0[.,]\d*[1-9]\d*$").any():
                    shares[clock] = are_shares_of_days(self._cells(places[clock]))
            misfit = pl.format(f"it has {{}} cells, and the header has {len(header)}", "_width")
            exclusions = (pl.when(_raised(flag, header)).then(pl.lit(flag.reason)) for flag in layout.exclusions)
            fields = cells.select(
                "_line",
                pl.coalesce("_problem", pl.when((width <= needed) | too_long).then(misfit)),
                *self._fields(fallbacks, verbatim_dates, shares),
                _guessed=None in shares.values(),
                _short=((width < len(header)) & (not layout.ragged)).fill_null(False),
                _excluded=pl.coalesce(*exclusions, pl.lit(None, pl.String)),
                _failed=pl.any_horizontal(False, *(_raised(flag, header) for flag in layout.failures)),
            )
            if len(fields := fields.filter(~is_missing(pl.col("time"))) if self.is_beside else fields):
                yield fields

    @property
    def _clocks(self) -> dict[str, str]:
        """By field, the column of a clock that stands apart from its date."""
        return {field: names[1] for field in ("time", "end") if len(names := self.columns.get(field, ())) == 2}

    def _cells(self, place: int) -> Iterator[pl.Series]:
        return (block[str(place)].str.strip_chars(PADDING) for block in self.sheet.body(self.header_row, [place]))

    def _fields(self, fallbacks: Columns, verbatim_dates: bool, shares: Mapping[str, bool | None]) -> Iterator[pl.Expr]:
        if self.animal is not None:
            yield pl.lit(self.animal).str.normalize("NFC").alias("animal")
        for field, names in self.columns.items():
            if field in self._clocks and not verbatim_dates:
                text = join_date_and_clock(pl.col(names[0]), pl.col(names[1]), shares.get(names[1]) is not False)
            else:
                text = pl.concat_str(names, separator=" ") if len(names) > 1 else pl.col(names[0])
            for other in fallbacks.get(field, ()):
                text = pl.when(is_missing(text) & (pl.col(other) != "")).then(pl.col(other)).otherwise(text)
            yield (text.str.normalize("NFC") if field in NAMES or field.startswith(ATTRIBUTE) else text).alias(field)

    def _without_repeated_headers(self, cells: pl.DataFrame, places: Mapping[str, int]) -> pl.DataFrame:
        """Drop the repeated headers of files that were joined end to end, and refuse the header of another table."""
        spelled = [name.strip(PADDING) for name in self.sheet.head[self.header_row]]
        required = [name for field in self.layout.required for name in self.columns.get(field, ())]
        is_header = pl.all_horizontal(pl.col(name).is_in([each for each in spelled if each]) for name in set(required))
        is_same = pl.all_horizontal(pl.col(name) == spelled[place] for name, place in places.items())
        foreign = cells.filter(is_header & (~is_same | pl.lit(self.animal is not None)))
        if len(foreign):
            raise InputError(f"{self.source}, line {foreign['_line'][0]}: another table starts; give each its own file")
        return cells.filter(~is_header)


def _present(flag: Flag, header: Sequence[str]) -> list[str]:
    return [name for name in map(plain, flag.columns.split("|")) if name in header]


def _raised(flag: Flag, header: Sequence[str]) -> pl.Expr:
    matches = (pl.col(name).str.contains(f"(?i){flag.pattern}") for name in _present(flag, header))
    return pl.any_horizontal(False, *matches)


def chosen_columns(options: ReadOptions) -> dict[str, str]:
    """Return the columns that the user chose with `--column`, by field. The start of a span is its `time`."""
    synonyms = {"start": "time", "behavior": "behaviour"}
    chosen = {synonyms.get(ours, ours): theirs for ours, theirs in options.columns.items()}
    if unknown := sorted(chosen.keys() - known.FIELDS):
        raise InputError(f"--column {unknown[0]}=... names none of {', '.join(sorted({*known.FIELDS, 'start'}))}")
    return chosen


def find_tables(readings: Sequence[Sheet], options: ReadOptions) -> list[Table]:
    """Find the header among a sheet's candidate readings, and return the tables under it.

    Title rows may stand above the header. They can look like that of a list of animals, so those layouts come last.
    """
    chosen = chosen_columns(options)
    rows = [(row, sheet, {*map(plain, cells)} - {""}) for sheet in readings for row, cells in enumerate(sheet.head)]
    rows = sorted((each for each in rows if each[2]), key=lambda each: each[0])
    if not rows:
        raise UnknownKindError(f"{readings[0].source} is empty")
    headers = [each for each in rows if len(each[2]) > 1]
    about_animals = None
    for row, sheet, header in headers:
        if layout := _recognise(header, chosen):
            table = Table(sheet, row, layout, layout.find(header, chosen))
            if layout.stream:
                return _tables(table, options)
            about_animals = about_animals or table
    row, sheet, header = max(headers or rows, key=lambda each: _nearest(each[2], chosen)[0])
    if about_animals and (row <= about_animals.header_row or _nearest(header, chosen)[0] <= 0):
        return _tables(about_animals, options)
    raise _unknown(row, sheet, header, chosen)


def _recognise(header: set[str], chosen: Mapping[str, str]) -> Layout | None:
    return next(
        (each for each in known.LAYOUTS if each.admits(header, chosen) and not each.missing(header, chosen)), None
    )


def _tables(table: Table, options: ReadOptions) -> list[Table]:
    layout, header, chosen = table.layout, table.header, chosen_columns(options)
    columns = dict(table.columns)
    attributes = {name: found for name, theirs in layout.attributes.items() if (found := locate(theirs, header))}
    if layout.other_columns_are_attributes:
        others = set(header).difference([""], *columns.values())
        spelled = (name for name in table.sheet.head[table.header_row] if plain(name) in others)
        attributes = {re.sub(r"\W+", "_", name.lower()).strip("_"): (plain(name),) for name in spelled}
    columns |= {ATTRIBUTE + name: found for name, found in attributes.items()}

    animal = None
    if "animal" not in columns or (options.animal and has_vague_animal(table, options)):
        columns.pop("animal", None)
        animal = options.animal or table.said_above(known.NAMES_IN_TITLES) or table.sheet.title
    tables = [_preferring_utc(replace(table, columns=columns, animal=animal and printable(animal)), options)]
    if layout.beside and not layout.beside.missing(header, chosen):
        second = replace(table, layout=layout.beside, columns=layout.beside.find(header, chosen), is_beside=True)
        tables += _tables(second, options)
    return tables


def _preferring_utc(table: Table, options: ReadOptions) -> Table:
    """Switch to a column of whole times in UTC, if there is one: times beside it that name no zone are local."""
    if not table.unused_utc or options.time_format or choose(chosen_columns(options).get("time", ""), table.header):
        return table
    in_utc = replace(table, columns=table.columns | {"time": table.unused_utc})
    return in_utc if _most_times_match(in_utc, _WHOLE_TIME) and not _most_times_match(table, _ZONED_TIME) else table


def _most_times_match(table: Table, pattern: str) -> bool:
    block = next(table.blocks(), None)
    return block is not None and block["time"].str.contains(pattern).sum() > len(block) / 2


def has_vague_animal(table: Table, options: ReadOptions) -> bool:
    """Say whether it is only a guess that the column which is taken for the animal holds one."""
    guessed = table.layout.animal_is_a_guess and not choose(options.columns.get("animal", ""), table.header)
    return guessed and bool(locate(known.VAGUE_ANIMAL, table.columns.get("animal", ())))


def _nearest(header: set[str], chosen: Mapping[str, str]) -> tuple[int, Layout]:
    """Return how close the header comes to its closest layout, and that layout. Any table might be one of fixes."""
    candidates = [each for each in known.LAYOUTS if each.stream and each.admits(header, chosen)]
    scores = [(len(each.required) - 2 * len(each.missing(header, chosen)), each) for each in candidates]
    common = 4 - 2 * len(known.COMMON_FIXES.missing(header, chosen))
    return max([(common, known.COMMON_FIXES), *scores], key=lambda each: each[0])


def _unknown(row: int, sheet: Sheet, header: set[str], chosen: Mapping[str, str]) -> UnknownKindError:
    layout = _nearest(header, chosen)[1]
    spelled = [" ".join(name.split())[:30] for name in sheet.head[row] if plain(name)]
    has = "".join(filter(str.isprintable, ", ".join(spelled[:12]))) + (", ..." if len(spelled) > 12 else "")
    lacks = [
        "start" if name == "time" and "end" in layout.required else name for name in layout.missing(header, chosen)
    ]
    if not lacks:
        return UnknownKindError(
            f"{sheet.source} has positions, but seems to be a table of something else; "
            "if they are fixes, say so with --column lon=NAME"
        )
    kind = layout.stream.name if layout.stream else layout.name
    return UnknownKindError(
        f"{sheet.source} is not a table in a known layout: to be read as {kind} it lacks the columns "
        f"{', '.join(lacks)}. It has {has}; say which is which, as in --column {lacks[0]}=NAME"
    )
