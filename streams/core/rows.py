"""Rows are structured arrays that start with `animal` and `time`, and are sorted by them.

An animal is a number made from its name. Times are microseconds since 1970, UTC.
"""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.format import descr_to_dtype
from numpy.typing import NDArray

Rows: TypeAlias = NDArray[Any]
Column: TypeAlias = NDArray[Any]

EARLIEST, LATEST = -(2**62), 2**62


@dataclass(frozen=True)
class Stream:
    """A named kind of row. Rows that cover a span of time have an `end` too."""

    name: str
    dtype: np.dtype[Any]
    dense: bool = field(default=False, kw_only=True)
    """Whether it has about a row for each fix. The store then writes it a batch at a time."""
    longest: int | None = field(default=None, kw_only=True)
    """The most time that a row spans, where that is less than for any record. A reader then looks back no further."""

    def blank(self, count: int = 0) -> Rows:
        """Make rows in which every number that can be missing is."""
        return np.repeat(self._blank_row, count).view(self.dtype)

    @cached_property
    def _blank_row(self) -> Column:
        row = np.zeros(1, self.dtype)
        for name in self.dtype.names or ():
            if self.dtype[name].base.kind == "f":
                row[name] = np.nan
        return opaque(row)

    def adopt(self, rows: Rows) -> Rows:
        """Copy the fields that this stream shares with the rows, by name, and leave the others blank."""
        if rows.dtype == self.dtype:
            return rows
        adopted = self.blank(len(rows))
        for name in set(self.dtype.names or ()) & set(rows.dtype.names or ()):
            adopted[name] = rows[name]
        return adopted


def key_of(name: str) -> int:
    """The number that stands for an animal or a device, the same in every process and on every run."""
    return int.from_bytes(hashlib.blake2b(name.encode(), digest_size=8).digest()) >> 1


@cache
def describe_layout(dtype: np.dtype[Any]) -> str:
    return json.dumps(dtype.descr)


@cache
def parse_layout(fields: str) -> np.dtype[Any]:
    return descr_to_dtype([tuple(each) for each in json.loads(fields)])


def opaque(rows: Rows) -> Rows:
    # numpy copies structured rows field by field, and opaque ones whole.
    return rows.view(_void(rows.dtype.itemsize))


@cache
def _void(size: int) -> np.dtype[Any]:
    return np.dtype(f"V{size}")


def take(rows: Rows, which: Column) -> Rows:
    taken: Rows = opaque(rows)[which].view(rows.dtype)
    return taken


def join(parts: Sequence[Rows]) -> Rows:
    return np.concatenate([opaque(part) for part in parts]).view(parts[0].dtype)


def in_order(rows: Rows) -> Rows:
    """Sort by animal and time. Rows that tie keep their order."""
    return take(rows, np.lexsort((rows["time"], rows["animal"])))


def by_animal(rows: Rows) -> Rows:
    """Sort by animal alone. Each one's rows keep their order."""
    return take(rows, np.argsort(rows["animal"], kind="stable"))


def last_of_each(rows: Rows) -> Rows:
    """Each animal's last row, of rows that are sorted by animal."""
    return take(rows, np.append(rows["animal"][1:] != rows["animal"][:-1], True)) if len(rows) else rows


def overlaid(rows: Rows, newer: Rows) -> Rows:
    """Merge two sets of one row an animal. Where both have an animal, the `newer` counts."""
    return last_of_each(by_animal(join([rows, newer]))) if len(newer) else rows


def among_sorted(keys: Column, animals: Column) -> Column:
    """Whether each key is one of these sorted animals."""
    found: Column = np.append(animals, -1)[np.searchsorted(animals, keys)] == keys
    return found


def bounds_of(rows: Rows, animals: Column) -> Column:
    """The places at which each animal's rows start: animal i has `rows[bounds[i]:bounds[i + 1]]`.

    The animals are sorted, and include those of all rows.
    """
    return np.append(np.searchsorted(rows["animal"], animals), len(rows))


def last_times(rows: Rows, animals: Column, otherwise: Column) -> Column:
    bounds = bounds_of(rows, animals)
    times, present = otherwise.copy(), np.diff(bounds) > 0
    times[present] = rows["time"][bounds[1:][present] - 1]
    return times


def reach_of(rows: Rows) -> Column:
    """The end of each row that spans time, and else its time."""
    return rows["end" if "end" in (rows.dtype.names or ()) else "time"]


def spread(values: Column, animals: Column, rows: Rows) -> Column:
    """Give each row its animal's value."""
    return np.repeat(values, np.diff(bounds_of(rows, animals)))


def cut_between_times(rows: Rows, size: int) -> list[Rows]:
    """Cut rows into pieces of about `size`. One animal's rows of one time are never parted."""
    animals, times = rows["animal"], rows["time"]
    borders = np.flatnonzero((animals[1:] != animals[:-1]) | (times[1:] != times[:-1])) + 1
    chosen = np.unique(np.searchsorted(borders, np.arange(size, len(rows), size)))
    return np.split(rows, borders[chosen[chosen < len(borders)]])


def with_finality(stream: Stream, final: Rows, provisional: Rows) -> Rows:
    """Join final and provisional rows, with a further field `final` that tells which is which."""
    marked = Stream(stream.name, np.dtype([*stream.dtype.descr, ("final", "?")]))
    rows = marked.adopt(join([final, provisional]))
    rows["final"][: len(final)] = True
    return in_order(rows) if len(provisional) else rows


def to_the_second(time: int) -> str:
    """A time as ISO 8601, without its fraction of a second."""
    return f"{np.datetime64(int(time), 'us').astype('datetime64[s]')}Z"
