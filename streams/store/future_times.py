"""Mends what a clock that ran ahead has left in the store."""

from sqlalchemy import Connection, select, update

from ethostream.streams.store.schema.alerts import alerts, notified_alerts, outbox
from ethostream.streams.store.schema.arrivals import imports
from ethostream.streams.store.schema.populations import deletions, fits, retention
from ethostream.streams.store.schema.service import events, rejections

STAMPS = (
    alerts.c.acknowledged,
    alerts.c.found,
    deletions.c.time,
    events.c.time,
    fits.c.drift_noticed,
    fits.c.time,
    imports.c.received,
    outbox.c.next_attempt,
    outbox.c.written,
    rejections.c.received,
    retention.c.reached,
)
"""The columns that hold a reading of our own clock."""


def forget_future(db: Connection, population: int, now: int) -> None:
    for stamp in STAMPS:
        table = stamp.table
        db.execute(update(table).where(table.c.population == population, stamp > now).values({stamp: now}))
    own = notified_alerts.c.alert.in_(select(alerts.c.id).where(alerts.c.population == population))
    db.execute(update(notified_alerts).where(own, notified_alerts.c.time > now).values(time=now))
