"""Which receiver has been notified of which alert, and when it had its last digest."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import func, select

from ethostream.streams.store.alerts import Alert
from ethostream.streams.store.schema.alerts import alerts, digests, notified_alerts
from ethostream.streams.store.scope import PopulationScope
from ethostream.streams.store.upsert import columns_of, upsert


class NotifiedAlert(NamedTuple):
    """An alert that a receiver has been notified of."""

    alert: Alert
    thread: int | None
    """The id of the first alert of its message. None where nothing more is to be said of it."""
    time: int
    """The next reminder counts from this."""
    reminders: int = 0
    quiet_at_m: int | None = None
    """How far over its fence the animal was when its reminders stopped. None while they go on."""
    ended: bool = False


class Notified(PopulationScope):
    """What the receivers have heard of one population."""

    def running(self, receiver: str) -> list[NotifiedAlert]:
        """The alerts whose end a receiver has yet to hear."""
        own = notified_alerts.c
        state = own.thread, own.time, func.coalesce(own.reminders, 0), own.quiet_at_m
        query = select(*(alerts.c[name] for name in Alert._fields), *state).where(
            *self._own(alerts), own.receiver == receiver, own.thread.is_not(None), own.alert == alerts.c.id
        )
        split = len(Alert._fields)
        return [
            NotifiedAlert(Alert(*row[:split]), *row[split:]) for row in self.db.execute(query.order_by(alerts.c.id))
        ]

    def note(self, receiver: str, notified: Sequence[NotifiedAlert]) -> None:
        rows = ((each.alert.id, *each[1:]) for each in notified)
        upsert(self.db, notified_alerts, {"receiver": receiver}, columns_of(NotifiedAlert._fields, rows))

    def last_digest(self, receiver: str) -> str | None:
        """The local date of a receiver's last digest."""
        date: str | None = self.db.scalar(select(digests.c.date).where(*self._own(digests, receiver=receiver)))
        return date

    def note_digest(self, receiver: str, date: str) -> None:
        self._upsert(digests, receiver=receiver, date=date)
