"""The files and batches of history that a population has taken in, so that one can be taken back."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import insert, select, update

from ethostream.streams.core.errors import ConflictError
from ethostream.streams.core.rows import Column, Rows, key_of, take
from ethostream.streams.store.deployments import Deployments
from ethostream.streams.store.invalidation import Invalidation
from ethostream.streams.store.schema.arrivals import import_sets, imports
from ethostream.streams.store.scope import PopulationScope


class Import(NamedTuple):
    """One upload, one call of `send`, or one file of a folder feed."""

    id: int
    name: str
    received: int
    records: int
    first: int | None
    last: int | None
    """The times of its records."""
    undone: int | None


_LISTED = select(*(imports.c[name] for name in Import._fields))


class Imports(PopulationScope):
    """One population's imports. Each record carries the key of the set of those that brought it."""

    def start(self, name: str, now: int) -> int:
        """List a new import, and give the id that its records must carry."""
        adding = insert(imports).values(population=self.population, name=name, received=now, records=0, facts="{}")
        return int(self.db.execute(adding.returning(imports.c.id)).scalar_one())

    def standing(self, name: str) -> int | None:
        """The newest import of this name that has not been taken back."""
        query = select(imports.c.id).where(*self._own(imports, name=name), imports.c.undone.is_(None))
        number: int | None = self.db.scalar(query.order_by(imports.c.id.desc()).limit(1))
        return number

    def find(self, number: int) -> Import:
        if not (row := self.db.execute(_LISTED.where(*self._own(imports, id=number))).first()):
            raise ConflictError(f"there is no import {number}")
        return Import(*row)

    def require_standing(self, number: int) -> None:
        if self.find(number).undone:
            raise ConflictError(f"import {number} has been taken back already")

    def newest(self, limit: int | None = None, before: int | None = None) -> list[Import]:
        query = _LISTED.where(*self._own(imports), *([imports.c.id < before] if before else []))
        return [Import(*row) for row in self.db.execute(query.order_by(imports.c.id.desc()).limit(limit))]

    def count(self, number: int, times: Column) -> None:
        """Add records with these times to an import's figures."""
        row = self.db.execute(_LISTED.where(*self._own(imports, id=number))).first()
        if row and len(times):
            found = Import(*row)
            extent = [int(times.min()), int(times.max()), *filter(None, (found.first, found.last))]
            self._update(number, records=found.records + len(times), first=min(extent), last=max(extent))

    def facts(self) -> dict[int, Any]:
        """What each import that stands has said of animals, oldest first."""
        query = select(imports.c.id, imports.c.facts).where(*self._own(imports), imports.c.undone.is_(None))
        return {number: json.loads(facts) for number, facts in self.db.execute(query.order_by(imports.c.id))}

    def note_facts(self, number: int, facts: Mapping[str, Any]) -> None:
        self._update(number, facts=json.dumps(facts))

    def undo(self, number: int, now: int) -> None:
        """Take back an import's records, also those still on their way, but for those that came otherwise too."""
        self._update(number, undone=now, facts="{}")
        query = select(import_sets.c.key, import_sets.c.members).where(*self._own(import_sets))
        keys = [number, *(key for key, members in self.db.execute(query) if number in json.loads(members))]
        self._sibling(Invalidation).assignment_changed(sorted(self._sibling(Deployments).holders(keys)))

    def undone(self) -> set[int]:
        return set(self.db.scalars(select(imports.c.id).where(*self._own(imports), imports.c.undone.is_not(None))))

    def without(self, undone: set[int], records: Rows) -> Rows:
        """Leave out the records that only these imports have brought."""
        keys = np.unique(records["imports"]).tolist() if undone else []
        gone = [key for key in keys if key and self._members(key) <= undone]
        return take(records, ~np.isin(records["imports"], gone)) if gone else records

    def union(self, partition: int, one: int, other: int) -> int:
        """The key of the union of two sets of imports."""
        members = sorted(self._members(one) | self._members(other))
        if len(members) == 1:
            return members[0]
        text = json.dumps(members)
        # Lanes that write at once would wait for each other's new rows, so each has keys of its own.
        key = key_of(f"{text} {partition}")
        self._upsert(import_sets, key=key, members=text)
        return key

    def drop(self, before: int) -> None:
        """Drop from the list the imports that have nothing later than this time."""
        self._delete(imports, imports.c.received < before, imports.c.last < before, imports.c.undone.is_(None))

    def _members(self, key: int) -> set[int]:
        members = self.db.scalar(select(import_sets.c.members).where(*self._own(import_sets, key=key)))
        return set(json.loads(members)) if members else {key}

    def _update(self, number: int, **values: object) -> None:
        self.db.execute(update(imports).where(*self._own(imports, id=number)).values(values))
