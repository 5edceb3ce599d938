"""How far one stage has come with each animal, and the animal's provisional row.

Both change with every fix, so they pass through write buffers, whose rows count before the table's. The table learns
at once only which animals there are and which are dirty. No stored `until` is ever later than the true one.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from functools import cache
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Connection, bindparam, case, delete, func, select, update

from ethostream.streams.core.rows import (
    EARLIEST,
    LATEST,
    Column,
    Rows,
    Stream,
    among_sorted,
    join,
    last_of_each,
    opaque,
    overlaid,
    take,
)
from ethostream.streams.core.stage import INTAKE
from ethostream.streams.core.table import AnimalTable
from ethostream.streams.store import layouts
from ethostream.streams.store.counters import Counters
from ethostream.streams.store.schema.populations import populations
from ethostream.streams.store.schema.rows import buffered, progress
from ethostream.streams.store.sql_arrays import among
from ethostream.streams.store.upsert import upsert
from ethostream.streams.store.write_buffer import WriteBuffer

PROGRESS = np.dtype(
    [
        ("animal", "i8"),
        ("until", "i8"),  # the time of the last input row that the stage has been told of
        ("dirty_from", "i8"),  # input from this time on has yet to reach the output; CLEAN if there is none
        ("written", "i8"),  # the time of the last stored output row
        ("sequence", "i8"),  # of the last write of its provisional row
        ("ended", "?"),  # the input says that the track is over
        ("finished", "?"),  # the output says so
    ]
)
CLEAN = LATEST
UNKNOWN = np.array([(0, EARLIEST, CLEAN, EARLIEST, 0, False, False)], PROGRESS)

_BUFFERED = np.dtype([each for each in PROGRESS.descr if each[0] != "dirty_from"])
_PROGRESS_OF = select(
    progress.c.animal, progress.c.until, func.coalesce(progress.c.dirty_from, CLEAN), progress.c.written,
    func.coalesce(progress.c.latest_sequence, 0), progress.c.ended, progress.c.finished,
)  # fmt: skip
_IS_DIRTY = progress.c.dirty_from.is_not(None)
_DIRTY_IN_STAGE = select(progress.c.population, progress.c.animal).where(
    progress.c.stage == bindparam("stage"), _IS_DIRTY
)
_DIRTY = (
    _DIRTY_IN_STAGE.where(progress.c.animal % bindparam("partitions") == bindparam("partition"))
    .order_by(progress.c.dirty_from.desc())
    .limit(bindparam("limit"))
)
_ANY_DIRTY_IN_STAGE = _DIRTY_IN_STAGE.limit(1)
_FLAGS = [("sequence", "i8"), ("present", "?")]
_PLACEHOLDERS = {"until": EARLIEST, "written": EARLIEST, "ended": False, "finished": False}


class Progress:
    """One stage's progress with each animal of one population, as rows of `PROGRESS`. Animals are given sorted."""

    def __init__(self, db: Connection, population: int, stage: str) -> None:
        self.db, self.population, self.stage = db, population, stage
        self._buffer = WriteBuffer(db, population, "progress", Stream(stage, _BUFFERED))

    @property
    def own(self) -> tuple[ColumnElement[bool], ...]:
        return progress.c.population == self.population, progress.c.stage == self.stage

    def load(self, animals: Column) -> Rows:
        """A row for each of these animals, known or not."""
        return overlaid(_unknown(animals), self.known(animals))

    def known(self, animals: Column) -> Rows:
        newer = self._buffer.newest(animals)
        others = animals[~among_sorted(animals, newer["animal"].copy())]
        return self._overlaid(self._select(self._among(others)) if len(others) else UNKNOWN[:0], newer)

    def everyone(self) -> Rows:
        return self._overlaid(self._select(), self._buffer.newest())

    def changed_after(self, sequence: int) -> Rows:
        """The animals whose provisional row has been written since this sequence number."""
        in_table = UNKNOWN[:0]
        if keys := self._buffer.flushed_after(sequence):
            in_table = self._select(progress.c.animal.between(*keys), progress.c.latest_sequence > sequence)
        return self._overlaid(in_table, self._buffer.after(sequence))

    def dirty(self, animals: Column | None = None) -> Rows:
        """The `animal` and `dirty_from` of those of these animals, or of all, that are dirty."""
        found: Sequence[Any] = []
        if self.db.execute(_ANY_DIRTY_IN_STAGE, {"stage": self.stage}).first():
            query = select(progress.c.animal, progress.c.dirty_from).where(*self.own, _IS_DIRTY)
            query = query if animals is None else query.where(self._among(animals))
            found = self.db.execute(query).cursor.fetchall()
        return np.array(sorted(found), [("animal", "i8"), ("dirty_from", "i8")])

    def strangers(self, animals: Column) -> Column:
        """Those of these animals that the stage has yet to meet."""
        met = self.db.scalars(select(progress.c.animal).where(*self.own, self._among(animals))).all()
        return np.setdiff1d(animals, np.array(met, np.int64))

    def has_met(self, count: int) -> bool:
        """Whether the stage has met at least so many animals."""
        return _has_rows(self.db, count, *self.own)

    def any_dirty(self) -> bool:
        dirty = select(progress.c.population).where(progress.c.stage == self.stage, _IS_DIRTY)
        # Asked in this way, both databases use the index of dirty animals.
        return self.population in self.db.scalars(dirty.distinct()).all()

    def newest_input(self, animal: int | None = None) -> int:
        """The time of the last input row of one animal, or of any."""
        if animal is not None:
            return int(self.load(np.array([animal]))["until"][0])
        in_table: int | None = self.db.scalar(select(func.max(progress.c.until)).where(*self.own))
        in_buffer = (int(rows["until"].max(initial=EARLIEST)) for rows in self._buffer.pieces())
        return max(EARLIEST if in_table is None else in_table, *in_buffer)

    def latest(self, stream: Stream, animals: Column | Sequence[int] | None = None, after: int = 0) -> Rows:
        """The provisional row of each of these animals that has one, or of all.

        It is quicker if the animals are known to be all that have changed `after` a sequence number.
        """
        keys, buffer = None if animals is None else np.unique(np.array(animals, np.int64)), self._latest_buffer(stream)
        newer = buffer.after(after) if after > 0 else buffer.newest(keys)
        query = select(progress.c.latest_layout, progress.c.latest).where(*self.own, progress.c.latest.is_not(None))
        if keys is not None:
            query = query.where(self._among(keys[~among_sorted(keys, newer["animal"].copy())]))
        runs = groupby(self.db.execute(query.order_by(progress.c.animal)).cursor.fetchall(), itemgetter(0))
        parts = [layouts.to_rows(self.db, stream, layout, b"".join(map(itemgetter(1), run))) for layout, run in runs]
        older = join([stream.blank(), *parts])
        older = take(older, ~among_sorted(older["animal"], newer["animal"].copy()))
        return overlaid(older, _unflagged(stream, take(newer, newer["present"])))

    def mark_dirty(self, since: int, animals: Sequence[int] | None = None) -> None:
        """Have these animals, or all, recomputed from this time on."""
        pieces = self._buffer.pieces() if animals is None else [self._buffer.newest(np.unique(animals))]
        reaching = np.unique(np.concatenate([rows["animal"][rows["until"] >= since] for rows in pieces]))
        earliest = case((progress.c.dirty_from < since, progress.c.dirty_from), else_=since)
        marking = update(progress).where(*self.own, (progress.c.until >= since) | self._among(reaching))
        marking = marking.values(dirty_from=earliest)
        self.db.execute(marking if animals is None else marking.where(self._among(np.unique(animals))))

    def forget_earlier(self, stream: Stream, animals: Column) -> None:
        """Keep no provisional row of these animals but the newest. Else earlier ones stay until they are flushed."""
        self._write_latest(stream, self._latest_buffer(stream).take_out(animals))

    def _write_latest(self, stream: Stream, flushed: Rows) -> None:
        if len(newest := last_of_each(flushed)):
            packed = zip(_without_flag(stream, newest).tolist(), newest["present"].tolist(), strict=True)
            columns = {"animal": newest["animal"].tolist(), "latest": [row if has else None for row, has in packed]}
            shared = {"population": self.population, "stage": self.stage, **_PLACEHOLDERS}
            shared["latest_layout"] = layouts.register(self.db, stream)
            upsert(self.db, progress, shared, columns, replace=("latest", "latest_layout"))

    def _among(self, animals: Column) -> ColumnElement[bool]:
        return among(self.db, progress.c.animal, animals.tolist())

    def _select(self, *conditions: ColumnElement[bool]) -> Rows:
        query = _PROGRESS_OF.where(*self.own, *conditions).order_by(progress.c.animal)
        # Other threads go on between the pieces.
        cursor = self.db.execute(query).cursor
        return join([UNKNOWN[:0], *(np.array(some, PROGRESS) for some in iter(lambda: cursor.fetchmany(10_000), []))])

    def _overlaid(self, in_table: Rows, in_buffer: Rows) -> Rows:
        newer = _unknown(in_buffer["animal"])
        for name in _BUFFERED.names or ():
            newer[name] = in_buffer[name]
        dirty = self.dirty(newer["animal"]) if len(newer) else newer
        newer["dirty_from"][np.searchsorted(newer["animal"], dirty["animal"])] = dirty["dirty_from"]
        return overlaid(in_table, newer)

    def _latest_buffer(self, stream: Stream) -> WriteBuffer:
        return WriteBuffer(self.db, self.population, "latest", _flagged(self.stage, stream))


class ProgressCache:
    """All progress of one lane. Whoever else changes it changes the generation, and the lane then reads it again."""

    def __init__(self, partition: int, partitions: int) -> None:
        self.partition, self.partitions = partition, partitions
        self.table: AnimalTable | None = None


class LaneProgress(Progress):
    """Progress as the lane that writes it has it: of its own partition, and from memory."""

    def __init__(self, db: Connection, population: int, stage: str, cache: ProgressCache) -> None:
        super().__init__(db, population, stage)
        if cache.table is None:
            in_table = self._select(progress.c.animal % cache.partitions == cache.partition)
            in_buffer = self._buffer.newest(in_table["animal"].copy())
            cache.table = AnimalTable(UNKNOWN, self._overlaid(in_table, in_buffer))
        self.cached = cache.table

    def load(self, animals: Column) -> Rows:
        return self.cached.load(animals)

    def everyone(self) -> Rows:
        return self.cached.rows

    def reload_dirty(self) -> None:
        """Learn which animals a new model version has made dirty."""
        dirty = self.dirty()
        dirty = dirty[self.cached.has(dirty["animal"])]
        rows = self.load(dirty["animal"])
        rows["dirty_from"] = dirty["dirty_from"]
        self.cached.keep(rows)

    def save(self, saved: Rows, latest: tuple[Stream, Rows] | None = None) -> None:
        """Store rows. With `latest`, each animal's provisional row is replaced, or removed if it has none there."""
        if not len(saved):
            return
        saved, former = saved.copy(), self.load(saved["animal"])
        saved["sequence"] = Counters(self.db).next_sequence() if latest else former["sequence"]
        if (went_back := saved["until"] < former["until"]).any():
            self._buffer.take_out(saved["animal"][went_back])
        cannot_wait = went_back | (former["until"] == EARLIEST) | (saved["dirty_from"] != former["dirty_from"])
        self._write(take(saved, cannot_wait), with_dirty_from=True)
        # What is flushed may be older than the table's row, but then the buffer still has a newer one.
        self._write(last_of_each(self._buffer.put(self._buffer.stream.adopt(saved))), with_dirty_from=False)
        if latest:
            self._save_latest(saved, *latest)
        self.cached.keep(saved)

    def _write(self, rows: Rows, with_dirty_from: bool) -> None:
        if not len(rows):
            return
        columns = {name: rows[name].tolist() for name in ("animal", "until", "written")}
        # SQLite's driver binds whole numbers fastest, and PostgreSQL takes them for booleans.
        columns |= {name: rows[name].astype(int).tolist() for name in ("ended", "finished")}
        columns["latest_sequence"] = [sequence or None for sequence in rows["sequence"].tolist()]
        if with_dirty_from:
            columns["dirty_from"] = [None if time == CLEAN else time for time in rows["dirty_from"].tolist()]
        upsert(self.db, progress, {"population": self.population, "stage": self.stage}, columns)

    def _save_latest(self, saved: Rows, stream: Stream, rows: Rows) -> None:
        buffer, animals = self._latest_buffer(stream), saved["animal"].copy()
        flagged = np.zeros(len(animals), buffer.stream.dtype)
        flagged["animal"], flagged["sequence"] = animals, saved["sequence"]
        rows = take(rows, among_sorted(rows["animal"], animals))
        places = np.searchsorted(animals, rows["animal"])
        _without_flag(stream, flagged)[places], flagged["present"][places] = opaque(rows), True
        self._write_latest(stream, buffer.put(flagged))
        if len(deleted := animals[saved["until"] == EARLIEST]):
            self.forget_earlier(stream, deleted)


def _unknown(animals: Column) -> Rows:
    rows = np.repeat(opaque(UNKNOWN), len(animals)).view(PROGRESS)
    rows["animal"] = animals
    return rows


@cache
def _flagged(stage: str, stream: Stream) -> Stream:
    """A stream's rows, with their sequence number, and a flag that is false where an animal has none."""
    return Stream(stage, np.dtype([*stream.dtype.descr, *_FLAGS]))


def _without_flag(stream: Stream, flagged: Rows) -> Column:
    return flagged.view([("row", f"V{stream.dtype.itemsize}"), *_FLAGS])["row"]


def _unflagged(stream: Stream, flagged: Rows) -> Rows:
    return _without_flag(stream, flagged).copy().view(stream.dtype)


def dirty_animals(db: Connection, stage: str, partition: int, partitions: int, limit: int) -> list[tuple[int, int]]:
    # The most recently dirty come first, so a long backlog holds up no live animal.
    found = db.execute(_DIRTY, {"stage": stage, "partition": partition, "partitions": partitions, "limit": limit})
    return [(row.population, row.animal) for row in found]


def has_heard(db: Connection, count: int) -> bool:
    return _has_rows(db, count, progress.c.population.in_(select(populations.c.id)), progress.c.stage == INTAKE)


def _has_rows(db: Connection, count: int, *conditions: ColumnElement[bool]) -> bool:
    return db.scalar(select(progress.c.animal).where(*conditions).offset(count - 1).limit(1)) is not None


def count_dirty(db: Connection) -> Counter[str]:
    query = select(progress.c.stage, func.count()).where(_IS_DIRTY).group_by(progress.c.stage)
    return Counter({row[0]: row[1] for row in db.execute(query)})


def drop_progress(db: Connection, population: int, kept: Collection[str]) -> None:
    """Forget how far every stage but these has come."""
    db.execute(delete(progress).where(progress.c.population == population, progress.c.stage.not_in(kept)))
    of_stages = buffered.c.population == population, buffered.c.kind != "rows"
    db.execute(delete(buffered).where(*of_stages, buffered.c.name.not_in(kept)))
