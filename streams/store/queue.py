"""Messages that have been written and not yet handed on: the embedded engine's queue, the Kafka engine's outbox."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate

from sqlalchemy import ColumnElement, Connection, bindparam, delete, exists, func, insert, select

from ethostream.streams.core.messages import Envelope
from ethostream.streams.store.schema import queue

BYTES_A_BATCH = 1_000_000
ENVELOPES_A_BATCH = 64

# Building a statement takes longer than running it, and these run for every batch.
_PUT, _REMOVE = insert(queue), delete(queue).where(queue.c.revision.in_(bindparam("revisions", expanding=True)))
_TO_LANE = (queue.c.stage == bindparam("stage")) & (queue.c.partition == bindparam("partition"))
_ANY = select(exists().where(_TO_LANE))


class _Oldest:
    def __init__(self, condition: ColumnElement[bool]) -> None:
        envelopes = select(*(queue.c[name] for name in Envelope._fields)).where(condition).order_by(queue.c.revision)
        self.sizes = envelopes.with_only_columns(func.length(queue.c.payload)).limit(ENVELOPES_A_BATCH)
        self.envelopes = envelopes.limit(bindparam("count"))

    def batch(self, db: Connection, **values: object) -> list[Envelope]:
        if not (totals := list(accumulate(db.scalars(self.sizes, values)))):
            return []
        count = min(bisect_left(totals, BYTES_A_BATCH) + 1, len(totals))
        return [Envelope(*row) for row in db.execute(self.envelopes, values | {"count": count})]


_ADDRESSED, _SENT = _Oldest(_TO_LANE), _Oldest(queue.c.sender == bindparam("sender"))


def put(db: Connection, envelopes: Iterable[Envelope]) -> None:
    entries = [dict(zip(Envelope._fields[:-1], envelope, strict=False)) for envelope in envelopes]
    if entries:
        db.execute(_PUT, entries)


def addressed_to(db: Connection, stage: str, partition: int) -> list[Envelope]:
    return _ADDRESSED.batch(db, stage=stage, partition=partition)


def has_any(db: Connection, stage: str, partition: int) -> bool:
    return bool(db.scalar(_ANY, {"stage": stage, "partition": partition}))


def sent_by(db: Connection, sender: str) -> list[Envelope]:
    return _SENT.batch(db, sender=sender)


def remove(db: Connection, envelopes: Sequence[Envelope]) -> None:
    if envelopes:
        db.execute(_REMOVE, {"revisions": [envelope.revision for envelope in envelopes]})


def count(db: Connection) -> Counter[str]:
    """By the stage that they are for."""
    return Counter({row[0]: row[1] for row in db.execute(select(queue.c.stage, func.count()).group_by(queue.c.stage))})


def oldest_by_sender(db: Connection) -> dict[str, int]:
    query = select(queue.c.sender, func.min(queue.c.revision)).group_by(queue.c.sender)
    return {row[0]: row[1] for row in db.execute(query)}
