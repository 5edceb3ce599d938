"""Runs jobs on a snapshot of the store, so that however long one takes it holds up no stage."""

import hashlib
import json
import logging
import random
from collections.abc import Sequence
from time import monotonic, thread_time, time_ns
from typing import NamedTuple

import numpy as np

from ethostream.streams.core.errors import may_pass
from ethostream.streams.core.job import Job, Snapshot
from ethostream.streams.core.messages import Message, Tick
from ethostream.streams.core.rejection import Rejection
from ethostream.streams.core.rows import EARLIEST, LATEST, take, with_finality
from ethostream.streams.runtime.plan import Plan, Topology
from ethostream.streams.store.database import PopulationHandle, Store
from ethostream.streams.store.population import Generation, PopulationStore
from ethostream.streams.store.write_locks import WriteLock

POLL_S = 0.25
LONGEST_RUN_S = 1800
HURRIED_REST, USUAL_REST = (4, 15.0), (400, 900.0)
"""The seconds of rest for each second worked, and the longest rest: while somebody waits for the job, and else."""

log = logging.getLogger(__name__)


class JobInput(NamedTuple):
    """All that one run of a job reads."""

    snapshot: Snapshot
    digest: str
    previous: str | None


class CachedPlan(NamedTuple):
    """A plan whose jobs remember their last run, and the state of the store that they remember."""

    generation: Generation
    answered: int
    plan: Plan


class Run(NamedTuple):
    """The population that a job is working on, and since when by the monotonic clock."""

    handle: PopulationHandle
    started: float


class JobRunner:
    """One job, for one partition's populations."""

    def __init__(self, store: Store, topology: Topology, name: str, partition: int) -> None:
        self.store, self.topology, self.name, self.partition = store, topology, name, partition
        self.plans: dict[int, CachedPlan] = {}
        self.running: Run | None = None
        self.last_runs: dict[int, tuple[float, float]] = {}
        """For each population, when the job's last run ended by the monotonic clock, and the seconds that it took."""

    def run_stale(self, paced: bool = False) -> bool:
        """Run the job for the populations that need it, and say whether there were any.

        If it is `paced`, each population's runs take only a small share of the time.
        """
        with self.store.reading() as db:
            found = db.stale_populations(self.name)
        own = [each for each in found if each % self.store.partitions == self.partition]
        stale = [each for each in own if not paced or self._has_rested(each, hurried=found[each])]
        # Else a population whose job hangs would be first again after each restart.
        random.shuffle(stale)
        for handle in map(self.store.handle, stale):
            try:
                started, self.running = thread_time(), Run(handle, monotonic())
                self.last_runs.pop(handle.id, None)
                if self._refresh(handle):
                    self.last_runs[handle.id] = monotonic(), thread_time() - started
            except Exception as error:
                if may_pass(error):
                    raise
                log.error("the %s job failed", self.name, exc_info=error)
                self.give_up(f"failed, with {type(error).__name__}")
            finally:
                self.running = None
        return bool(stale)

    def _has_rested(self, population: int, hurried: bool) -> bool:
        (ended, took_s), (ratio, longest_s) = (
            self.last_runs.get(population, (0, 0)),
            HURRIED_REST if hurried else USUAL_REST,
        )
        return monotonic() - ended >= min(ratio * took_s, longest_s)

    def _refresh(self, handle: PopulationHandle) -> bool:
        """Run the job for one population, and say whether its next run can wait."""
        name, cached = self.name, self.plans.pop(handle.id, None)
        with handle.reading() as population:
            seen, as_of = population.jobs.freshness(name), population.clocks.as_of(name, self.partition)
            generation = population.generation(name)
            if cached and (cached.generation, cached.answered) == (generation, seen.answered):
                plan = cached.plan
            else:
                plan = self.topology.plan_for(population.config(versions_of=()))
            given = _new_input(population, plan, name, as_of) if name in plan.jobs else None
        table_job = plan.table_jobs.get(name)
        write = table_job.review(handle, as_of) if table_job else None
        due = table_job.next_due() if table_job else LATEST
        result = plan.jobs[name].run(given.snapshot, given.previous) if given else None
        with handle.writing(WriteLock.BESIDE_LANES) as population:
            # What was found under a profile or zones that have since changed is left, and the job stays stale.
            if population.generation(name) != generation or not population.jobs.claim(name, seen, due):
                return False
            if write:
                write(population)
            if given and result:
                population.jobs.save(name, result.document, given.digest)
                for reader in plan.table_jobs:
                    note_input(population, reader, self.partition)
                time = int(given.snapshot.rows["end"].max(initial=0 if as_of == LATEST else as_of))
                for kind, details in result.events:
                    population.events.add(time, kind, details)
        self.plans[handle.id] = CachedPlan(generation, seen.wanted, plan)
        return as_of != LATEST and not (table_job and table_job.urgent)

    def give_up(self, fault: str) -> None:
        """Leave the run in hand until its input next changes, so that the other populations and stages go on."""
        if run := self.running:
            with run.handle.writing(WriteLock.BESIDE_LANES) as population:
                population.jobs.claim(self.name, population.jobs.freshness(self.name))
                rejection = Rejection(self.name, 0, f"the {self.name} job {fault}")
                population.rejections.add([rejection], time_ns() // 1000)

    def give_up_if_hung(self) -> bool:
        """Give up a run that has lasted too long, and say whether there was one. The caller must end its thread."""
        hung = (run := self.running) is not None and monotonic() - run.started > LONGEST_RUN_S
        if hung:
            self.give_up("has hung")
        return hung


def run_jobs(runners: Sequence[JobRunner], wait_s: float = POLL_S) -> float:
    """Go once round the loop of one job's partitions, and give the seconds to wait before the next round."""
    for runner in runners:
        runner.run_stale(paced=True)
    return wait_s


def note_input(population: PopulationStore, job: str, partition: int, messages: Sequence[Message] = ()) -> None:
    """Mark a job stale, and take the time from its messages. It has no window until its first tick."""
    for message in messages:
        if isinstance(message, Tick):
            population.clocks.set(job, partition, message.as_of)
    if population.clocks.as_of(job, partition) > EARLIEST:
        population.jobs.mark_stale(job)


def window_snapshot(population: PopulationStore, job: Job, writer: str, as_of: int) -> Snapshot:
    """Read a job's window. `writer` is the stage whose output it reads."""
    latest = population.latest(writer, job.source)
    # The window counts back from the newest span and not from the present, or an imported study would lie outside it.
    last_written = int(population.progress(writer).everyone()["written"].max(initial=EARLIEST))
    newest = max(int(rows["end"].max(initial=0)) for rows in (population.rows(job.source, last_written), latest))
    start = job.window_start(LATEST if as_of == LATEST else min(newest, as_of))
    final = population.rows(job.source, start)
    # The latest row outlives the end of its track, and a rewind; either may have stored rows in its place.
    progress, animals = population.progress(writer).load(latest["animal"]), latest["animal"]
    taken_until = np.append(final["end"], EARLIEST)[np.searchsorted(final["animal"], animals, "right") - 1]
    overtaken = np.isin(animals, final["animal"]) & (latest["time"] < taken_until)
    unfinished = take(latest, ~progress["finished"] & ~overtaken & (latest["end"] > start))
    return Snapshot(with_finality(job.source, final, unfinished), population.animals.with_attribute(job.attribute))


def _new_input(population: PopulationStore, plan: Plan, name: str, as_of: int) -> JobInput | None:
    """A job's input, or None if the stored document was made from the same."""
    job = plan.jobs[name]
    snapshot = window_snapshot(population, job, str(plan.writer(job.source.name)), as_of)
    digest = hashlib.blake2b(json.dumps([job.version, population.profile, snapshot.groups]).encode(), digest_size=16)
    digest.update(snapshot.rows.tobytes())
    if digest.hexdigest() == population.jobs.input_digest(name):
        return None
    return JobInput(snapshot, digest.hexdigest(), population.jobs.document(name))
