"""Messages that have been written and not yet handed on: the embedded engine's queue, the Kafka engine's outbox."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import accumulate

from sqlalchemy import ColumnElement, Connection, bindparam, delete, exists, func, insert, select

from ethostream.streams.core.messages import Envelope, Review, Withdrawal, to_intake
from ethostream.streams.store.counters import Counters
from ethostream.streams.store.schema.rows import queue

BYTES_A_BATCH = 1_000_000
ENVELOPES_A_BATCH = 64

# Building a statement takes longer than running it, and these run for every batch.
_PUT, _REMOVE = insert(queue), delete(queue).where(queue.c.revision.in_(bindparam("revisions", expanding=True)))
_TO_LANE = (queue.c.stage == bindparam("stage")) & (queue.c.partition == bindparam("partition"))
_ANY, _LANES = select(exists().where(_TO_LANE)), select(queue.c.stage, queue.c.partition).distinct()


class _Oldest:
    """The query for the oldest envelopes that meet a condition, as many as make a batch."""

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


class Queue:
    """The envelopes that wait in the store, in the order of their revisions."""

    def __init__(self, db: Connection) -> None:
        self.db = db

    def put(self, envelopes: Iterable[Envelope]) -> None:
        if entries := [dict(zip(Envelope._fields[:-1], each, strict=False)) for each in envelopes]:
            self.db.execute(_PUT, entries)

    def send_to_intake(self, messages: Iterable[Review | Withdrawal]) -> None:
        partitions = Counters(self.db).partitions()
        self.put(to_intake(message, partitions) for message in messages)

    def addressed_to(self, stage: str, partition: int) -> list[Envelope]:
        return _ADDRESSED.batch(self.db, stage=stage, partition=partition)

    def has_any(self, stage: str, partition: int) -> bool:
        return bool(self.db.scalar(_ANY, {"stage": stage, "partition": partition}))

    def has_from(self, senders: Collection[str], stage: str) -> bool:
        return bool(self.db.scalar(select(exists().where(queue.c.sender.in_(senders), queue.c.stage == stage))))

    def extent(self, stage: str) -> tuple[int, int]:
        """The revisions of the oldest and the newest envelope for a stage, or zeros."""
        query = select(func.min(queue.c.revision), func.max(queue.c.revision)).where(queue.c.stage == stage)
        oldest, newest = self.db.execute(query).one()
        return oldest or 0, newest or 0

    def sent_by(self, sender: str) -> list[Envelope]:
        return _SENT.batch(self.db, sender=sender)

    def remove(self, envelopes: Sequence[Envelope]) -> None:
        if envelopes:
            self.db.execute(_REMOVE, {"revisions": [envelope.revision for envelope in envelopes]})

    def keep_only(self, stages: Collection[str]) -> None:
        self.db.execute(delete(queue).where(queue.c.stage.not_in(stages)))

    def revisions(self) -> set[int]:
        return set(self.db.scalars(select(queue.c.revision)))

    def count(self) -> Counter[str]:
        """How many envelopes wait for each stage."""
        query = select(queue.c.stage, func.count()).group_by(queue.c.stage)
        return Counter(dict(self.db.execute(query).all()))

    def oldest_by_sender(self) -> dict[str, int]:
        query = select(queue.c.sender, func.min(queue.c.revision)).group_by(queue.c.sender)
        return dict(self.db.execute(query).all())


class HeldQueue(Queue):
    """The queue within a transaction that lanes share. What one of them takes from another is never written."""

    def __init__(self, db: Connection) -> None:
        super().__init__(db)
        self.stored = {(stage, partition) for stage, partition in db.execute(_LANES)}
        self.held: dict[tuple[str, int], list[Envelope]] = defaultdict(list)

    def put(self, envelopes: Iterable[Envelope]) -> None:
        for envelope in envelopes:
            self.held[envelope.stage, envelope.partition].append(envelope)

    def has_any(self, stage: str, partition: int) -> bool:
        return (stage, partition) in self.stored or (stage, partition) in self.held

    def take(self, stage: str, partition: int) -> list[Envelope]:
        """Remove and give a lane's next batch."""
        older = []
        if (stage, partition) in self.stored:
            self.remove(older := self.addressed_to(stage, partition))
            if super().has_any(stage, partition):
                return older
        return older + self.held.pop((stage, partition), [])

    def store(self) -> None:
        """Write what nobody has taken."""
        super().put(envelope for envelopes in self.held.values() for envelope in envelopes)
