"""Notifications that wait to be delivered, and for a while those that have been, or were given up."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, delete, func, insert, select, update

from ethostream.streams.store.schema.alerts import digests, notified_alerts, outbox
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
    """None once it is sent, or given up."""
    problem: str | None

    @property
    def sent(self) -> bool:
        return self.next_attempt is None and self.problem is None

    @property
    def given_up(self) -> bool:
        return self.next_attempt is None and self.problem is not None


ALWAYS_KEPT = 1000
NO_POPULATION = 0

_ALL = select(*(outbox.c[name] for name in Notification._fields))
_UNSENT = outbox.c.next_attempt.is_not(None)
_OF_A_RECEIVER = (outbox, notified_alerts, digests)


class Outbox:
    """The notifications of all populations, as the receivers that deliver them see them."""

    def __init__(self, db: Connection) -> None:
        self.db = db

    def unsent(self, receiver: str) -> list[Notification]:
        """A receiver's notifications that are still to be tried, oldest first."""
        query = _ALL.where(outbox.c.receiver == receiver, _UNSENT).order_by(outbox.c.id)
        return [Notification(*row) for row in self.db.execute(query)]

    def note_attempt(self, notification: int, now: int, problem: str | None, next_attempt: int | None) -> None:
        """Count one try. With no `next_attempt` it was the last, and with no `problem` it has got through."""
        values = {"attempts": outbox.c.attempts + 1, "attempted": now, "problem": problem, "next_attempt": next_attempt}
        self.db.execute(update(outbox).where(outbox.c.id == notification).values(values))

    def note_test(self, receiver: str, now: int) -> None:
        """Record that a test message has got through."""
        message = {"population": NO_POPULATION, "receiver": receiver, "title": "test", "payload": "{}"}
        self.db.execute(insert(outbox).values(**message, written=now, attempted=now, attempts=1))

    def last_delivered(self, receiver: str) -> int | None:
        sent = (outbox.c.receiver == receiver, outbox.c.problem.is_(None))
        time: int | None = self.db.scalar(select(func.max(outbox.c.attempted)).where(*sent))
        return time

    def drop_sent(self, receiver: str, before: int) -> None:
        """Drop a receiver's old notifications. The newest stay however old they seem, as the clock may be wrong."""
        own = select(outbox.c.id).where(outbox.c.receiver == receiver).order_by(outbox.c.id.desc())
        beyond = outbox.c.id <= own.offset(ALWAYS_KEPT).limit(1).scalar_subquery()
        self.db.execute(
            delete(outbox).where(outbox.c.receiver == receiver, ~_UNSENT, outbox.c.written < before, beyond)
        )

    def rename_receiver(self, old: str, new: str) -> None:
        """Let a receiver keep its messages, and what it has heard, under a new name."""
        self.forget_receiver(new)
        for table in _OF_A_RECEIVER:
            self.db.execute(update(table).where(table.c.receiver == old).values(receiver=new))

    def forget_receiver(self, receiver: str) -> None:
        for table in _OF_A_RECEIVER:
            self.db.execute(delete(table).where(table.c.receiver == receiver))


class PopulationOutbox(PopulationScope):
    """The notifications about one population."""

    def add(self, receiver: str, messages: Sequence[tuple[str, str]], now: int) -> None:
        """Queue messages, each a title and a payload."""
        shared = {"population": self.population, "receiver": receiver, "written": now, "next_attempt": now}
        if rows := [shared | {"title": title, "payload": payload, "attempts": 0} for title, payload in messages]:
            self.db.execute(insert(outbox), rows)

    def after(self, last_seen: int, limit: int) -> list[Notification]:
        query = _ALL.where(*self._own(outbox), outbox.c.id > last_seen).order_by(outbox.c.id).limit(limit)
        return [Notification(*row) for row in self.db.execute(query)]

    def failing(self, receivers: Collection[str], since: int, limit: int) -> tuple[int, list[Notification]]:
        """Count these receivers' messages that are being tried again. List the newest, with those given up `since`."""
        failed = _ALL.where(*self._own(outbox), outbox.c.receiver.in_(receivers), outbox.c.problem.is_not(None))
        count = self.db.execute(failed.where(_UNSENT).with_only_columns(func.count())).scalar_one()
        newest = failed.where(_UNSENT | (outbox.c.attempted >= since)).order_by(outbox.c.id.desc()).limit(limit)
        return count, [Notification(*row) for row in self.db.execute(newest)]

    def drop_sent(self, before: int) -> None:
        self._delete(outbox, ~_UNSENT, outbox.c.written < before)
