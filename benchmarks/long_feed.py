"""How the stages' cost and memory change with the animals, with the history, and over a restart.

Run with `python -m benchmarks.long_feed`. It drives the embedded engine and a durable store as fast as they go, with
one fix from each of many animals a batch. HTTP and the long jobs are left out, and times are CPU times.
"""

import _sqlite3
import argparse
import ctypes
import os
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from benchmarks import processes
from benchmarks.bars import ABOUT_TEN_TIMES, judge, tell
from benchmarks.fleet import DAWN, Fleet
from benchmarks.yardstick import filterpy_step_s
from ethostream.services.pipeline.alerts.alerts_job import ALERTS
from ethostream.services.pipeline.topology import STAGES, TOPOLOGY, plan_for
from ethostream.services.profiles import load_profile
from ethostream.services.server.service import SLOW_JOBS
from ethostream.services.server.warmup import warm_up
from ethostream.streams.engines.embedded import EmbeddedEngine
from ethostream.streams.runtime import routing
from ethostream.streams.store.database import Store

FIXES_A_BATCH = 1000
MOST_GROWTH, MOST_RESTART_RATIO, MOST_WITH_AGE = 0.05, 2.0, 1.1


class Feed:
    def __init__(self, store: Store, animals: int, minutes: int) -> None:
        self.store, self.fleet, self.minute = store, Fleet(animals, DAWN, minutes), 0
        with store.writing() as db:
            self.population = db.add_population("fleet", load_profile("cattle").model_dump_json()).id
            self.fleet.enrol(db.population(self.population))
            self.plan = plan_for(db.population(self.population).config())
        self.engine = EmbeddedEngine(store, TOPOLOGY)
        self.engine.submit(routing.ticks(self.population, self.plan, DAWN, store.partitions))

    def next_minute(self) -> Counter[str]:
        """Seconds a fix, by stage."""
        fixes, spent = self.fleet.fixes(self.minute), Counter[str]()
        self.minute += 1
        for batch in np.array_split(fixes, max(len(fixes) // FIXES_A_BATCH, 1)):
            started = time.process_time()
            self.engine.submit(self.fleet.envelopes(self.population, batch))
            for lane in self.engine.lanes:
                while self.engine.step(lane):
                    pass
                if lane.stage == ALERTS:
                    lane.job.run_stale()
                spent[lane.stage] += (time.process_time() - started) / len(fixes)
                started = time.process_time()
        return spent

    def until(self, minute: int) -> list[Counter[str]]:
        return [self.next_minute() for _ in range(self.minute, minute)]

    def restart(self) -> float:
        """Seconds an animal, for its next fix once all that was in memory is lost."""
        self.engine = EmbeddedEngine(self.store, TOPOLOGY)
        return self.next_minute().total()


@contextmanager
def feed_of(animals: int, minutes: int) -> Iterator[tuple[Feed, Path]]:
    with (
        tempfile.TemporaryDirectory(prefix="ethostream-bench-") as folder,
        closing(Store(f"sqlite:///{folder}/store.db")) as store,
    ):
        yield Feed(store, animals, minutes), Path(folder, "store.db")


def memory_gb() -> float:
    """Less what SQLite holds: its cache of pages fills as the store grows, up to a fixed size."""
    in_sqlite = ctypes.CDLL(getattr(_sqlite3, "__file__", None)).sqlite3_memory_used
    in_sqlite.restype = ctypes.c_int64
    return processes.memory_gb(os.getpid()) - in_sqlite() / 1e9


def mean_of(minutes: list[Counter[str]]) -> float:
    return float(np.mean([each.total() for each in minutes]))


def main(animals: int, minutes: int) -> None:
    print(
        f"The stages, with {animals:,} animals for {10 * minutes:,} minutes, and {10 * animals:,} for {minutes}",
        flush=True,
    )
    warm_up()
    step_s, settled = filterpy_step_s(), minutes // 3
    with feed_of(animals, 10 * minutes + 1) as (feed, file):
        early = feed.until(minutes)[-settled:]
        early_restart = feed.restart()
        feed.until(5 * minutes)
        halfway_gb, late = memory_gb(), feed.until(10 * minutes)
        final_gb, late_restart = memory_gb(), feed.restart()
        stored = file.stat().st_size / (animals * feed.minute)
    with feed_of(10 * animals, minutes) as (crowd, _):
        crowded = crowd.until(minutes)[-settled:]

    tell(f"{'stage':<12}{'µs a fix':>10}{'filterpy steps':>16}{'bytes of state':>16}")
    sizes = {name: sum(part.itemsize for part in stage.layout) for name, stage in feed.plan.stages.items()}
    costs = {stage: np.mean([each[stage] for each in crowded]) for stage in STAGES if stage not in SLOW_JOBS}
    for stage, cost in (costs | {"all": mean_of(crowded)}).items():
        size = sum(sizes.values()) if stage == "all" else sizes.get(stage, 0)
        tell(f"{stage:<12}{cost * 1e6:>10.1f}{cost / step_s:>16.2f}{size:>16,}")
    dearest = np.percentile([each.total() for each in late], 99) / mean_of(late)
    tell(f"99% of minutes cost at most {dearest:.2f} times the mean; the store holds {stored:.0f} bytes a fix")

    for what, later, bar in (("animals", crowded, ABOUT_TEN_TIMES / 10), ("history", late[-minutes:], MOST_WITH_AGE)):
        ratio = mean_of(later) / mean_of(early)
        figure = f"a fix with ten times the {what}: {mean_of(later) * 1e6:.0f} µs against {mean_of(early) * 1e6:.0f}"
        judge(f"{figure}, or {ratio:.2f} times", f"{bar}", ratio <= bar)
    judge(
        f"memory but for SQLite's cache, halfway and at the end: {halfway_gb:.3f} and {final_gb:.3f} GB",
        f"{MOST_GROWTH:.0%} more",
        final_gb <= (1 + MOST_GROWTH) * halfway_gb,
    )
    judge(
        f"a restart: {early_restart * 1e3:.2f} ms an animal, and {late_restart * 1e3:.2f} with ten times the history",
        f"{MOST_RESTART_RATIO:.0f} times as much",
        late_restart <= MOST_RESTART_RATIO * early_restart,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--animals", type=int, default=200, help="it is also run with ten times as many")
    parser.add_argument("--minutes", type=int, default=120, help="it is also run for ten times as long")
    main(**vars(parser.parse_args()))
