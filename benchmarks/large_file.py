"""Reads, sorts and counts a file of many fixes, as `run` does before it sends any, and prints what that costs.

python -m benchmarks.large_file [ROWS]
"""

import resource
import sys
import tempfile
import time
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl

from ethostream.services.base.tables import times
from ethostream.services.inputs.files.census import take_census
from ethostream.services.inputs.files.options import ReadOptions
from ethostream.services.inputs.files.reader import read_blocks
from ethostream.services.inputs.files.spool import temporary_spool

ANIMALS, ROWS_A_PART = 200, 100_000


def write_fixes(path: Path, rows: int) -> None:
    """In the order of time, as a herd's feed is logged, so that every track is spread over the whole file."""
    random = np.random.default_rng(0)
    with path.open("wb") as file:
        for start in range(0, rows, ROWS_A_PART):
            number = np.arange(start, min(start + ROWS_A_PART, rows))
            place = {name: random.normal(50, 0.01, len(number)).round(6) for name in ("lon", "lat")}
            moment = times((1_600_000_000 + number // ANIMALS * 60) * 1_000_000)
            fixes = pl.DataFrame({"animal": number % ANIMALS, "time": moment, **place, "satellites": number % 9})
            fixes.write_csv(file, include_header=not start, datetime_format="%Y-%m-%dT%H:%M:%SZ")


def read(path: Path) -> None:
    with temporary_spool() as spool:
        started = time.process_time()
        for block in read_blocks([path], time.time_ns() // 1000, ReadOptions()):
            spool.add(block)
        reading = time.process_time() - started
        spool.sort(spool.contents.assigner())
        fixes, whole = take_census(spool).fixes, time.process_time() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10))
    print(f"{fixes:,} fixes in {path.stat().st_size / (1 << 20):,.0f} MB, peak memory {peak:,.0f} MB")
    print(f"CPU: reading {reading:.1f} s, sorting and counting {whole - reading:.1f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "fixes.csv")
        # In a process of its own, which leaves this one's peak memory to the reading.
        with get_context("spawn").Pool(1) as writer:
            writer.apply(write_fixes, (path, int(sys.argv[1]) if sys.argv[1:] else 10_000_000))
        read(path)
