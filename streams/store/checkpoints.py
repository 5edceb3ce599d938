"""Saved states of one stage. They are only a shortcut: one that is missing is computed again from the stored input.

The exception is an anchor, which stands in for input that retention has dropped, and which no rewind passes for want
of a state. If the stage's `state_version` has moved on and no migration has converted it, it still marks the place
from which the stage starts afresh, and the results before it stay.
"""

import numpy as np
import zstandard
from sqlalchemy import Connection, bindparam, delete, select

from ethostream.streams.core.rows import EARLIEST, Column
from ethostream.streams.core.stage import Stage
from ethostream.streams.core.states import MARKS, States
from ethostream.streams.store.schema.rows import checkpoints
from ethostream.streams.store.sql_arrays import each_since
from ethostream.streams.store.upsert import upsert

ANCHOR = 0
"""Its number, which comes before all others and is never retired."""

_OF_ANIMAL = tuple(checkpoints.c[name] == bindparam(name) for name in ("population", "stage", "animal"))
_USABLE = (checkpoints.c.state_version == bindparam("version")) | (checkpoints.c.number == ANCHOR)
_VALID = (checkpoints.c.cursor < bindparam("since")) & _USABLE
_DROP_INVALID = delete(checkpoints).where(*_OF_ANIMAL, ~_VALID)
_DROP_ONE = delete(checkpoints).where(*_OF_ANIMAL, checkpoints.c.number == bindparam("number"))


class Checkpoints:
    """The saved states of one stage for one population."""

    def __init__(self, db: Connection, population: int, name: str, stage: Stage) -> None:
        self.db, self.population, self.name, self.layout = db, population, name, stage.layout
        self.version = stage.state_version

    def rewind(self, animals: Column, since: Column) -> States:
        """Forget each animal's states that have seen input from `since` on, and give the newest of its others."""
        pairs = np.column_stack([animals, since]).tolist()
        self.db.execute(
            _DROP_INVALID, [self._key(animal) | {"since": time, "version": self.version} for animal, time in pairs]
        )
        return self.newest(animals, since)

    def newest(self, animals: Column, before: Column) -> States:
        """Each animal's newest state that has seen no input from `before` on, or a fresh one."""
        wanted, own = each_since(self.db, animals.tolist(), before.tolist()), checkpoints.c
        valid = select(own.number).where(
            own.population == self.population,
            own.stage == self.name,
            own.animal == wanted.c.animal,
            own.cursor < wanted.c.since,
            _USABLE,
        )
        newest = valid.order_by(own.number.desc()).limit(1)
        state, version = (newest.with_only_columns(each).scalar_subquery() for each in (own.state, own.state_version))
        unpacker = zstandard.ZstdDecompressor()
        found = {
            animal: unpacker.decompress(state)[: None if version == self.version else MARKS.itemsize]
            for animal, state, version in self.db.execute(
                select(wanted.c.animal, state, version), {"version": self.version}
            )
            if state
        }
        return States.unpack(self.layout, animals, [found.get(animal) for animal in animals.tolist()])

    def save(self, states: States) -> None:
        """Store checkpoints. Each retires an older one, so that their spacing grows in proportion to their age."""
        numbers = states.marks["checkpoints"]
        retired = np.column_stack([states.animals, numbers - 2 * (numbers & -numbers)]).tolist()
        if dropped := [self._key(animal) | {"number": number} for animal, number in retired if number > 0]:
            self.db.execute(_DROP_ONE, dropped)
        self._write(states, numbers)

    def anchored_at(self, animal: int) -> int:
        """The time of the last row that the animal's anchor has taken in."""
        own = (*_OF_ANIMAL, checkpoints.c.number == ANCHOR)
        cursor: int | None = self.db.scalar(select(checkpoints.c.cursor).where(*own), self._key(animal))
        return EARLIEST if cursor is None else cursor

    def anchor(self, states: States) -> None:
        """Store anchors. Each replaces all older states of its animal, from which there will be no way forward."""
        for animal, cursor in np.column_stack([states.animals, states.marks["cursor"]]).tolist():
            self.db.execute(delete(checkpoints).where(*_OF_ANIMAL, checkpoints.c.cursor <= cursor), self._key(animal))
        self._write(states, np.full(len(states.animals), ANCHOR))

    def _write(self, states: States, numbers: Column) -> None:
        shared = {"population": self.population, "stage": self.name, "state_version": self.version}
        columns = {
            "animal": states.animals.tolist(),
            "number": numbers.tolist(),
            "cursor": states.marks["cursor"].tolist(),
            "state": list(map(zstandard.ZstdCompressor(1).compress, states.pack())),
        }
        upsert(self.db, checkpoints, shared, columns)

    def _key(self, animal: int) -> dict[str, object]:
        return {"population": self.population, "stage": self.name, "animal": animal}


def drop_checkpoints(db: Connection, population: int) -> None:
    db.execute(delete(checkpoints).where(checkpoints.c.population == population))
