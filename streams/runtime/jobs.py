"""Runs jobs on a snapshot of the store, so that however long one takes it holds up no stage."""

import hashlib
import json
import logging
from collections.abc import Sequence
from time import thread_time, time_ns
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from ethostream.streams.core.job import Job, Snapshot
from ethostream.streams.core.messages import Message, Tick
from ethostream.streams.core.rows import EARLIEST, LATEST, take
from ethostream.streams.core.stage import Plan, Planner
from ethostream.streams.runtime.provisional import with_finality
from ethostream.streams.store import catalogue, clocks, events, job_results, registry
from ethostream.streams.store.database import Store, load_number
from ethostream.streams.store.progress import Progress
from ethostream.streams.store.series import Series
from ethostream.streams.store.write_locks import WriteLock

REST_PER_SECOND_WORKED, LONGEST_REST_S = 4, 15.0

log = logging.getLogger(__name__)


class Task(NamedTuple):
    job: Job
    snapshot: Snapshot
    digest: str
    previous: str | None


def note(db: Connection, population: int, job: str, partition: int, messages: Sequence[Message]) -> None:
    """Take in a job's messages. It has no window until its first tick."""
    for message in messages:
        if isinstance(message, Tick):
            clocks.advance(db, population, job, partition, message.as_of)
    if clocks.as_of(db, population, job, partition) > EARLIEST:
        job_results.mark_stale(db, population, job)


class KeptPlan(NamedTuple):
    generation: catalogue.Generation
    answered: int
    plan: Plan


class JobRunner:
    """One job, for one partition's populations."""

    def __init__(self, store: Store, planner: Planner, name: str, partition: int) -> None:
        self.store, self.planner, self.name, self.partition = store, planner, name, partition
        self.kept: dict[int, KeptPlan] = {}
        self.rest_s = 0.0
        """How long to wait before the next run, so that a long job leaves the processor to the stages."""

    def run_stale(self) -> bool:
        """Run the job for the populations that need it, and say whether there were any."""
        with self.store.reading() as db:
            stale = [
                each for each in job_results.stale(db, self.name) if each % self.store.partitions == self.partition
            ]
        self.rest_s = 0.0
        for population in stale:
            try:
                started = thread_time()
                if self._refresh(population):
                    self.rest_s = min(self.rest_s + REST_PER_SECOND_WORKED * (thread_time() - started), LONGEST_REST_S)
            except (MemoryError, OSError, DBAPIError):
                raise
            except Exception as error:
                _give_up(self.store, population, self.name, error)
        return bool(stale)

    def _refresh(self, population: int) -> bool:
        """Says whether its next run can wait."""
        name, kept = self.name, self.kept.pop(population, None)
        with self.store.reading() as db:
            turn, as_of = job_results.turn(db, population, name), clocks.as_of(db, population, name, self.partition)
            generation = catalogue.generation(db, population, name)
            if kept and (kept.generation, kept.answered) == (generation, turn.answered):
                plan = kept.plan
            else:
                plan = self.planner(catalogue.load_population(db, population, versions_of=()))
            task = _task(db, plan, population, name, as_of)
        write = plan.table_jobs[name].review(self.store, population, plan, as_of) if name in plan.table_jobs else None
        outcome = task.job.run(task.snapshot, task.previous) if task else None
        with self.store.writing(WriteLock.BESIDE_LANES) as db:
            if not job_results.answer(db, population, name, turn):
                return False
            if write:
                write(db)
            if task and outcome:
                note_for_keepers(db, population, plan)
                job_results.save(db, population, name, outcome.finding, task.digest)
                time = int(task.snapshot.rows["end"].max(initial=0)) if as_of == LATEST else as_of
                for kind, details in outcome.events:
                    events.add(db, population, time, kind, details)
        self.kept[population] = KeptPlan(generation, turn.wanted, plan)
        return as_of != LATEST and not (name in plan.table_jobs and plan.table_jobs[name].urgent)


def snapshot_of(db: Connection, population: int, plan: Plan, name: str, as_of: int) -> Snapshot:
    job = plan.jobs[name]
    start = job.window_start(as_of)
    writer = next(each for each, stage in plan.stages.items() if stage.output.name == job.source.name)
    final, table = Series(db, population, job.source).everything(start), Progress(db, population, writer)
    latest = table.latest(job.source)
    # The latest row outlives the end of its track, and a rewind; either may have stored rows in its place.
    heads, animals = table.load(latest["animal"]), latest["animal"]
    taken_until = np.append(final["end"], EARLIEST)[np.searchsorted(final["animal"], animals, "right") - 1]
    overtaken = np.isin(animals, final["animal"]) & (latest["time"] < taken_until)
    unfinished = take(latest, ~heads["finished"] & ~overtaken & (latest["end"] > start))
    return Snapshot(with_finality(job.source, final, unfinished), groups_of(db, population, job.attribute))


def groups_of(db: Connection, population: int, attribute: str | None) -> dict[int, str]:
    if attribute is None:
        return {}
    found = sorted(registry.load_attributes(db, population).items())
    return {animal: attributes[attribute] for animal, attributes in found if attribute in attributes}


def note_for_keepers(db: Connection, population: int, plan: Plan) -> None:
    for name in plan.table_jobs:
        note(db, population, name, population % load_number(db, "partitions"), [])


def _give_up(store: Store, population: int, name: str, error: Exception) -> None:
    """Until the job's input next changes, so that the other populations and stages go on."""
    log.error("the %s job failed", name, exc_info=error)
    rejection = catalogue.Rejection(name, 0, f"the {name} job failed, with {type(error).__name__}")
    with store.writing(WriteLock.BESIDE_LANES) as db:
        job_results.answer(db, population, name, job_results.turn(db, population, name))
        catalogue.add_rejections(db, population, [rejection], time_ns() // 1000)


def _task(db: Connection, plan: Plan, population: int, name: str, as_of: int) -> Task | None:
    """None if the job is off, or if the stored finding was made from the same input."""
    if name not in plan.jobs:
        return None
    snapshot = snapshot_of(db, population, plan, name, as_of)
    digest = _digest(plan.jobs[name], snapshot)
    if digest == job_results.digest(db, population, name):
        return None
    return Task(plan.jobs[name], snapshot, digest, job_results.load(db, population, name))


def _digest(job: Job, snapshot: Snapshot) -> str:
    digest = hashlib.blake2b(json.dumps([job.signature, snapshot.groups]).encode(), digest_size=16)
    digest.update(snapshot.rows.tobytes())
    return digest.hexdigest()
