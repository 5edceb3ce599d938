"""How far one stage has come with each animal, and the animal's provisional row."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter

import numpy as np
from sqlalchemy import ColumnElement, Connection, bindparam, case, func, select, update

from ethostream.streams.core.rows import EARLIEST, LATEST, Column, Rows, Stream, join, opaque, take
from ethostream.streams.store import layouts
from ethostream.streams.store.bulk import upsert_columns
from ethostream.streams.store.schema import heads, numbers
from ethostream.streams.store.sql_arrays import among

HEAD = np.dtype(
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

_HEADS = select(
    heads.c.animal, heads.c.until, func.coalesce(heads.c.dirty_from, CLEAN), heads.c.written, heads.c.ended,
    heads.c.finished,
)  # fmt: skip
_DIRTY = (
    select(heads.c.population, heads.c.animal)
    .where(heads.c.stage == bindparam("stage"), heads.c.dirty_from.is_not(None))
    .where(heads.c.animal % bindparam("partitions") == bindparam("partition"))
    .order_by(heads.c.dirty_from.desc())
    .limit(bindparam("limit"))
)
# The row stays locked until the commit, so turns become visible in their order.
_NEXT_TURN = (
    update(numbers).where(numbers.c.name == "turn").values(value=numbers.c.value + 1).returning(numbers.c.value)
)


class Progress:
    def __init__(self, db: Connection, population: int, stage: str) -> None:
        self.db, self.population, self.stage = db, population, stage

    @property
    def own(self) -> tuple[ColumnElement[bool], ...]:
        return heads.c.population == self.population, heads.c.stage == self.stage

    def load(self, animals: Column) -> Rows:
        """One head for each of these sorted animals, known or not."""
        loaded = np.full(len(animals), np.array((0, EARLIEST, CLEAN, EARLIEST, False, False), HEAD))
        loaded["animal"] = animals
        found = self.known(animals)
        loaded[np.searchsorted(animals, found["animal"])] = found
        return loaded

    def known(self, animals: Column) -> Rows:
        return self._select(among(self.db, heads.c.animal, animals.tolist()))

    def changed_after(self, turn: int) -> Rows:
        """Those whose provisional row has been written since."""
        return self._select(heads.c.latest_turn > turn)

    def any_dirty(self) -> bool:
        dirty = select(heads.c.population).where(heads.c.stage == self.stage, heads.c.dirty_from.is_not(None))
        # Asked in this way, both databases use the index of dirty heads.
        return self.population in self.db.scalars(dirty.distinct()).all()

    def everyone(self) -> Rows:
        return self._select()

    def quiet(self, since: int, partition: int, partitions: int) -> Rows:
        """Tracks that are not yet over, and have nothing later than `since`."""
        return self._select(heads.c.animal % partitions == partition, ~heads.c.ended, heads.c.until <= since)

    def save(self, saved: Rows, latest: tuple[Stream, Rows] | None = None) -> None:
        """With `latest`, each of these animals' provisional row is replaced, or removed if it has none there."""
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
            shared |= {"latest_layout": layouts.register(self.db, stream), "latest_turn": self.db.scalar(_NEXT_TURN)}
            columns["latest"] = list(map(packed.get, columns["animal"]))
        upsert_columns(self.db, heads, shared, columns)

    def latest(self, stream: Stream, animals: Sequence[int] | None = None) -> Rows:
        query = select(heads.c.latest_layout, heads.c.latest).where(*self.own, heads.c.latest.is_not(None))
        if animals is not None:
            query = query.where(among(self.db, heads.c.animal, animals))
        runs = groupby(self.db.execute(query.order_by(heads.c.animal)).cursor.fetchall(), itemgetter(0))
        parts = [layouts.to_rows(self.db, stream, layout, b"".join(map(itemgetter(1), run))) for layout, run in runs]
        return join([stream.blank(), *parts])

    def mark_all_dirty(self, since: int, animal: int | None = None) -> None:
        """Every animal, or the one."""
        earliest = case((heads.c.dirty_from < since, heads.c.dirty_from), else_=since)
        marking = update(heads).where(*self.own, heads.c.until >= since).values(dirty_from=earliest)
        self.db.execute(marking if animal is None else marking.where(heads.c.animal == animal))

    def _select(self, *conditions: ColumnElement[bool]) -> Rows:
        query = _HEADS.where(*self.own, *conditions).order_by(heads.c.animal)
        return np.array(self.db.execute(query).cursor.fetchall(), HEAD)


class ProgressCache:
    """Of one lane. Whoever else changes its heads must change its generation, which empties this."""

    def __init__(self) -> None:
        # The last stops a search that runs off the end.
        self.animals, self.heads = np.array([np.iinfo(np.int64).max]), np.zeros(1, HEAD)

    def find(self, animals: Column) -> tuple[Column, Column]:
        """Where each animal is or would be, and whether it is there."""
        places = np.searchsorted(self.animals[:-1], animals)
        return places, self.animals[places] == animals

    def keep(self, kept: Rows) -> None:
        places, present = self.find(kept["animal"])
        opaque(self.heads)[places[present]] = opaque(kept)[present]
        if not present.all():
            self.animals = np.insert(self.animals, places[~present], kept["animal"][~present])
            self.heads = np.insert(opaque(self.heads), places[~present], opaque(kept)[~present]).view(HEAD)


class CachedProgress(Progress):
    def __init__(self, db: Connection, population: int, stage: str, cache: ProgressCache) -> None:
        super().__init__(db, population, stage)
        self.cache = cache

    def load(self, animals: Column) -> Rows:
        places, present = self.cache.find(animals)
        loaded = take(self.cache.heads, places)
        if not present.all():
            loaded[~present] = super().load(animals[~present])
        return loaded

    def save(self, saved: Rows, latest: tuple[Stream, Rows] | None = None) -> None:
        super().save(saved, latest)
        self.cache.keep(saved)


def dirty_animals(db: Connection, stage: str, partition: int, partitions: int, limit: int) -> Sequence[tuple[int, int]]:
    """Populations and animals. The most recently dirty come first, so a long backlog holds up no live animal."""
    found = db.execute(_DIRTY, {"stage": stage, "partition": partition, "partitions": partitions, "limit": limit})
    return [(row.population, row.animal) for row in found]


def count_dirty(db: Connection) -> Counter[str]:
    """By stage."""
    query = select(heads.c.stage, func.count()).where(heads.c.dirty_from.is_not(None)).group_by(heads.c.stage)
    return Counter({row[0]: row[1] for row in db.execute(query)})


def changed_animals(db: Connection, population: int, after_turn: int) -> list[int]:
    query = select(heads.c.animal).where(heads.c.population == population, heads.c.latest_turn > after_turn)
    return list(db.scalars(query.distinct()))
