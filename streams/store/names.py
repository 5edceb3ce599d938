"""The text behind each key of an animal or a device."""

from collections.abc import Iterable

from sqlalchemy import select

from ethostream.streams.core.rows import key_of
from ethostream.streams.store.schema.populations import names
from ethostream.streams.store.scope import PopulationScope
from ethostream.streams.store.sql_arrays import among
from ethostream.streams.store.upsert import columns_of, upsert


class Names(PopulationScope):
    """The names that a population has met. None is ever removed."""

    def add(self, added: Iterable[str]) -> None:
        columns = columns_of(("key", "name"), ((key_of(name), name) for name in added))
        # Nearly all are known, and rewriting those would dirty a page each.
        upsert(self.db, names, {"population": self.population}, columns, replace=False)

    def of(self, keys: Iterable[int] | None = None) -> dict[int, str]:
        """The names of those of these keys that are known, or of all."""
        query = select(names.c.key, names.c.name).where(*self._own(names))
        query = query if keys is None else query.where(among(self.db, names.c.key, keys))
        return dict(self.db.execute(query).all())

    def has(self, name: str) -> bool:
        return bool(self.of([key_of(name)]))
