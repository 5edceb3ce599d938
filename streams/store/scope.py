"""The base of the classes that each own some tables, and see one population's rows of them."""

from typing import TypeVar

from sqlalchemy import ColumnElement, Connection, Table, delete, update

from ethostream.streams.store.upsert import upsert

Part = TypeVar("Part", bound="PopulationScope")


class PopulationScope:
    """One population's share of some tables, within one transaction."""

    def __init__(self, db: Connection, population: int) -> None:
        self.db, self.population = db, population

    def _sibling(self, kind: type[Part]) -> Part:
        return kind(self.db, self.population)

    def _own(self, table: Table, **values: object) -> list[ColumnElement[bool]]:
        """The conditions for the population's rows of a table that have these values."""
        return [table.c[name] == value for name, value in {"population": self.population, **values}.items()]

    def _upsert(self, table: Table, **values: object) -> None:
        upsert(self.db, table, {"population": self.population, **values})

    def _delete(self, table: Table, *conditions: ColumnElement[bool], **values: object) -> int:
        return self.db.execute(delete(table).where(*self._own(table, **values), *conditions)).rowcount

    def _change_animal(self, table: Table, old: int, new: int) -> None:
        self.db.execute(update(table).where(*self._own(table, animal=old)).values(animal=new))
