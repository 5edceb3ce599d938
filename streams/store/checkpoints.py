"""Saved states of one stage. They are only a shortcut: one that is missing is computed again from the stored input.

The exception is an anchor, which stands in for input that retention has dropped. A stage that loses its anchor, as to
a new profile or to a `state_version` with no upgrade, starts afresh from the input that is kept. Its results from
before the horizon cannot be computed again, so such a start counts them as already given, and they stay.
"""

import numpy as np
import zstandard
from sqlalchemy import Connection, bindparam, delete, or_, select

from ethostream.streams.core.rows import EARLIEST, Column, reach_of
from ethostream.streams.core.stage import Stage, Upgrading
from ethostream.streams.core.states import MARKS, States
from ethostream.streams.store.retention import RetentionSettings
from ethostream.streams.store.schema.rows import checkpoints
from ethostream.streams.store.series import Series
from ethostream.streams.store.sql_arrays import each_since
from ethostream.streams.store.upsert import upsert

ANCHOR = 0
"""Its number, which comes before all others and is never retired."""

_OF_ANIMAL = tuple(checkpoints.c[name] == bindparam(name) for name in ("population", "stage", "animal"))
_DROP_ONE = delete(checkpoints).where(*_OF_ANIMAL, checkpoints.c.number == bindparam("number"))


class Checkpoints:
    """The saved states of one stage for one population."""

    def __init__(self, db: Connection, population: int, name: str, stage: Stage) -> None:
        self.db, self.population, self.name, self.layout = db, population, name, stage.layout
        self.version, self.output = stage.state_version, stage.output
        self.upgrades = stage.upgrades if isinstance(stage, Upgrading) else {}
        self.usable = or_(*(checkpoints.c.state_version == each for each in (self.version, *self.upgrades)))

    def rewind(self, animals: Column, since: Column) -> States:
        """Forget each animal's states that have seen input from `since` on, and give the newest of its others."""
        pairs = np.column_stack([animals, since]).tolist()
        invalid = delete(checkpoints).where(*_OF_ANIMAL, (checkpoints.c.cursor >= bindparam("since")) | ~self.usable)
        self.db.execute(invalid, [self._key(animal) | {"since": time} for animal, time in pairs])
        return self.newest(animals, since)

    def newest(self, animals: Column, before: Column, horizon: int | None = None) -> States:
        """Each animal's newest state that has seen no input from `before` on, or a fresh one.

        A fresh one has given the stored rows from before the `horizon`, which by default is retention's.
        """
        wanted, own = each_since(self.db, animals.tolist(), before.tolist()), checkpoints.c
        valid = select(own.state).where(
            own.population == self.population,
            own.stage == self.name,
            own.animal == wanted.c.animal,
            own.cursor < wanted.c.since,
            self.usable,
        )
        newest = valid.order_by(own.number.desc()).limit(1)
        version = newest.with_only_columns(own.state_version).scalar_subquery()
        stored = self.db.execute(select(wanted.c.animal, version, newest.scalar_subquery()))
        unpack = zstandard.ZstdDecompressor().decompress
        found = {animal: self._upgraded(version, unpack(state)) for animal, version, state in stored if state}
        states = States.unpack(self.layout, animals, [found.get(animal) for animal in animals.tolist()])
        if (fresh := states.marks["cursor"] == EARLIEST).any():
            if horizon is None:
                horizon = RetentionSettings(self.db, self.population).horizon().frozen_before
            states.marks["released"][fresh] = self._stored_until(animals[fresh], horizon)
        return states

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

    def _upgraded(self, version: int, state: bytes) -> bytes:
        if version == self.version:
            return state
        return state[: MARKS.itemsize] + self.upgrades[version](state[MARKS.itemsize :])

    def _stored_until(self, animals: Column, horizon: int) -> Column:
        """The last moment of each animal's stored output that starts before the horizon."""
        until = np.full(len(animals), EARLIEST)
        series = Series(self.db, self.population, self.output)
        for index, animal in enumerate(animals.tolist() if horizon > EARLIEST else ()):
            if len(last := series.read(animal, until=horizon - 1)[-1:]):
                until[index] = max(last["time"][0], reach_of(last)[0] - 1)
        return until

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


def drop_checkpoints(db: Connection, population: int, animal: int | None = None) -> None:
    """Drop every stage's saved states, of one animal or of all."""
    dropping = delete(checkpoints).where(checkpoints.c.population == population)
    db.execute(dropping if animal is None else dropping.where(checkpoints.c.animal == animal))
