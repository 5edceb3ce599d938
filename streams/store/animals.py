"""What people say about a population's animals: attributes, groups, fates, new names and deletions."""

import json
from collections.abc import Collection, Iterable, Mapping
from itertools import groupby, pairwise
from operator import itemgetter
from typing import NamedTuple

from sqlalchemy import ColumnElement, Select, Table, exists, select, update

from ethostream.streams.core.errors import ConflictError
from ethostream.streams.core.grouping import Membership
from ethostream.streams.core.rows import EARLIEST, LATEST, key_of
from ethostream.streams.core.stage import INTAKE
from ethostream.streams.store.invalidation import Invalidation
from ethostream.streams.store.names import Names
from ethostream.streams.store.schema.populations import animals, deletions, memberships, names, renames
from ethostream.streams.store.schema.rows import progress
from ethostream.streams.store.scope import PopulationScope
from ethostream.streams.store.sql_arrays import among
from ethostream.streams.store.upsert import columns_of, upsert


class Fate(NamedTuple):
    """How and when an animal left the population."""

    fate: str
    time: int


class Joining(NamedTuple):
    """From this time an animal is in a group, or in none, until it next joins one."""

    animal: str
    group: str | None
    start: int


class Animals(PopulationScope):
    """One population's animals."""

    def in_order(self, after: str = "", limit: int | None = None) -> dict[int, str]:
        """The keys and names of those that have been heard or described, in the order of their names."""
        query = self._known().where(names.c.name > after).order_by(names.c.name).limit(limit)
        return dict(self.db.execute(query).all())

    def is_known(self, animal: str) -> bool:
        return self.db.execute(self._known().where(names.c.name == animal)).first() is not None

    def attributes(self, keys: Iterable[int] | None = None) -> dict[int, dict[str, str]]:
        """Those of these animals, or of all."""
        query = select(animals.c.animal, animals.c.attributes).where(*self._of(animals, keys))
        return {animal: json.loads(attributes) for animal, attributes in self.db.execute(query)}

    def with_attribute(self, attribute: str | None) -> dict[int, str]:
        """The value of one attribute, for the animals that have it, in the order of their keys."""
        found = sorted(self.attributes().items()) if attribute else []
        return {animal: own[attribute] for animal, own in found if attribute and attribute in own}

    def describe(self, described: Iterable[tuple[str, Mapping[str, str]]]) -> None:
        """Make animals known, and change these attributes of each. An empty value removes one."""
        # Files and feeds go on using an animal's former name.
        present = self.renames()
        changes = [(present.get(animal, animal), attributes) for animal, attributes in described]
        keys = {animal: key_of(animal) for animal, _ in changes}
        known = self.attributes(keys.values())
        for animal, attributes in changes:
            merged = {**known.get(keys[animal], {}), **attributes}
            known[keys[animal]] = {name: value for name, value in merged.items() if value}
        self._sibling(Names).add(keys)
        rows = ((key, json.dumps(own, sort_keys=True)) for key, own in known.items())
        upsert(self.db, animals, {"population": self.population}, columns_of(("animal", "attributes"), rows))

    def fates(self) -> dict[int, Fate]:
        found = self.db.execute(select(animals).where(*self._own(animals), animals.c.fate.is_not(None)))
        return {row.animal: Fate(row.fate, row.fate_time) for row in found}

    def set_fate(self, animal: str, fate: Fate | None) -> None:
        self.describe([(animal, {})])
        own = update(animals).where(*self._own(animals, animal=key_of(animal)))
        self.db.execute(own.values(fate=fate and fate.fate, fate_time=fate and fate.time))
        self._sibling(Invalidation).assignment_changed([key_of(animal)])

    def memberships(self, keys: Iterable[int] | None = None) -> list[Membership]:
        """When these animals, or all, are in which group, in the order of animal and time."""
        own = memberships.c
        query = select(own.animal, own.group_name, own.start).where(*self._of(memberships, keys))
        rows = [*map(tuple, self.db.execute(query.order_by(own.animal, own.start))), (None, None, LATEST)]
        return [
            Membership(animal, group, start, later_start if later_animal == animal else LATEST)
            for (animal, group, start), (later_animal, _, later_start) in pairwise(rows)
            if group is not None
        ]

    def last_joined(self, called: Iterable[str]) -> dict[str, Joining]:
        """The last change of group of each of these animals that has made one."""
        by_key, own = {key_of(animal): animal for animal in called}, memberships.c
        query = select(own.animal, own.group_name, own.start).where(*self._of(memberships, by_key)).order_by(own.start)
        return {by_key[key]: Joining(by_key[key], group, start) for key, group, start in self.db.execute(query)}

    def join_groups(self, joinings: Collection[Joining]) -> None:
        """Store changes of group. Of two for one animal and time, the later counts."""
        self.describe((each.animal, {}) for each in joinings)
        groups = {(key_of(animal), start): group for animal, group, start in joinings}
        columns = columns_of(("animal", "start"), groups) | {"group_name": list(groups.values())}
        upsert(self.db, memberships, {"population": self.population}, columns)
        for start, joining in groupby(sorted(groups, key=itemgetter(1)), itemgetter(1)):
            self._sibling(Invalidation).reference_data_changed(start, [key for key, _ in joining])

    def leave_out_joining(self, animal: str, start: int) -> None:
        """Take back the change of group that an animal made at this time."""
        self._delete(memberships, animal=key_of(animal), start=start)
        self._sibling(Invalidation).reference_data_changed(start, [key_of(animal)])

    def forget_if_blank(self, animal: str) -> None:
        """Let an animal of which nothing is said be known only for as long as it has fixes."""
        if not self.last_joined([animal]):
            self._delete(animals, animals.c.fate.is_(None), animal=key_of(animal), attributes="{}")

    def renames(self) -> dict[str, str]:
        """Animals' present names, by their former ones."""
        query = select(renames.c.former, renames.c.present).where(*self._own(renames))
        return dict(self.db.execute(query).all())

    def present_name(self, animal: str) -> str:
        return self.db.scalar(select(renames.c.present).where(*self._own(renames, former=animal))) or animal

    def refuse_former_names(self, called: Iterable[str]) -> None:
        present = self.renames()
        if former := next((name for name in called if name in present), None):
            raise ConflictError(f"{former} is a former name of {present[former]}, who still gets its records")

    def deletions(self) -> dict[int, int]:
        """The time at which each name's bearer was last deleted or renamed."""
        query = select(deletions.c.animal, deletions.c.time).where(*self._own(deletions))
        return dict(self.db.execute(query).all())

    def rename(self, old: str, new: str, now: int) -> None:
        """This class's part of `PopulationStore.rename_animal`."""
        self._delete(renames, former=new)
        self.db.execute(update(renames).where(*self._own(renames, present=old)).values(present=new))
        self._upsert(renames, former=old, present=new)
        self._delete(deletions, animal=key_of(new))
        for table in (animals, memberships):
            self._change_animal(table, key_of(old), key_of(new))
        self.describe([(new, {})])
        # Until its rows have left the old name, they must open no alert under it.
        self._upsert(deletions, animal=key_of(old), time=now)

    def forget(self, animal: str, now: int) -> list[str]:
        """This class's part of `PopulationStore.delete_animal`. It gives all the names that the animal has had."""
        called = [animal, *(former for former, present in self.renames().items() if present == animal)]
        for table in (animals, memberships):
            self._delete(table, animal=key_of(animal))
        self._delete(renames, present=animal)
        for name in called:
            self._upsert(deletions, animal=key_of(name), time=now)
        return called

    def _of(self, table: Table, keys: Iterable[int] | None) -> list[ColumnElement[bool]]:
        return self._own(table) + ([] if keys is None else [among(self.db, table.c.animal, keys)])

    def _known(self) -> Select[int, str]:
        heard = exists().where(*self._own(progress, stage=INTAKE, animal=names.c.key), progress.c.until > EARLIEST)
        described = exists().where(*self._own(animals, animal=names.c.key))
        return select(names.c.key, names.c.name).where(*self._own(names), heard | described)
