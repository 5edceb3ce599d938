"""The engine for one process and no broker. Its queue is a table in the store."""

from collections import Counter
from collections.abc import Iterable, Sequence

from ethostream.streams.core.messages import Envelope
from ethostream.streams.core.stage import Planner
from ethostream.streams.runtime.lane import Lane, stored_backlog
from ethostream.streams.store import queue
from ethostream.streams.store.database import Store
from ethostream.streams.store.write_locks import WriteLock


class EmbeddedEngine:
    def __init__(self, store: Store, planner: Planner, stages: Sequence[str]) -> None:
        """`stages` are in the order of the chain."""
        self.store, self.planner = store, planner
        self.lanes = [Lane(store, planner, stage, part) for stage in stages for part in range(store.partitions)]

    def submit(self, envelopes: Iterable[Envelope]) -> None:
        with self.store.writing(WriteLock.BESIDE_LANES) as db:
            queue.put(db, envelopes)

    def backlog(self) -> int:
        with self.store.reading() as db:
            return stored_backlog(db)

    def waiting(self) -> Counter[str]:
        with self.store.reading() as db:
            return queue.count(db)

    def settle(self, at_most: int = 0) -> None:
        while self.backlog() > at_most:
            if not self.turn() and not self.run_jobs():
                raise RuntimeError("work is waiting for a stage that this engine does not run")

    def turn(self) -> bool:
        """Give each lane one batch and one slice of catching up, and say whether any had work."""
        worked = [self.step(lane) for lane in self.lanes]
        return any(worked)

    def run_jobs(self) -> bool:
        ran = [lane.job.run_stale() for lane in self.lanes]
        return any(ran)

    def step(self, lane: Lane) -> bool:
        with self.store.reading() as db:
            if not queue.has_any(db, lane.stage, lane.partition) and not lane.has_work(db):
                return False
        with lane.transaction() as db:
            envelopes = queue.addressed_to(db, lane.stage, lane.partition)
            lane.handle(db, envelopes)
            queue.remove(db, envelopes)
            return lane.catch_up(db) or bool(envelopes)
