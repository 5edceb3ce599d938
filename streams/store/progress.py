"""How far one stage has come with each animal, and the animal's provisional row."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import groupby
from operator import itemgetter

import numpy as np
from sqlalchemy import ColumnElement, Connection, bindparam, case, delete, func, select, update

from ethostream.streams.core.rows import EARLIEST, LATEST, Column, Rows, Stream, join, opaque, take
from ethostream.streams.store import layouts
from ethostream.streams.store.counters import Counters
from ethostream.streams.store.schema.rows import progress
from ethostream.streams.store.sql_arrays import among
from ethostream.streams.store.upsert import upsert

PROGRESS = np.dtype(
    [
        ("animal", "i8"),
        ("until", "i8"),  # the time of the last input row that the stage has been told of
        ("dirty_from", "i8"),  # input from this time on has yet to reach the output; CLEAN if there is none
        ("written", "i8"),  # the time of the last stored output row
        ("ended", "?"),  # the input says that the track is over
        ("finished", "?"),  # the output says so
    ]
)
CLEAN = LATEST

_PROGRESS_OF = select(
    progress.c.animal, progress.c.until, func.coalesce(progress.c.dirty_from, CLEAN), progress.c.written,
    progress.c.ended, progress.c.finished,
)  # fmt: skip
_DIRTY = (
    select(progress.c.population, progress.c.animal)
    .where(progress.c.stage == bindparam("stage"), progress.c.dirty_from.is_not(None))
    .where(progress.c.animal % bindparam("partitions") == bindparam("partition"))
    .order_by(progress.c.dirty_from.desc())
    .limit(bindparam("limit"))
)


class Progress:
    """One stage's progress with each animal of one population, as rows of `PROGRESS`."""

    def __init__(self, db: Connection, population: int, stage: str) -> None:
        self.db, self.population, self.stage = db, population, stage

    @property
    def own(self) -> tuple[ColumnElement[bool], ...]:
        return progress.c.population == self.population, progress.c.stage == self.stage

    def load(self, animals: Column) -> Rows:
        """A row for each of these sorted animals, known or not."""
        loaded = np.full(len(animals), np.array((0, EARLIEST, CLEAN, EARLIEST, False, False), PROGRESS))
        loaded["animal"] = animals
        found = self.known(animals)
        loaded[np.searchsorted(animals, found["animal"])] = found
        return loaded

    def known(self, animals: Column) -> Rows:
        return self._select(among(self.db, progress.c.animal, animals.tolist()))

    def changed_after(self, sequence: int) -> Rows:
        """The animals whose provisional row has been written since this sequence number."""
        return self._select(progress.c.latest_sequence > sequence)

    def any_dirty(self) -> bool:
        dirty = select(progress.c.population).where(progress.c.stage == self.stage, progress.c.dirty_from.is_not(None))
        # Asked in this way, both databases use the index of dirty animals.
        return self.population in self.db.scalars(dirty.distinct()).all()

    def everyone(self) -> Rows:
        return self._select()

    def quiet(self, since: int, partition: int, partitions: int) -> Rows:
        """The tracks that are not yet over, and have nothing later than `since`."""
        return self._select(progress.c.animal % partitions == partition, ~progress.c.ended, progress.c.until <= since)

    def save(self, saved: Rows, latest: tuple[Stream, Rows] | None = None) -> None:
        """Store rows. With `latest`, each animal's provisional row is replaced, or removed if it has none there."""
        if not len(saved):
            return
        shared: dict[str, object] = {"population": self.population, "stage": self.stage}
        columns = {name: saved[name].tolist() for name in ("animal", "until", "written")}
        # SQLite's driver binds whole numbers fastest, and PostgreSQL takes them for booleans.
        columns |= {name: saved[name].astype(int).tolist() for name in ("ended", "finished")}
        if (saved["dirty_from"] == CLEAN).all():
            shared["dirty_from"] = None
        else:
            columns["dirty_from"] = [None if time == CLEAN else time for time in saved["dirty_from"].tolist()]
        if latest:
            stream, rows = latest
            packed = dict(zip(rows["animal"].tolist(), opaque(rows).tolist(), strict=True))
            sequence = Counters(self.db).next_sequence()
            shared |= {"latest_layout": layouts.register(self.db, stream), "latest_sequence": sequence}
            columns["latest"] = list(map(packed.get, columns["animal"]))
        upsert(self.db, progress, shared, columns)

    def newest_input(self, animal: int | None = None) -> int:
        """The time of the last input row of one animal, or of any."""
        query = select(func.max(progress.c.until)).where(*self.own)
        time: int | None = self.db.scalar(query if animal is None else query.where(progress.c.animal == animal))
        return EARLIEST if time is None else time

    def latest(self, stream: Stream, animals: Sequence[int] | None = None) -> Rows:
        """The provisional row of each of these animals that has one, or of all."""
        query = select(progress.c.latest_layout, progress.c.latest).where(*self.own, progress.c.latest.is_not(None))
        if animals is not None:
            query = query.where(among(self.db, progress.c.animal, animals))
        runs = groupby(self.db.execute(query.order_by(progress.c.animal)).cursor.fetchall(), itemgetter(0))
        parts = [layouts.to_rows(self.db, stream, layout, b"".join(map(itemgetter(1), run))) for layout, run in runs]
        return join([stream.blank(), *parts])

    def oldest_running(self, partition: int, partitions: int) -> int:
        """The earliest of the last inputs of the tracks that are not yet over."""
        query = select(func.min(progress.c.until)).where(*self.own, ~progress.c.ended)
        time: int | None = self.db.scalar(query.where(progress.c.animal % partitions == partition))
        return LATEST if time is None else time

    def ended_after(self, since: int, partition: int, partitions: int) -> Rows:
        """The tracks that count as over, though they have something later than `since`."""
        return self._select(progress.c.animal % partitions == partition, progress.c.ended, progress.c.until > since)

    def mark_dirty(self, since: int, animal: int | None = None) -> None:
        """Have one animal, or every one, recomputed from this time on."""
        earliest = case((progress.c.dirty_from < since, progress.c.dirty_from), else_=since)
        marking = update(progress).where(*self.own, progress.c.until >= since).values(dirty_from=earliest)
        self.db.execute(marking if animal is None else marking.where(progress.c.animal == animal))

    def _select(self, *conditions: ColumnElement[bool]) -> Rows:
        query = _PROGRESS_OF.where(*self.own, *conditions).order_by(progress.c.animal)
        return np.array(self.db.execute(query).cursor.fetchall(), PROGRESS)


class ProgressCache:
    """The progress that one lane has written. Whoever else changes it changes the generation, which empties this."""

    def __init__(self) -> None:
        # The last stops a search that runs off the end.
        self.animals, self.rows = np.array([np.iinfo(np.int64).max]), np.zeros(1, PROGRESS)

    def find(self, animals: Column) -> tuple[Column, Column]:
        """Where each animal is or would be, and whether it is there."""
        places = np.searchsorted(self.animals[:-1], animals)
        return places, self.animals[places] == animals

    def keep(self, kept: Rows) -> None:
        places, present = self.find(kept["animal"])
        opaque(self.rows)[places[present]] = opaque(kept)[present]
        if not present.all():
            self.animals = np.insert(self.animals, places[~present], kept["animal"][~present])
            self.rows = np.insert(opaque(self.rows), places[~present], opaque(kept)[~present]).view(PROGRESS)


class CachedProgress(Progress):
    """Progress that is read from a lane's cache where it can be."""

    def __init__(self, db: Connection, population: int, stage: str, cache: ProgressCache) -> None:
        super().__init__(db, population, stage)
        self.cache = cache

    def load(self, animals: Column) -> Rows:
        places, present = self.cache.find(animals)
        loaded = take(self.cache.rows, places)
        if not present.all():
            loaded[~present] = super().load(animals[~present])
        return loaded

    def save(self, saved: Rows, latest: tuple[Stream, Rows] | None = None) -> None:
        super().save(saved, latest)
        self.cache.keep(saved)


def dirty_animals(db: Connection, stage: str, partition: int, partitions: int, limit: int) -> list[tuple[int, int]]:
    # The most recently dirty come first, so a long backlog holds up no live animal.
    found = db.execute(_DIRTY, {"stage": stage, "partition": partition, "partitions": partitions, "limit": limit})
    return [(row.population, row.animal) for row in found]


def count_dirty(db: Connection) -> Counter[str]:
    query = select(progress.c.stage, func.count()).where(progress.c.dirty_from.is_not(None)).group_by(progress.c.stage)
    return Counter({row[0]: row[1] for row in db.execute(query)})


def changed_animals(db: Connection, population: int, after: int) -> list[int]:
    query = select(progress.c.animal).where(progress.c.population == population, progress.c.latest_sequence > after)
    return list(db.scalars(query.distinct()))


def drop_progress(db: Connection, population: int, kept: Collection[str]) -> None:
    """Forget how far every stage but these has come."""
    db.execute(delete(progress).where(progress.c.population == population, progress.c.stage.not_in(kept)))
