"""The engine for one process and no broker. Its queue is a table in the store."""

import time
from collections import Counter, deque
from collections.abc import Iterable

from ethostream.streams.core.messages import Envelope
from ethostream.streams.runtime.lane import Lane, shared_transaction
from ethostream.streams.runtime.plan import Topology
from ethostream.streams.store.database import Store
from ethostream.streams.store.write_locks import WriteLock

LONGEST_SHARED_S = 0.25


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
            worked |= self._work(remaining)
        return worked

    def run_jobs(self) -> bool:
        """Run each stale job once, and say whether there was any."""
        ran = [lane.job.run_stale() for lane in self.lanes]
        return any(ran)

    def step(self, lane: Lane) -> bool:
        """Give one lane a batch and a slice of catching up, and say whether it had work."""
        return self._work(deque([lane]))

    def _work(self, remaining: deque[Lane]) -> bool:
        """Take lanes from the front for one transaction, and say whether any had work."""
        with shared_transaction(self.store, WriteLock.BESIDE_LANES) as (db, enter), db.holding_queue() as queue:
            deadline, any_dirty, worked = time.monotonic() + LONGEST_SHARED_S, db.has_dirty(), False
            while remaining and time.monotonic() < deadline:
                lane = remaining.popleft()
                if queue.has_any(lane.stage, lane.partition) or (any_dirty and lane.has_work(db)):
                    enter(lane)
                    lane.handle(db, queue.take(lane.stage, lane.partition))
                    lane.catch_up(db)
                    worked = True
        return worked
