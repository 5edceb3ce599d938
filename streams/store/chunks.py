"""One stream's rows for one population, stored as chunks of one animal's rows.

A few new rows become a small open chunk. Now and then an animal's open chunks are sealed into one, column by column and
compressed. An animal's chunks never overlap in time and never part rows of one time, and its open ones are its last.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import groupby, pairwise, takewhile
from operator import itemgetter
from typing import Any

import numpy as np
import zstandard
from sqlalchemy import (
    ColumnElement,
    CompoundSelect,
    Connection,
    Row,
    Select,
    Table,
    and_,
    bindparam,
    delete,
    exists,
    false,
    func,
    or_,
    select,
    true,
    union,
    union_all,
)

from ethostream.streams.core.records import LONGEST_SPAN
from ethostream.streams.core.rows import (
    EARLIEST,
    LATEST,
    Column,
    Rows,
    Stream,
    bounds_of,
    cut_between_times,
    in_order,
    join,
    reach_of,
    spread,
    take,
)
from ethostream.streams.store import layouts
from ethostream.streams.store.schema.rows import chunks, open_chunks
from ethostream.streams.store.sql_arrays import among, each_since
from ethostream.streams.store.upsert import upsert

SEALED_ROWS = 1024
MEAN_OPEN_ROWS = 32
FIRST_PAGE = 16
FEW_SEALED_CHUNKS, FEW_ANIMALS = 8, 2

Chunk = Row[*tuple[Any, ...]]
Conditions = Callable[[Table], Iterable[ColumnElement[bool]]]

TABLES = (chunks, open_chunks)
_LAYOUT_AND_SEALING, _DATA = itemgetter(0, 1), itemgetter(2)


def _content(table: Table) -> tuple[ColumnElement[Any], ...]:
    sealed = (true() if table is chunks else false()).label("sealed")
    return table.c.layout, sealed, table.c.data, table.c.first, table.c.last, table.c.animal


def _of_stream(table: Table) -> tuple[ColumnElement[bool], ...]:
    return table.c.population == bindparam("population"), table.c.stream == bindparam("stream")


def _from_time(table: Table) -> tuple[ColumnElement[bool], ...]:
    return table.c.animal == bindparam("animal"), table.c.last >= bindparam("since")


def _reaching(table: Table) -> ColumnElement[bool]:
    return table.c.reach > bindparam("after")


def _chunks_where(conditions: Conditions) -> CompoundSelect[*tuple[Any, ...]]:
    return union_all(*(select(*_content(table)).where(*_of_stream(table), *conditions(table)) for table in TABLES))


_FORWARD = _chunks_where(_from_time).order_by("last").limit(bindparam("size"))
_REACHING = _chunks_where(lambda table: (*_from_time(table), _reaching(table))).order_by("last")
_REACHING = _REACHING.limit(bindparam("size"))
_ANY = _chunks_where(lambda table: ()).limit(1)
_LAST = {
    table: select(table.c.last).where(*_of_stream(table), *_from_time(table)).order_by(table.c.last.desc()).limit(1)
    for table in TABLES
}
_ERASE = [
    delete(table).where(*_of_stream(table), *_from_time(table), table.c.first <= bindparam("until")) for table in TABLES
]


class Chunks:
    """The chunks of one stream of one population."""

    def __init__(self, db: Connection, population: int, stream: Stream) -> None:
        self.db, self.population, self.stream = db, population, stream
        self.key = {"population": population, "stream": stream.name}

    def read(self, animal: int, since: int = EARLIEST, until: int = LATEST, limit: int | None = None) -> Rows:
        """The animal's rows from `since` to `until`, both included. Past `limit`, only those of the same time."""
        parts, count = [self.stream.blank()], 0
        for sealed, run in groupby(self._chunks(_FORWARD, animal, until, since=since), lambda chunk: chunk.sealed):
            for found in ([chunk] for chunk in run) if sealed else [list(run)]:
                rows = self._decode(found)
                parts.append(rows[np.searchsorted(rows["time"], since) : np.searchsorted(rows["time"], until, "right")])
                count += len(parts[-1])
                if limit and count >= limit:
                    return cut_between_times(join(parts), limit)[0]
        return join(parts)

    def read_each(self, animals: Column, since: Column, until: Column, limit: int | None = None) -> Rows:
        """Join what `read` gives for each of these sorted animals. Short stretches come in one query."""
        most = FEW_SEALED_CHUNKS * len(animals)
        if len(sealed := self._chunks_since(chunks, animals, since, most)) < most:
            rows = in_order(self._decode([*sealed, *self._chunks_since(open_chunks, animals, since)]))
            times = rows["time"]
            rows = take(rows, (times >= spread(since, animals, rows)) & (times <= spread(until, animals, rows)))
            return limited(rows, animals, limit)
        extents = np.column_stack([animals, since, until]).tolist()
        return join([self.stream.blank(), *(self.read(animal, start, stop, limit) for animal, start, stop in extents)])

    def animals(self) -> Column:
        query = union(*(select(table.c.animal).where(*_of_stream(table)) for table in TABLES)).order_by("animal")
        return np.array(self.db.scalars(query, self.key).all(), np.int64)

    def last_time(self, animal: int) -> int:
        last = self._last_in(open_chunks, animal)
        return self._last_in(chunks, animal) if last == EARLIEST else last

    def sizes(self, animals: Column, since: int, until: int) -> Column:
        """The stored bytes of each animal's sealed chunks that end in this time."""
        return self._of_each(
            select(func.sum(func.length(chunks.c.data))).where(chunks.c.last.between(since, until)), animals, 0
        )

    def well_before(self, animals: Column, time: int) -> Column:
        """For each animal, a time from which there are at least two rows before this one, if there ever were."""
        earlier = select(chunks.c.last).where(chunks.c.last < time).order_by(chunks.c.last.desc())
        return self._of_each(earlier.limit(1).offset(1), animals, EARLIEST)

    def _of_each(self, query: Select[Any], animals: Column, otherwise: int) -> Column:
        wanted = each_since(self.db, animals.tolist(), [0] * len(animals))
        own = query.where(*_of_stream(chunks), chunks.c.animal == wanted.c.animal).scalar_subquery()
        found = dict(self.db.execute(select(wanted.c.animal, own), self.key).all())
        return np.array([otherwise if found[key] is None else found[key] for key in animals.tolist()], np.int64)

    def overlapping(self, animals: Column, after: Column, until: Column) -> Rows:
        """Each animal's spans that end later than `after` and start no later than `until`."""
        parts = [self.stream.blank()]
        longest = self.stream.longest or LONGEST_SPAN
        for animal, start, stop in np.column_stack([animals, after, until])[self._may_have(animals)].tolist():
            rows = self._decode(self._chunks(_REACHING, animal, stop, since=start - longest, after=start))
            parts.append(take(rows, (rows["end"] > start) & (rows["time"] <= stop)))
        return join(parts)

    def _may_have(self, animals: Column) -> Column:
        """Rule out the animals that have no rows, which for a sensor's stream are often all or most."""
        if not self.db.execute(_ANY, self.key).first():
            return np.zeros(len(animals), bool)
        if len(animals) <= FEW_ANIMALS:
            return np.ones(len(animals), bool)
        wanted = each_since(self.db, animals.tolist(), [0] * len(animals))
        has_rows = or_(*(exists().where(*_of_stream(table), table.c.animal == wanted.c.animal) for table in TABLES))
        return np.isin(animals, self.db.scalars(select(wanted.c.animal).where(has_rows), self.key).all())

    def everything(self, after: int = EARLIEST, animals: Column | None = None) -> Rows:
        """The rows that reach beyond `after`, of these animals or of all."""

        def conditions(table: Table) -> Iterator[ColumnElement[bool]]:
            yield _reaching(table)
            if animals is not None:
                yield among(self.db, table.c.animal, animals.tolist())

        query = _chunks_where(conditions).order_by("animal", "last")
        rows = self._decode(self.db.execute(query, self.key | {"after": after}))
        return rows if after == EARLIEST else take(rows, reach_of(rows) > after)

    def erase(self, animal: int, since: int, until: int = LATEST) -> Rows:
        """Remove the chunks that touch this time, and give back their rows outside it, for the caller to `write`."""
        first = self.db.execute(_FORWARD, self.key | {"animal": animal, "size": 1, "since": since}).all()
        last = self.db.execute(_FORWARD, self.key | {"animal": animal, "size": 1, "since": until}).all()
        before, after = (self._decode(chunk for chunk in found if chunk.first <= until) for found in (first, last))
        for erasing in _ERASE:
            self.db.execute(erasing, self.key | {"animal": animal, "since": since, "until": until})
        return join([take(before, before["time"] < since), take(after, after["time"] > until)])

    def write(self, rows: Rows) -> None:
        """Store rows in time that no chunk of their animals covers."""
        animals, starts = np.unique(rows["animal"], return_index=True)
        sealed_until = np.array([self._last_in(chunks, animal) for animal in animals.tolist()], np.int64)
        among_sealed = spread(rows["time"][starts] < sealed_until, animals, rows)
        self._seal(take(rows, among_sealed))
        self.append(take(rows, ~among_sealed))

    def append(self, rows: Rows) -> None:
        """Store rows that are later than all the sealed ones of their animals."""
        if not len(rows):
            return
        animals, starts, counts = np.unique(rows["animal"], return_index=True, return_counts=True)
        # A hash decides when to seal, so that the animals of a herd do not all seal in the same minute.
        mixed = (rows["time"] + rows["animal"]).view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        due = np.logical_or.reduceat((mixed >> np.uint64(32)) % MEAN_OPEN_ROWS == 0, starts)
        due |= counts >= MEAN_OPEN_ROWS
        if due.any():
            closing = delete(open_chunks).where(*_of_stream(open_chunks))
            closing = closing.where(among(self.db, open_chunks.c.animal, animals[due].tolist()))
            closed = self.db.execute(closing.returning(*_content(open_chunks)), self.key).all()
            sealing = np.repeat(due, counts)
            self._seal(in_order(join([self._decode(closed), take(rows, sealing)])) if closed else take(rows, sealing))
            rows = take(rows, ~sealing)
        self._insert(open_chunks, rows, _animal_starts(rows), bytes)

    def _seal(self, rows: Rows) -> None:
        starts, size = _animal_starts(rows), rows.itemsize
        for start, stop in pairwise([*starts, len(rows)]):
            if stop - start > SEALED_ROWS:
                lengths = [len(piece) for piece in cut_between_times(rows[start:stop], SEALED_ROWS)]
                starts += (start + np.cumsum(lengths[:-1], dtype=int)).tolist()
        compressor = zstandard.ZstdCompressor(1)
        self._insert(chunks, rows, sorted(starts), lambda data: compressor.compress(_transposed(data, -1, size)))

    def _insert(self, table: Table, rows: Rows, starts: list[int], pack: Callable[[bytes], bytes]) -> None:
        """Write one chunk from each start to the next."""
        if not len(rows):
            return
        bounds, data = np.array([*starts, len(rows)]), rows.tobytes()
        columns = {
            "animal": rows["animal"][bounds[:-1]].tolist(),
            "first": rows["time"][bounds[:-1]].tolist(),
            "last": rows["time"][bounds[1:] - 1].tolist(),
            "reach": np.maximum.reduceat(reach_of(rows), bounds[:-1]).tolist(),
            "data": [pack(data[start:stop]) for start, stop in pairwise((bounds * rows.itemsize).tolist())],
        }
        upsert(self.db, table, self.key | {"layout": layouts.register(self.db, self.stream)}, columns)

    def _last_in(self, table: Table, animal: int) -> int:
        last: int | None = self.db.scalar(_LAST[table], self.key | {"animal": animal, "since": EARLIEST})
        return EARLIEST if last is None else last

    def _chunks(self, query: Any, animal: int, until: int, since: int, **bounds: int) -> Iterator[Chunk]:
        """Read chunks in growing pages, as PostgreSQL's driver fetches a whole result and most want only its start."""
        size = FIRST_PAGE
        while True:
            page = self.db.execute(query, self.key | bounds | {"animal": animal, "since": since, "size": size}).all()
            yield from takewhile(lambda chunk: chunk.first <= until, page)
            if len(page) < size or page[-1].last >= until:
                return
            since, size = page[-1].last + 1, 4 * size

    def _chunks_since(self, table: Table, animals: Column, since: Column, most: int | None = None) -> Sequence[Chunk]:
        """Each animal's chunks that reach its time in `since`, in no order."""
        wanted = each_since(self.db, animals.tolist(), since.tolist())
        own = and_(*_of_stream(table), table.c.animal == wanted.c.animal, table.c.last >= wanted.c.since)
        # Given a plain join, both databases may go through the whole stream for each slice of animals.
        if self.db.dialect.name == "sqlite":
            query = select(*_content(table)).select_from(wanted.outerjoin(table, own))
        else:
            found = select(*_content(table)).where(own).offset(0).lateral()
            query = select(found).select_from(wanted.join(found, true()))
        query = query.limit(most and most + len(animals))
        return [chunk for chunk in self.db.execute(query, self.key).all() if _DATA(chunk)]

    def _decode(self, found: Iterable[Chunk]) -> Rows:
        parts = [np.empty(0, self.stream.dtype)]
        for (layout, sealed), run in groupby(found, _LAYOUT_AND_SEALING):
            pieces: Iterable[bytes] = map(_DATA, run)
            if sealed:
                size, unpacker = layouts.dtype_of(self.db, self.stream, layout).itemsize, zstandard.ZstdDecompressor()
                pieces = [_transposed(unpacker.decompress(piece), size, -1) for piece in pieces]
            parts.append(layouts.to_rows(self.db, self.stream, layout, b"".join(pieces)))
        return join(parts)


def drop_chunks(
    db: Connection, population: int, kept: Collection[str], since: int = EARLIEST, animal: int | None = None
) -> None:
    """Drop the chunks that reach `since`, of one animal or of all, in every stream but those `kept`."""
    for table in TABLES:
        own = [table.c.population == population, table.c.stream.not_in(kept), table.c.last >= since]
        db.execute(delete(table).where(*own, *([] if animal is None else [table.c.animal == animal])))


def limited(rows: Rows, animals: Column, limit: int | None) -> Rows:
    """Each animal's first rows. Past the `limit`, only those of the same time."""
    if not limit or len(rows) <= limit or np.diff(bounds := bounds_of(rows, animals)).max() <= limit:
        return rows
    return join([cut_between_times(rows[start:stop], limit)[0] for start, stop in pairwise(bounds.tolist())])


def _animal_starts(rows: Rows) -> list[int]:
    starts: list[int] = np.flatnonzero(np.diff(rows["animal"], prepend=-1)).tolist()
    return starts


def _transposed(data: bytes, height: int, width: int) -> bytes:
    return np.frombuffer(data, np.uint8).reshape(height, width).T.tobytes()
