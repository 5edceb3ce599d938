"""What `ethostream serve` costs when it has little to do: for one small farm, and for many populations with no traffic.

Run with `python -m benchmarks.small_farm`. Simulated collars send on time, with jobs and learning on.
"""

import argparse
import time
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from benchmarks import processes
from benchmarks.bars import judge, tell
from benchmarks.deployment import Deployment, deployed
from ethostream.models.parameters import DAY, MINUTE, SECOND
from ethostream.services.base import clock
from ethostream.services.base.choices import Species
from ethostream.services.simulation.species import simulate
from ethostream.streams.core.records import FIXES
from ethostream.streams.core.rows import Rows, in_order, take
from ethostream.streams.runtime import routing
from tests.support.service import as_items

EVERY = 15 * MINUTE
MOST_CORES, MOST_WRITTEN_GB, MOST_MEMORY_GB = 0.02, 0.5, 0.4
FIRST_FITS_S = 150


class Upkeep(NamedTuple):
    """What a service uses while it runs."""

    cores: float
    written_gb_a_day: float
    memory_gb: float

    def __str__(self) -> str:
        return f"{self.cores:.2%} of a core, {self.written_gb_a_day:.2f} GB written a day, {self.memory_gb:.3f} GB"


def herd(collars: int, days: float, until: int) -> tuple[Rows, dict[int, str]]:
    """Fixes that are spread evenly over each quarter of an hour."""
    simulation = simulate(Species.CATTLE, animals=collars, days=days, start=until - int(days * DAY) // DAY * DAY)
    fixes = simulation.records[FIXES.name]
    turns = np.unique(fixes["animal"], return_inverse=True)[1] * EVERY // collars
    _, firsts = np.unique(
        np.column_stack([fixes["animal"], (fixes["time"] - turns) // EVERY]), axis=0, return_index=True
    )
    return in_order(take(fixes, firsts)), simulation.names


def load_history(deployment: Deployment, name: str, fixes: Rows, names: dict[int, str]) -> None:
    with deployment.service.store.writing() as db:
        db.queue.put(routing.deliveries(db.population_ids()[name], FIXES, fixes, names, partitions=1))


def upkeep(deployment: Deployment, seconds: float, posts: Iterable[tuple[int, str, dict]] = ()) -> Upkeep:
    """Measure once the first jobs and fits are over. Each post is sent at its time, if that is still to come."""
    service, pid = deployment.service, deployment.service.server.process.pid
    deployment.wait_for_calm(min(FIRST_FITS_S, seconds / 2))
    start, cpu_s, written_gb = clock.now(), processes.cpu_s(pid), processes.written_gb(pid)
    end = start + int(seconds * SECOND)
    for due, path, item in (post for post in posts if start <= post[0] < end):
        time.sleep(max(due - clock.now(), 0) / SECOND)
        service.client.post(path, json=item).raise_for_status()
    time.sleep(max(end - clock.now(), 0) / SECOND)
    written_gb = (processes.written_gb(pid) - written_gb) * DAY / (end - start)
    return Upkeep((processes.cpu_s(pid) - cpu_s) / seconds, written_gb, processes.memory_gb(pid))


def one_farm(collars: int, days: int, seconds: float) -> Upkeep:
    fixes, names = herd(collars, days + 0.1, clock.now() // MINUTE * MINUTE)
    with deployed(kafka=False) as deployment:
        farm, now = deployment.service.population("farm"), clock.now()
        load_history(deployment, farm.name, take(fixes, fixes["time"] <= now), names)
        items = sorted(as_items(FIXES.name, take(fixes, fixes["time"] > now), names), key=lambda item: item["time"])
        return upkeep(
            deployment, seconds, [(clock.parse_time(item["time"]), f"{farm.root}/fixes", item) for item in items]
        )


def idle(populations: int, seconds: float) -> Upkeep:
    fixes, names = herd(5, 1, clock.now() - 2 * DAY)
    with deployed(kafka=False) as deployment:
        for number in range(populations):
            load_history(deployment, deployment.service.population(f"farm-{number}").name, fixes, names)
        return upkeep(deployment, seconds)


def main(collars: int, days: int, populations: int, seconds: float) -> None:
    print(f"Populations with no traffic, and {collars} collars at 15 minutes with {days} days of history", flush=True)
    # This also compiles what has not been, which takes memory that is not given back.
    idle(1, 0.1)
    if populations:
        one, many = idle(1, seconds / 8), idle(populations, seconds / 8)
        tell(f"one population with no traffic: {one}")
        judge(f"{populations} of them: {many}", "twice what one costs", many.cores <= 2 * one.cores)
    found = one_farm(collars, days, seconds)
    judge(f"the farm: {found.cores:.2%} of a core", f"{MOST_CORES:.0%}", found.cores <= MOST_CORES)
    judge(
        f"{found.written_gb_a_day:.2f} GB written a day",
        f"{MOST_WRITTEN_GB}",
        found.written_gb_a_day <= MOST_WRITTEN_GB,
    )
    judge(f"{found.memory_gb:.3f} GB of memory", f"{MOST_MEMORY_GB}", found.memory_gb <= MOST_MEMORY_GB)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--collars", type=int, default=50)
    parser.add_argument("--days", type=int, default=14, help="of history")
    parser.add_argument("--populations", type=int, default=200, help="with no traffic; 0 leaves that out")
    parser.add_argument("--seconds", type=float, default=900, help="as long as the jobs' longest rest")
    main(**vars(parser.parse_args()))
