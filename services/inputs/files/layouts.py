"""Layouts, which say which columns of a table hold which of our fields."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from ethostream.services.base.choices import DateOrder
from ethostream.streams.core.records import RecordStream

Columns = dict[str, tuple[str, ...]]
"""For each field its column, or the several that are read together, spelled as by `plain`."""


@lru_cache(maxsize=4096)
def plain(column: str) -> str:
    """Reduce a column's name to its letters and digits, in lower case.

    What follows `=` is dropped: ArgosWeb puts a column's format there.
    """
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKD", column.partition("=")[0]).lower())


@dataclass(frozen=True)
class Flag:
    """A test that marks the rows whose cell in one of these columns matches the pattern, in any letter case."""

    columns: str
    pattern: str
    reason: str = ""


@dataclass(frozen=True)
class Layout:
    """One kind of table, such as a maker's export: its columns, units and quirks.

    Columns are written with `|` between alternatives, the best first, and `+` between a date and its clock.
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
    animal_is_a_guess: bool = False
    """Whether a column with a vague name, such as `id`, may hold something else."""
    ragged: bool = False
    """Whether its rows may run on past the header."""
    always_utc: bool = False
    date_order: DateOrder | None = None
    """The maker's order of day and month, for a file whose own dates do not tell."""
    end_is_included: bool = False
    beside: "Layout | None" = None
    """A second kind of record that some of the rows hold."""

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
        found = self.find(header, chosen)
        return [ours for ours in self.required if ours not in found]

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
    return next((names for names in _split(alternatives) if all(name in header for name in names)), ())


def choose(typed: str, header: Collection[str]) -> tuple[str, ...]:
    """Locate the columns that a user typed. Unlike in `locate`, a column's own name may have a `+` in it."""
    return (plain(typed),) if plain(typed) and plain(typed) in header else locate(typed, header)


@lru_cache(maxsize=1024)
def _split(alternatives: str) -> list[tuple[str, ...]]:
    return [tuple(map(plain, each.split("+"))) for each in alternatives.split("|") if plain(each)]
