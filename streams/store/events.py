"""A log of things that happened to a population, such as a pattern appearing. The live event stream follows it."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from sqlalchemy import Connection, func, insert, select

from ethostream.streams.store.schema.service import events, published_events
from ethostream.streams.store.scope import PopulationScope


class Event(NamedTuple):
    """One entry of the log."""

    id: int
    time: int
    kind: str
    details: dict[str, Any]


class Events(PopulationScope):
    """One population's log."""

    def add(self, time: int, kind: str, details: Mapping[str, Any]) -> None:
        self.add_all(time, [(kind, details)])

    def add_all(self, time: int, added: Iterable[tuple[str, Mapping[str, Any]]]) -> None:
        """Log events, each a kind and its details."""
        shared = {"population": self.population, "time": time}
        if rows := [shared | {"kind": kind, "details": json.dumps(details)} for kind, details in added]:
            self.db.execute(insert(events), rows)

    def after(self, last_seen: int = 0, limit: int = 1000) -> list[Event]:
        query = select(events).where(*self._own(events), events.c.id > last_seen).order_by(events.c.id).limit(limit)
        return [Event(row.id, row.time, row.kind, json.loads(row.details)) for row in self.db.execute(query)]

    def last_id(self) -> int:
        return self.db.scalar(select(func.max(events.c.id)).where(*self._own(events))) or 0

    def unpublished(self) -> list[Event]:
        """The oldest events that have yet to be copied to Kafka."""
        return self.after(self.db.scalar(select(published_events.c.event).where(*self._own(published_events))) or 0)

    def note_published(self, event: int) -> None:
        self._upsert(published_events, event=event)

    def forget_animal(self, name: str) -> None:
        """Drop the events that are about this animal alone."""
        # LIKE ignores letter case on SQLite.
        self._delete(events, func.replace(events.c.details, json.dumps({"animal": name})[1:-1], "") != events.c.details)

    def drop(self, before: int) -> None:
        self._delete(events, events.c.time < before)


def populations_since(db: Connection, after: int | None) -> tuple[set[int], int]:
    if after is None:
        return set(), db.scalar(select(func.max(events.c.id))) or 0
    # With a GROUP BY, SQLite would walk the index of all populations' events.
    found = db.execute(select(events.c.population, events.c.id).where(events.c.id > after)).all()
    return {row.population for row in found}, max((row.id for row in found), default=after)
