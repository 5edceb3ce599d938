"""What reading costs as a store ages: yesterday's budgets, the report and the export, each in a process of its own.

Run with `python -m benchmarks.long_history`. The collars are simulated, and send a fix every 15 minutes.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from multiprocessing import get_context
from os import getpid
from pathlib import Path

import numpy as np

from benchmarks import processes
from benchmarks.bars import judge, tell
from ethostream.models.parameters import DAY
from ethostream.services.base.choices import Species
from ethostream.services.profiles import load_profile
from ethostream.services.results import budgets
from ethostream.services.results.source import StoredResults
from ethostream.services.simulation.species import simulate
from ethostream.services.simulation.tracks import START
from ethostream.services.views.export import load_results, write_results
from ethostream.streams.core.records import FIXES
from ethostream.streams.core.rows import join
from ethostream.streams.store.database import Store
from ethostream.streams.store.population import PopulationStore
from tests.support.pipeline import Pipeline

MINUTES_A_FIX, LONGEST_SIMULATION_DAYS = 15, 37
MOST_GROWTH, MOST_GB = 1.5, 0.5


def fill(path: Path, animals: int, days: int) -> int:
    """Store one simulated stretch after another, and give the count of fixes."""
    length = min(days, LONGEST_SIMULATION_DAYS)
    herd = simulate(Species.CATTLE, animals=animals, days=length)
    stretch = join([track.records[FIXES.name][::MINUTES_A_FIX] for track in herd.tracks])
    pipeline, count = Pipeline(path, load_profile("cattle"), herd.names.values()), 0
    for first in range(0, days, length):
        fixes = stretch.copy()
        fixes["time"] += first * DAY
        pipeline.submit(FIXES.name, fixes := fixes[fixes["time"] < START + days * DAY])
        pipeline.engine.drain()
        count += len(fixes)
    pipeline.feed({}, START + days * DAY).store.close()
    return count


def yesterdays_budgets(population: PopulationStore, days: int, folder: Path) -> None:
    assert len(budgets.table(StoredResults(population), START + (days - 2) * DAY, START + (days - 1) * DAY))


def the_report(population: PopulationStore, days: int, folder: Path) -> None:
    load_results(population, only_report=True)


def the_export(population: PopulationStore, days: int, folder: Path) -> None:
    write_results(load_results(population), folder / "results")


def _measure(read: Callable[..., None], path: Path, days: int, times: int) -> tuple[float, float]:
    with closing(Store(f"sqlite:///{path}")) as store, store.handles()[0].reading() as population:
        clock = [time.process_time()]
        for _ in range(times):
            read(population, days, path.parent)
            clock.append(time.process_time())
    return float(np.diff(clock).min()), processes.memory_gb(getpid(), "VmHWM")


def cost(read: Callable[..., None], path: Path, days: int, times: int = 1) -> tuple[float, float]:
    """The least CPU seconds of some tries, and the peak of the whole process in GB."""
    with ProcessPoolExecutor(1, get_context("spawn")) as apart:
        return apart.submit(_measure, read, path, days, times).result()


def main(animals: int, days: int) -> None:
    print(f"{animals} animals with {days} days of history", flush=True)
    with tempfile.TemporaryDirectory(prefix="ethostream-bench-") as folder:
        young, old, few = Path(folder, "young.db"), Path(folder, "old.db"), max(days // 10, 3)
        _, fixes = fill(young, animals, few), fill(old, animals, days)
        (early_s, _), (late_s, _) = cost(yesterdays_budgets, young, few, 7), cost(yesterdays_budgets, old, days, 7)
        figure = f"yesterday's budgets: {early_s:.3f} s after {few} days, and {late_s:.3f} s after {days}"
        judge(f"{figure}, or {late_s / early_s:.2f} times", f"{MOST_GROWTH}", late_s <= MOST_GROWTH * early_s)
        seconds, peak_gb = cost(the_report, old, days)
        judge(
            f"the report of {fixes:,} fixes: {seconds:.1f} s and {peak_gb:.2f} GB", f"{MOST_GB} GB", peak_gb <= MOST_GB
        )
        (_, early_gb), (seconds, peak_gb) = cost(the_export, young, few), cost(the_export, old, days)
        tell(f"the export: {seconds:.1f} s and {peak_gb:.2f} GB, where that of {few} days takes {early_gb:.2f} GB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--animals", type=int, default=100)
    parser.add_argument("--days", type=int, default=365, help="it is also run with a tenth of them")
    main(**vars(parser.parse_args()))
