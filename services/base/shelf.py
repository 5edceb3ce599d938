"""Keeps what is too long for memory in a temporary file that has no name."""

import tempfile
import threading
import weakref
from collections.abc import Iterator
from typing import Any, NamedTuple

import polars as pl

IN_MEMORY_BYTES = 16_000_000


class Place(NamedTuple):
    start: int
    length: int


class Shelf:
    """Bytes that are put away, to be read again by their place."""

    def __init__(self, content: bytes = b"") -> None:
        self._file = tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES, prefix="ethostream-")  # noqa: SIM115
        self._lock, self._size = threading.Lock(), 0
        weakref.finalize(self, self._file.close)
        self.put(content)

    def __reduce__(self) -> tuple[Any, ...]:
        return Shelf, (self.read(Place(0, self._size)),)

    def put(self, content: bytes) -> Place:
        with self._lock:
            self._file.seek(self._size)
            self._file.write(content)
            self._size += len(content)
            return Place(self._size - len(content), len(content))

    def read(self, place: Place) -> bytes:
        with self._lock:
            self._file.seek(place.start)
            return self._file.read(place.length)


class LongTable:
    """A table that is made, and can be gone through, a piece at a time. It has at least one, if only an empty one."""

    def __init__(self) -> None:
        self._shelf, self._places = Shelf(), list[Place]()

    def append(self, piece: pl.DataFrame) -> None:
        if len(piece) or not self._places:
            self._places.append(self._shelf.put(piece.write_ipc(None).getvalue()))

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return (pl.read_ipc(self._shelf.read(place)) for place in self._places)

    def whole(self) -> pl.DataFrame:
        return pl.concat(self)


def pieces_of(table: pl.DataFrame | LongTable) -> Iterator[pl.DataFrame]:
    return iter([table] if isinstance(table, pl.DataFrame) else table)
