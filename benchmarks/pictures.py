"""What the console's requests cost for many animals. Run with `python -m benchmarks.pictures [ANIMALS]`."""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from ethostream.models.parameters import DAY, MINUTE
from ethostream.services.base import clock
from ethostream.services.base.choices import Species
from ethostream.services.profiles import load_profile
from ethostream.services.results.source import StoredResults
from ethostream.services.simulation.species import simulate
from ethostream.services.views.chart_data import present, recent
from ethostream.streams.core.records import FIXES
from ethostream.streams.core.rows import key_of
from tests.support.pipeline import Pipeline

MINUTES, MOVING_SHARE = 45, 1 / 60


def timed(what: str, make: Callable[[], object]) -> None:
    started = time.process_time()
    made = make()
    text = json.dumps(made)
    print(f"{what}: {time.process_time() - started:.2f} s of CPU, {len(text) / 1e6:.2f} MB")


def large_herd(path: Path, animals: int, last_minute: int) -> tuple[Pipeline, np.ndarray]:
    """Copies of a hundred simulated cows, moved apart. The last minute's fixes are given back unsent."""
    cows = simulate(Species.CATTLE, animals=100, days=0.1, start=last_minute - MINUTES * MINUTE)
    names, rng = [f"cow-{number}" for number in range(animals)], np.random.default_rng(0)
    fixes = np.resize(np.array([track.records[FIXES.name][:MINUTES] for track in cows.tracks]), (animals, MINUTES))
    fixes["animal"] = np.array([key_of(name) for name in names])[:, None]
    for degrees in ("lon", "lat"):
        fixes[degrees] += rng.normal(0, 0.05, (animals, 1))
    pipeline = Pipeline(path, load_profile("cattle"), names)
    return pipeline.feed({FIXES.name: fixes[:, :-1].ravel()}, last_minute), fixes[:, -1].copy()


def of_console(folder: Path, animals: int = 10_000) -> None:
    now, week = clock.now(), recent.Window(7 * DAY, None, 0)
    pipeline, newest = large_herd(folder / "store.db", animals, now)
    with pipeline.store.reading() as db:
        turn = present.snapshot(StoredResults(db.population(pipeline.population)), 0, now)["turn"]
    pipeline.feed({FIXES.name: newest[: round(animals * MOVING_SHARE)]}, now)
    requests: dict[str, Callable[[StoredResults], object]] = {
        f"All {animals:,} animals": lambda source: present.snapshot(source, 0, now),
        "A second's changes": lambda source: present.snapshot(source, turn, now),
        "An animal": lambda source: recent.animal(source, "cow-0", week, now),
        "The population": lambda source: recent.population(source, week),
    }
    with pipeline.store.reading() as db:
        for what, answer in requests.items():
            timed(what, lambda answer=answer: answer(StoredResults(db.population(pipeline.population))))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        of_console(Path(temporary), *map(int, sys.argv[1:]))
