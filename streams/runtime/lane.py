"""One partition of one stage, as both engines run it.

A transaction writes results, checkpoints, the input position and the outgoing messages together. It first checks an
epoch that each new owner of the lane raises, so a worker that was presumed dead cannot write.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from ethostream.streams.core.errors import LostOwnershipError
from ethostream.streams.core.messages import Change, Delivery, Envelope, Message, Review, decode, to_intake
from ethostream.streams.core.records import RECORD_STREAMS
from ethostream.streams.core.stage import INTAKE
from ethostream.streams.runtime import routing
from ethostream.streams.runtime.intake import Intake
from ethostream.streams.runtime.jobs import JobRunner, note_input
from ethostream.streams.runtime.plan import Plan, Topology
from ethostream.streams.runtime.replay import Replayer
from ethostream.streams.store.database import Store
from ethostream.streams.store.lanes import Lease
from ethostream.streams.store.population import Generation, PopulationStore
from ethostream.streams.store.transaction import Transaction
from ethostream.streams.store.write_locks import WriteLock

ANIMALS_A_SLICE = 128


@dataclass
class Workload:
    """What a lane runs for one population."""

    generation: Generation
    profile: str
    plan: Plan
    runner: Intake | Replayer | None
    """None for a job, and for a stage that the population does not use."""


class Lane:
    """One partition of one stage, for all populations. Making one takes it over from whoever had it."""

    def __init__(self, store: Store, topology: Topology, stage: str, partition: int) -> None:
        self.store, self.topology, self.stage, self.partition = store, topology, stage, partition
        self.name = lane_name(stage, partition)
        self.workloads: dict[int, Workload] = {}
        self.job = JobRunner(store, topology, stage, partition)
        with store.writing(WriteLock.LANE) as db:
            self.lease = db.lanes.take_over(stage, partition, stage in topology.reference_readers)

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        """Start a transaction that stores the lane's place in its input along with the work."""
        with shared_transaction(self.store, WriteLock.LANE) as (db, enter):
            enter(self)
            yield db

    def handle(self, db: Transaction, envelopes: Iterable[Envelope]) -> None:
        """Act on messages, and queue what follows from them. One that has been seen before is passed over."""
        messages: dict[int, list[Message]] = defaultdict(list)
        for envelope in envelopes:
            # One that has no revision is from outside, or from this very transaction.
            if envelope.sender and envelope.revision:
                if envelope.revision <= self.lease.revisions.get(envelope.sender, 0):
                    continue
                self.lease.revisions[envelope.sender] = envelope.revision
            message = decode(envelope.payload)
            messages[message.population].append(message)
        for key, own in messages.items():
            population = db.population(key)
            workload = self._workload(population)
            if workload.runner:
                self._send(db, workload.plan, workload.runner.apply(population, own))
            elif self.stage in workload.plan.job_names:
                note_input(population, self.stage, self.partition, own)

    def has_work(self, db: Transaction) -> bool:
        """Whether any of the lane's animals is dirty."""
        return bool(self._dirty(db, 1))

    def catch_up(self, db: Transaction) -> bool:
        """Recompute a slice for some dirty animals, and say whether there were any."""
        dirty = self._dirty(db, ANIMALS_A_SLICE)
        for key in sorted({key for key, _ in dirty}):
            population = db.population(key)
            workload = self._workload(population)
            animals = np.sort([animal for owner, animal in dirty if owner == key])
            assert isinstance(workload.runner, Replayer)
            self._send(db, workload.plan, [workload.runner.catch_up(population, animals)])
        return bool(dirty)

    def _dirty(self, db: Transaction, limit: int) -> Sequence[tuple[int, int]]:
        return db.dirty_animals(self.stage, self.partition, self.store.partitions, limit)

    def _send(self, db: Transaction, plan: Plan, messages: Iterable[Change | Delivery | Review]) -> None:
        envelopes: Iterable[Envelope]
        partitions = self.store.partitions
        for message in messages:
            if isinstance(message, Change):
                envelopes = routing.changes(message, plan, self.topology.outlet, self.partition, partitions)
            elif isinstance(message, Review):
                envelopes = [to_intake(message, partitions)]
            else:
                stream = RECORD_STREAMS[message.stream]
                envelopes = routing.deliveries(message.population, stream, message.rows, {}, partitions, admitted=True)
            db.queue.put(envelope._replace(sender=self.name) for envelope in envelopes)

    def _workload(self, population: PopulationStore) -> Workload:
        generation, old = population.generation(self.stage), self.workloads.get(population.id)
        if old and old.generation == generation:
            return old
        config = population.config([self.stage], reference_data=self.stage in self.topology.reference_readers)
        plan = self.topology.plan_for(config)
        runner: Intake | Replayer | None = None
        if self.stage == INTAKE:
            runner = Intake(population, plan.quiet_after, self.partition, self.store.partitions)
        elif self.stage in plan.stages:
            runner = Replayer(
                self.stage, plan.stages[self.stage], plan.quiet_after, self.partition, self.store.partitions
            )
            if old and isinstance(old.runner, Replayer) and old.profile == config.profile:
                runner.cache = old.runner.cache
                if old.generation.changes == generation.changes:
                    runner.progress_cache = old.runner.progress_cache
                    population.lane_progress(self.stage, runner.progress_cache).reload_dirty()
        self.workloads[population.id] = Workload(generation, config.profile, plan, runner)
        return self.workloads[population.id]


@contextmanager
def shared_transaction(store: Store, lock: WriteLock) -> Iterator[tuple[Transaction, Callable[[Lane], None]]]:
    """Start a transaction for any number of lanes. Each must be entered, with the function given, before it works."""
    entered: dict[Lane, Lease] = {}

    def enter(lane: Lane) -> None:
        entered[lane] = replace(lane.lease, revisions=dict(lane.lease.revisions))
        if not db.lanes.is_held(lane.lease):
            raise LostOwnershipError(f"another worker has taken over {lane.name}")

    try:
        with store.writing(lock) as db:
            yield db, enter
            for lane, before in entered.items():
                if lane.lease != before:
                    db.lanes.save(lane.lease)
    except BaseException:
        # What is in memory may be ahead of the store.
        for lane, before in entered.items():
            lane.lease = before
            lane.workloads.clear()
        raise


def lane_name(stage: str, partition: int) -> str:
    return f"{stage}/{partition}"
