"""Layouts, which say which columns of a table hold which of our fields."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from ethostream.services.base.choices import DateOrder
from ethostream.streams.core.records import RecordStream

Columns = dict[str, tuple[str, ...]]
"""For each field its column, or the several that are read together, spelled as by `plain`."""


_OFFSET = re.compile(r"(?i)[(（\[] ?(?:utc|gmt) ?([-+])(\d\d?)(?::-?(\d\d?)|(\d\d))? ?[)）\]]")
_DBASE_TYPE = re.compile(r",[CNF],\d+(,\d+)?$|,[DLM](,\d+){0,2}$")


@lru_cache(maxsize=4096)
def plain(column: str) -> str:
    """Reduce a column's name to its letters and digits, in lower case.

    What describes its values is dropped: ArgosWeb's format after `=`, dBase's type as in `LAT,N,19,11`, and an offset.
    """
    name = _OFFSET.sub("", _DBASE_TYPE.sub("", column.partition("=")[0].strip()))
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKD", name).lower())


def offset_in(column: str) -> str | None:
    """Return the offset in a column's name, such as `Time (UTC+2)` or EarthRanger's `fixtime (GMT-3:-30)`."""
    match = _OFFSET.search(column)
    return f"UTC{match[1]}{match[2]}:{int(match[3] or match[4] or 0):02}" if match else None


@dataclass(frozen=True)
class Flag:
    """A test that marks the rows whose cell in one of these columns matches the pattern, in any letter case."""

    columns: str
    pattern: str
    reason: str = ""
    overruled: "Flag | None" = None
    """A test that clears the mark."""


@dataclass(frozen=True)
class Layout:
    """One kind of table, such as a maker's export: its columns, units and quirks.

    Columns are written with `|` between alternatives, the best first; `+` between those that are read together, such
    as a date and its clock; and `/` between the names that one of those may have.
    """

    name: str
    stream: RecordStream | None
    """The kind of record in it. None for deployments and attributes, which are about animals and are no records."""
    required: Mapping[str, str]
    optional: Mapping[str, str] = field(default_factory=dict)
    marks: str = ""
    """Columns that tell this maker's tables from others. One of them must be there too."""
    unless: str = ""
    """A table that has a column matching this pattern is of some other kind."""
    fallbacks: Mapping[str, str] = field(default_factory=dict)
    """For each field, the column to use when a row's cell is empty."""
    attributes: Mapping[str, str] = field(default_factory=dict)
    other_columns_are_attributes: bool = False
    factors: Mapping[str, float] = field(default_factory=dict)
    """For each field, the factor that turns its numbers into our units."""
    exclusions: tuple[Flag, ...] = ()
    """The flags of rows that are left out, and listed."""
    failures: tuple[Flag, ...] = ()
    """The flags of failed fixes. Such rows are signs of life, whatever position stands in them."""
    other_rows: tuple[Flag, ...] = ()
    """The flags of rows that hold no record of this kind. They are passed over, with one note for all."""
    is_a_makers: bool = False
    by_argos: bool = False
    """Whether its fixes are Argos fixes, with or without a class."""
    animal_is_a_guess: bool = False
    """Whether a column with a vague name, such as `id`, may hold something else."""
    ragged: bool = False
    """Whether its rows may run on past the header."""
    always_utc: bool = False
    date_order: DateOrder | None = None
    """The maker's order of day and month, for a file whose own dates do not tell."""
    end_is_included: bool = False
    beside: "Layout | None" = None
    """A second kind of fix that some of the rows hold."""

    def find(self, header: Collection[str], chosen: Mapping[str, str]) -> Columns:
        """Find each field's column in the header.

        The user's choice of a column comes before the layout's, and only the animal's may serve another field too.
        """
        choices = {**self.required, **self.optional}
        own = {ours: found for ours in choices if ours in chosen and (found := choose(chosen[ours], header))}
        free = set(header).difference(*(names for ours, names in own.items() if ours != "animal"))
        return {ours: found for ours, theirs in choices.items() if (found := own.get(ours) or locate(theirs, free))}

    def missing(self, header: Collection[str], chosen: Mapping[str, str]) -> list[str]:
        """List the required fields that the header has no column for."""
        found = self.find(header, chosen) if chosen else {}
        return [
            ours
            for ours, theirs in self.required.items()
            if not (found.get(ours) if chosen else locate(theirs, header))
        ]

    def admits(self, header: Collection[str], chosen: Mapping[str, str]) -> bool:
        """Say whether the header passes `marks` and `unless`.

        A user who names a column that the layout needs has overruled `unless`.
        """
        if self.marks and not locate(self.marks, header):
            return False
        overruled = self.stream and any(choose(chosen.get(ours, ""), header) for ours in ("lon", "lat", "end"))
        return bool(overruled) or not (self.unless and any(re.search(self.unless, name) for name in header))


def locate(alternatives: str, header: Collection[str]) -> tuple[str, ...]:
    """Return the columns of the first alternative that the header has, or nothing."""
    return next(locate_all(alternatives, header), ())


def locate_all(alternatives: str, header: Collection[str]) -> Iterator[tuple[str, ...]]:
    """Yield the columns of each alternative that the header has."""
    present = set(header)
    for parts in _split(alternatives):
        if not any(present.isdisjoint(names) for names in parts):
            yield tuple(next(name for name in names if name in present) for names in parts)


def choose(typed: str, header: Collection[str]) -> tuple[str, ...]:
    """Locate the columns that a user typed, with `+` between them. A column's own name may have one in it too."""
    for names in (_OFFSET.sub("", typed).split("+"), [typed]):
        if all(plain(name) and plain(name) in header for name in names):
            return tuple(map(plain, names))
    return ()


@lru_cache(maxsize=1024)
def _split(alternatives: str) -> list[list[list[str]]]:
    spelled = (each.split("+") for each in alternatives.split("|") if plain(each))
    return [[[plain(name) for name in part.split("/")] for part in parts] for parts in spelled]
