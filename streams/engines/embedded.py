"""The engine for one process and no broker. Its queue is a table in the store."""

import time
from collections import Counter, deque
from collections.abc import Iterable

from ethostream.streams.core.messages import Envelope
from ethostream.streams.runtime.lane import Lane, shared_transaction
from ethostream.streams.runtime.plan import Topology
from ethostream.streams.store.database import Store
from ethostream.streams.store.transaction import Transaction
from ethostream.streams.store.write_locks import WriteLock

LONGEST_SHARED_S = 0.1


class EmbeddedEngine:
    """Every lane of a topology, run one after another by whoever calls `poll`."""

    def __init__(self, store: Store, topology: Topology) -> None:
        self.store = store
        self.lanes = [Lane(store, topology, name, part) for name in topology.names for part in range(store.partitions)]

    def submit(self, envelopes: Iterable[Envelope]) -> None:
        with self.store.writing(WriteLock.BESIDE_LANES) as db:
            db.queue.put(envelopes)

    def backlog(self) -> int:
        with self.store.reading() as db:
            return db.backlog()

    def waiting(self) -> Counter[str]:
        with self.store.reading() as db:
            return db.queue.count()

    def ends(self) -> dict[tuple[str, int], int]:
        return {}

    def drain(self, at_most: int = 0) -> None:
        while self.backlog() > at_most:
            if not self.poll() and not self.run_jobs():
                raise RuntimeError("work is waiting for a stage that this engine does not run")

    def poll(self) -> bool:
        """Give each lane one batch and one slice of catching up, and say whether any had work.

        Lanes share a transaction for as long as they are quick, so that a live fix passes the chain in one commit.
        """
        with self.store.reading() as db:
            if not db.has_work():
                return False
        remaining, worked = deque(self.lanes), False
        while remaining:
            with shared_transaction(self.store, WriteLock.BESIDE_LANES) as (db, enter):
                deadline = time.monotonic() + LONGEST_SHARED_S
                while remaining and time.monotonic() < deadline:
                    if self._has_work(lane := remaining.popleft(), db):
                        enter(lane)
                        worked |= self._work(lane, db)
        return worked

    def run_jobs(self) -> bool:
        """Run each stale job once, and say whether there was any."""
        ran = [lane.job.run_stale() for lane in self.lanes]
        return any(ran)

    def step(self, lane: Lane) -> bool:
        """Give one lane a batch and a slice of catching up, and say whether it had work."""
        with self.store.reading() as db:
            if not self._has_work(lane, db):
                return False
        with lane.transaction() as db:
            return self._work(lane, db)

    def _has_work(self, lane: Lane, db: Transaction) -> bool:
        return db.queue.has_any(lane.stage, lane.partition) or lane.has_work(db)

    def _work(self, lane: Lane, db: Transaction) -> bool:
        envelopes = db.queue.addressed_to(lane.stage, lane.partition)
        lane.handle(db, envelopes)
        db.queue.remove(envelopes)
        return lane.catch_up(db) or bool(envelopes)
