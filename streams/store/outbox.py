"""Notifications that wait to be delivered, and for a while those that have been."""

from typing import NamedTuple

from sqlalchemy import Connection, delete, func, insert, select, update

from ethostream.streams.store.schema.alerts import outbox
from ethostream.streams.store.scope import PopulationScope


class Notification(NamedTuple):
    """One message to one receiver."""

    id: int
    receiver: str
    title: str
    payload: str
    written: int
    attempts: int
    next_attempt: int | None
    """None once it is sent."""
    problem: str | None


ALWAYS_KEPT = 1000

_ALL = select(*(outbox.c[name] for name in Notification._fields))
_UNSENT = outbox.c.next_attempt.is_not(None)


class Outbox:
    """The notifications of all populations, as the receivers that deliver them see them."""

    def __init__(self, db: Connection) -> None:
        self.db = db

    def unsent(self, receiver: str) -> list[Notification]:
        """A receiver's notifications that have not got through, oldest first."""
        query = _ALL.where(outbox.c.receiver == receiver, _UNSENT).order_by(outbox.c.id)
        return [Notification(*row) for row in self.db.execute(query)]

    def note_attempt(self, notification: int, problem: str | None = None, next_attempt: int | None = None) -> None:
        """Count one try. With no `next_attempt`, it has got through."""
        values = {"attempts": outbox.c.attempts + 1, "problem": problem, "next_attempt": next_attempt}
        self.db.execute(update(outbox).where(outbox.c.id == notification).values(values))

    def drop_sent(self, receiver: str, before: int) -> None:
        """Drop a receiver's old notifications. The newest stay however old they seem, as the clock may be wrong."""
        own = select(outbox.c.id).where(outbox.c.receiver == receiver).order_by(outbox.c.id.desc())
        beyond = outbox.c.id <= own.offset(ALWAYS_KEPT).limit(1).scalar_subquery()
        self.db.execute(
            delete(outbox).where(outbox.c.receiver == receiver, ~_UNSENT, outbox.c.written < before, beyond)
        )


class PopulationOutbox(PopulationScope):
    """The notifications about one population."""

    def add(self, receiver: str, title: str, payload: str, now: int) -> None:
        values = {"population": self.population, "receiver": receiver, "title": title, "payload": payload}
        self.db.execute(insert(outbox).values(**values, written=now, next_attempt=now, attempts=0))

    def after(self, last_seen: int, limit: int) -> list[Notification]:
        query = _ALL.where(*self._own(outbox), outbox.c.id > last_seen).order_by(outbox.c.id).limit(limit)
        return [Notification(*row) for row in self.db.execute(query)]

    def failing(self, limit: int) -> tuple[int, list[Notification]]:
        """The count of those that were tried and have not got through, and the newest of them."""
        query = _ALL.where(*self._own(outbox), _UNSENT, outbox.c.problem.is_not(None))
        count = self.db.execute(query.with_only_columns(func.count())).scalar_one()
        return count, [Notification(*row) for row in self.db.execute(query.order_by(outbox.c.id.desc()).limit(limit))]

    def drop_sent(self, before: int) -> None:
        self._delete(outbox, ~_UNSENT, outbox.c.written < before)
