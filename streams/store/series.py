"""One stream's rows for one population: its chunks, and for a dense stream the later rows in its write buffer."""

from collections.abc import Collection

import numpy as np
from sqlalchemy import Connection

from ethostream.streams.core.rows import (
    EARLIEST,
    LATEST,
    Column,
    Rows,
    Stream,
    bounds_of,
    join,
    opaque,
    reach_of,
    spread,
    take,
)
from ethostream.streams.store.chunks import Chunks, drop_chunks, limited
from ethostream.streams.store.write_buffer import WriteBuffer, buffered_streams


class Series:
    """The stored rows of one stream of one population. Animals are given sorted, and times include both ends."""

    def __init__(self, db: Connection, population: int, stream: Stream) -> None:
        self.stream, self._chunks = stream, Chunks(db, population, stream)
        self._buffer = WriteBuffer(db, population, "rows", stream) if stream.dense else None

    def read(self, animal: int, since: int = EARLIEST, until: int = LATEST, limit: int | None = None) -> Rows:
        """The animal's rows from `since` to `until`. Past `limit`, only those of the same time."""
        extent = np.array([[animal], [since], [until]])
        return self._completed(self._chunks.read(animal, since, until, limit), extent[0], extent[1], extent[2], limit)

    def read_each(self, animals: Column, since: Column, until: Column, limit: int | None = None) -> Rows:
        """Join what `read` gives for each of these animals. Short stretches come in one query."""
        return self._completed(self._chunks.read_each(animals, since, until, limit), animals, since, until, limit)

    def animals(self) -> Column:
        buffered = [np.unique(rows["animal"]) for rows in (self._buffer.pieces() if self._buffer else ())]
        return np.unique(np.concatenate([self._chunks.animals(), *buffered]))

    def last_time(self, animal: int) -> int:
        newest = self._buffer.newest(np.array([animal])) if self._buffer else self.stream.blank()
        return int(newest["time"][0]) if len(newest) else self._chunks.last_time(animal)

    def last_row(self, animal: int) -> Rows:
        """The animal's newest row, or none. Unlike `read`, it needs no snapshot while a lane flushes the buffer."""
        newest = self._buffer.newest(np.array([animal])) if self._buffer else self.stream.blank()
        return newest if len(newest) else self._chunks.read(animal, self._chunks.last_time(animal))[-1:]

    def overlapping(self, animals: Column, after: Column, until: Column) -> Rows:
        """Each animal's spans that end later than `after` and start no later than `until`."""
        rows = self._chunks.overlapping(animals, after, until)
        if not len(later := self._buffered(animals)):
            return rows
        overlaps = (later["end"] > spread(after, animals, later)) & (later["time"] <= spread(until, animals, later))
        return _followed_by(rows, take(later, overlaps))

    def around(self, animals: Column, since: int, until: int) -> Rows:
        """These animals' rows up to `until`, from at least two before `since`.

        In a stream whose spans do not overlap, that holds all which reach `since`.
        """
        return self.read_each(animals, self._chunks.well_before(animals, since), np.full(len(animals), until))

    def sizes(self, animals: Column, since: int = EARLIEST, until: int = LATEST) -> Column:
        """About how many bytes each animal's rows of this time take in the store."""
        return self._chunks.sizes(animals, since, until)

    def everything(self, after: int = EARLIEST, animals: Column | None = None) -> Rows:
        """The rows that reach beyond `after`, of these animals or of all."""
        rows, later = self._chunks.everything(after, animals), self._buffered(animals)
        return _followed_by(rows, take(later, reach_of(later) > after))

    def erase(self, animal: int, since: int, until: int = LATEST) -> Rows:
        """Remove the chunks that touch this time, and give back their rows outside it, for the caller to `write`."""
        return self.erase_each(np.array([animal]), np.array([since]), np.array([until]))

    def erase_each(self, animals: Column, since: Column, until: Column) -> Rows:
        self.flush(animals)
        extents = np.column_stack([animals, since, until]).tolist()
        return join([self.stream.blank(), *(self._chunks.erase(*extent) for extent in extents)])

    def write(self, rows: Rows) -> None:
        """Store rows in time that has just been erased."""
        self._chunks.write(rows)

    def append(self, rows: Rows) -> None:
        """Store rows that are later than all others of their animals."""
        self._chunks.append(self._buffer.put(rows) if self._buffer else rows)

    def flush(self, animals: Column | None = None) -> None:
        """Move these animals' buffered rows, or all, into chunks."""
        if self._buffer:
            self._chunks.append(self._buffer.take_out(animals))

    def _buffered(self, animals: Column | None) -> Rows:
        return (
            self._buffer.rows(animals if animals is None else np.unique(animals))
            if self._buffer
            else self.stream.blank()
        )

    def _completed(self, rows: Rows, animals: Column, since: Column, until: Column, limit: int | None) -> Rows:
        """Add the buffered rows to those from chunks."""
        if not self._buffer:
            return rows
        later = self._buffer.rows(animals[np.diff(bounds_of(rows, animals)) < limit] if limit else animals)
        times = later["time"]
        later = take(later, (times >= spread(since, animals, later)) & (times <= spread(until, animals, later)))
        return limited(_followed_by(rows, later), animals, limit)


def drop_rows(
    db: Connection, population: int, kept: Collection[str], since: int = EARLIEST, animal: int | None = None
) -> None:
    """Drop the chunks that reach `since`, of one animal or of all, in every stream but those `kept`."""
    for stream in buffered_streams(db, population):
        if stream.name not in kept:
            Series(db, population, stream).flush(None if animal is None else np.array([animal]))
    drop_chunks(db, population, kept, since, animal)


def _followed_by(rows: Rows, later: Rows) -> Rows:
    """Put each animal's later rows after its others."""
    if not len(later):
        return rows
    places = np.searchsorted(rows["animal"], later["animal"], "right")
    return np.insert(opaque(rows), places, opaque(later)).view(rows.dtype)
