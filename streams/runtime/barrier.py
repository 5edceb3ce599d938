"""Waits until what has been accepted so far is in the results, however much arrives meanwhile."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain

from ethostream.streams.core.rows import EARLIEST
from ethostream.streams.core.stage import INTAKE
from ethostream.streams.runtime.lane import lane_name
from ethostream.streams.store.database import Store
from ethostream.streams.store.transaction import Transaction
from ethostream.streams.store.write_locks import WriteLock

POLL_S = 0.05

Condition = Callable[[Transaction], bool]
Ends = Callable[[], Mapping[tuple[str, int], int]]
"""Gives the offset at which each lane's topic ends. The embedded engine has none."""


def conditions(store: Store, stages: Sequence[str], populations: Sequence[int], ends: Ends) -> Iterator[Condition]:
    """What must come true, one after another. Each looks at the store only once those before it hold."""
    own = {lane_name(INTAKE, partition) for partition in range(store.partitions)}
    # The intake comes twice, as it sends records on to its own other partitions, and reviews to itself.
    for stage in (each for name in stages for each in [name] * (2 if name == INTAKE else 1)):
        yield _queue_passed(store, stage)
        yield _topic_passed({lane: end for lane, end in ends().items() if lane[0] == stage})
        if stage == INTAKE:
            yield lambda db: not db.queue.has_from(own, INTAKE)
        hurry_jobs(store)
        for population in populations:
            yield _caught_up(store, population, stage)


def wait_for_results(
    store: Store,
    stages: Sequence[str],
    jobs: Iterable[str],
    population: int,
    ends: Ends,
    longest_s: float,
    longest_idle_s: float,
) -> bool:
    """Wait for one population, and say whether it is through. Stages that do nothing for a time are taken as away."""
    started = stirred = time.monotonic()
    seen = None
    first_ticks = (_ticked(population, job) for job in jobs)
    for holds in chain(first_ticks, conditions(store, stages, [population], ends)):
        while True:
            with store.reading() as db:
                if holds(db):
                    break
                work = db.counters.sequence(), db.backlog()
            if work != seen:
                seen, stirred = work, time.monotonic()
            if time.monotonic() > min(started + longest_s, stirred + longest_idle_s):
                return False
            time.sleep(POLL_S)
    return True


def hurry_jobs(store: Store) -> None:
    """Cut short the rests of the jobs that have work, for somebody who waits for them."""
    with store.reading() as db:
        if not db.has_unhurried_jobs():
            return
    with store.writing(WriteLock.BESIDE_LANES) as db:
        db.hurry_jobs()


def _ticked(population: int, job: str) -> Condition:
    """Before its first tick a job makes nothing of its input, and does not count as stale."""
    return lambda db: db.population(population).clocks.newest(job) > EARLIEST


def _queue_passed(store: Store, stage: str) -> Condition:
    with store.reading() as db:
        _, newest = db.queue.extent(stage)
    return lambda db: not 0 < db.queue.extent(stage)[0] <= newest


def _topic_passed(ends: Mapping[tuple[str, int], int]) -> Condition:
    return lambda db: all(db.lanes.positions().get(lane, 0) >= end for lane, end in ends.items())


def _caught_up(store: Store, population: int, stage: str) -> Condition:
    with store.handle(population).reading() as stored:
        dirty, wanted = stored.progress(stage).dirty()["animal"], stored.jobs.freshness(stage).wanted

    def holds(db: Transaction) -> bool:
        nonlocal dirty
        stored = db.population(population)
        dirty = stored.progress(stage).dirty(dirty)["animal"]
        return not len(dirty) and stored.jobs.freshness(stage).answered >= wanted

    return holds
