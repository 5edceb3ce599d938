"""The settings that are made in the console: feeds, receivers, the map and the console's address."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, insert, select, update

from ethostream.streams.store.schema.service import settings


class Setting(NamedTuple):
    """One table of settings, as it would stand in a file. It holds its secrets."""

    id: int
    kind: str
    values: dict[str, Any]


class StoredSettings:
    """The store's settings."""

    def __init__(self, db: Connection) -> None:
        self.db = db

    def all(self) -> list[Setting]:
        found = self.db.execute(select(settings).order_by(settings.c.id))
        return [Setting(row.id, row.kind, json.loads(row.content)) for row in found]

    def add(self, kind: str, values: Mapping[str, Any]) -> int:
        adding = insert(settings).values(kind=kind, content=json.dumps(values))
        return int(self.db.execute(adding.returning(settings.c.id)).scalar_one())

    def change(self, number: int, values: Mapping[str, Any]) -> None:
        self.db.execute(update(settings).where(settings.c.id == number).values(content=json.dumps(values)))

    def remove(self, number: int) -> None:
        self.db.execute(delete(settings).where(settings.c.id == number))
