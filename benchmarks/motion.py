"""What each further day of a simulated accelerometer at 10 Hz costs `ethostream run`, beside Polars.

Run with `python -m benchmarks.motion`. Polars only reads the file and parses its times. Both are CPU times of all
threads, the least of three tries, and the difference between a long file and a short one.
"""

import resource
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.bars import judge
from ethostream.models.parameters import SECOND
from ethostream.services.base.tables import times
from ethostream.services.simulation.accelerometer import bursts
from ethostream.streams.core.samples import AXES, MILLI_G, unpack
from tests.support.command import ETHOSTREAM

START, CLIP_S, MOST_TIMES = 1_715_558_400 * SECOND, 60, 10
TIME_FORMAT = "%Y-%m-%dT%H:%M:%S%.3fZ"


def write_samples(path: Path, days: float) -> Path:
    rng = np.random.default_rng(0)
    starts = START + SECOND * np.arange(0, round(days * 86_400), CLIP_S)
    samples = unpack(bursts("cow", starts, rng.integers(3, size=len(starts)), rng, CLIP_S))
    axes = dict(zip(AXES, samples["milli_g"].T * MILLI_G, strict=True))
    table = pl.DataFrame({"animal": "cow", "time": times(samples["time"].copy()), **axes})
    table.write_csv(path, datetime_format=TIME_FORMAT, float_precision=3)
    return path


def run(path: Path) -> None:
    with tempfile.TemporaryDirectory() as out:
        command = [ETHOSTREAM, "run", path, "--profile", "cattle", "--out", out]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def read(path: Path) -> None:
    pl.read_csv(path).with_columns(pl.col("time").str.to_datetime(TIME_FORMAT, cache=False))


def cpu_s(work: Callable[[Path], None], path: Path) -> float:
    def used() -> float:
        return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))

    before = used()
    work(path)
    return used() - before


def main(short_days: float = 1, long_days: float = 5, tries: int = 3) -> None:
    with tempfile.TemporaryDirectory() as folder:
        files = [write_samples(Path(folder, f"{days}.csv"), days) for days in (short_days, long_days)]
        costs = [[[cpu_s(work, file) for file in files] for work in (run, read)] for _ in range(tries)]
    ours, theirs = np.diff(np.min(costs, axis=0)).ravel() / (long_days - short_days)
    figure = f"a further day at 10 Hz takes {ours:.2f} s, and Polars {theirs:.2f} s: {ours / theirs:.1f} times as long"
    judge(figure, f"at most {MOST_TIMES} times", ours <= MOST_TIMES * theirs)


if __name__ == "__main__":
    main()
