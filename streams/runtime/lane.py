"""One partition of one stage, as both engines run it.

A transaction writes results, checkpoints, the input position and the outgoing messages together. It first checks an
epoch that each new owner of the lane raises, so a worker that was presumed dead cannot write.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
from sqlalchemy import Connection, select, update

from ethostream.streams.core.messages import Change, Delivery, Envelope, Message, Review, decode
from ethostream.streams.core.records import RECORD_STREAMS
from ethostream.streams.core.stage import INTAKE, Plan, Planner, Population, ReferenceData
from ethostream.streams.runtime import jobs, routing
from ethostream.streams.runtime.intake import Intake
from ethostream.streams.runtime.replay import Replayer
from ethostream.streams.store import catalogue, job_results, progress, queue, registry, zones
from ethostream.streams.store.database import Store, upsert
from ethostream.streams.store.schema import lanes
from ethostream.streams.store.write_locks import WriteLock

ANIMALS_A_SLICE = 128


class LostOwnershipError(Exception):
    pass


@dataclass
class Assignment:
    """What the lane does for one population."""

    generation: catalogue.Generation
    plan: Plan
    runner: Intake | Replayer | None


class Lane:
    def __init__(self, store: Store, planner: Planner, stage: str, partition: int) -> None:
        """Take the lane over from whoever had it."""
        self.store, self.planner, self.stage, self.partition = store, planner, stage, partition
        self.name = name_of(stage, partition)
        self.assignments: dict[int, Assignment] = {}
        self.job = jobs.JobRunner(store, planner, stage, partition)
        self.own = (lanes.c.stage == stage, lanes.c.partition == partition)
        self.epoch_query = select(lanes.c.epoch).where(*self.own).with_for_update()
        self.progress_update = update(lanes).where(*self.own)
        with store.writing(WriteLock.LANE) as db:
            upsert(db, lanes, [(stage, partition, 0, 0, "{}")], replace=False)
            found = db.execute(update(lanes).where(*self.own).values(epoch=lanes.c.epoch + 1).returning(lanes)).one()
        self.epoch: int = found.epoch
        self.position: int = found.position
        self.revisions: dict[str, int] = json.loads(found.revisions)

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        before = self.position, dict(self.revisions)
        try:
            with self.store.writing(WriteLock.LANE) as db:
                if db.scalar(self.epoch_query) != self.epoch:
                    raise LostOwnershipError(f"another worker has taken over {self.name}")
                yield db
                if before != (self.position, self.revisions):
                    progress = {"position": self.position, "revisions": json.dumps(self.revisions)}
                    db.execute(self.progress_update, progress)
        except BaseException:
            # What is in memory may be ahead of the store.
            self.position, self.revisions = before
            self.assignments.clear()
            raise

    def handle(self, db: Connection, envelopes: Iterable[Envelope]) -> None:
        messages: dict[int, list[Message]] = defaultdict(list)
        for envelope in envelopes:
            if envelope.sender:
                if envelope.revision <= self.revisions.get(envelope.sender, 0):
                    continue
                self.revisions[envelope.sender] = envelope.revision
            message = decode(envelope.payload)
            messages[message.population].append(message)
        for population, own in messages.items():
            assignment = self._assignment(db, population)
            if assignment.runner:
                self._send(db, assignment.plan, assignment.runner.apply(db, own))
            elif self.stage in assignment.plan.job_names:
                jobs.note(db, population, self.stage, self.partition, own)

    def has_work(self, db: Connection) -> bool:
        return bool(self._dirty(db, 1))

    def catch_up(self, db: Connection) -> bool:
        """Recompute a slice for some dirty animals, and say whether there were any."""
        dirty = self._dirty(db, ANIMALS_A_SLICE)
        for population in sorted({population for population, _ in dirty}):
            assignment = self._assignment(db, population)
            animals = np.sort([animal for owner, animal in dirty if owner == population])
            assert isinstance(assignment.runner, Replayer)
            self._send(db, assignment.plan, [assignment.runner.catch_up(db, animals)])
        return bool(dirty)

    def _dirty(self, db: Connection, limit: int) -> Sequence[tuple[int, int]]:
        return progress.dirty_animals(db, self.stage, self.partition, self.store.partitions, limit)

    def _send(self, db: Connection, plan: Plan, messages: Iterable[Change | Delivery | Review]) -> None:
        envelopes: Iterable[Envelope]
        for message in messages:
            if isinstance(message, Change):
                envelopes = routing.changes(message, plan, self.partition, self.store.partitions)
            elif isinstance(message, Review):
                envelopes = [routing.to_intake(message, self.store.partitions)]
            else:
                stream = RECORD_STREAMS[message.stream]
                envelopes = routing.deliveries(
                    message.population, stream, message.rows, {}, self.store.partitions, admitted=True
                )
            queue.put(db, (envelope._replace(sender=self.name) for envelope in envelopes))

    def _assignment(self, db: Connection, population: int) -> Assignment:
        generation, old = catalogue.generation(db, population, self.stage), self.assignments.get(population)
        if old and old.generation == generation:
            return old
        plan = self.planner(catalogue.load_population(db, population, versions_of=[self.stage]))
        if self.stage in plan.surrounded:
            plan = self.planner(surrounded(db, population))
        runner: Intake | Replayer | None = None
        if self.stage == INTAKE:
            runner = Intake(
                population,
                plan.quiet_after,
                registry.load_assigner(db, population),
                self.partition,
                self.store.partitions,
            )
        elif self.stage in plan.stages:
            runner = Replayer(population, self.stage, plan.stages[self.stage])
            if old and isinstance(old.runner, Replayer) and old.runner.stage.signature == runner.stage.signature:
                runner.cache = old.runner.cache
        self.assignments[population] = Assignment(generation, plan, runner)
        return self.assignments[population]


def surrounded(db: Connection, population: int) -> Population:
    around = ReferenceData(
        zones.load(db, population), zones.load_moves(db, population), registry.load_memberships(db, population)
    )
    return replace(catalogue.load_population(db, population), reference_data=around)


def name_of(stage: str, partition: int) -> str:
    return f"{stage}/{partition}"


def stored_backlog(db: Connection) -> int:
    """Messages in the store's queue, dirty animals, and jobs that wait to run."""
    return queue.count(db).total() + progress.count_dirty(db).total() + job_results.count_stale(db)


def positions(db: Connection) -> dict[tuple[str, int], int]:
    return {(row.stage, row.partition): row.position for row in db.execute(select(lanes))}
