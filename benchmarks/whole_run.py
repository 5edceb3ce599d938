"""What `ethostream run` costs on simulated cattle with labels, from reading the files to writing the results.

Run with `python -m benchmarks.whole_run`. The cost of a further fix is the difference between a large and a small run,
divided by the difference in fixes. Times are CPU times of all threads, but for the small run.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.bars import ABOUT_TEN_TIMES, judge, tell
from benchmarks.yardstick import filterpy_step_s
from tests.support.command import ETHOSTREAM

FIXES_A_DAY = 1411
FEW_ANIMALS = 10
MOST_STEPS, LEAST_SPEED_UP, LONGEST_SMALL_RUN_S = 1.5, 20, 5


class Cost(NamedTuple):
    fixes: int
    cpu_s: float
    wall_s: float

    def each_beyond(self, smaller: "Cost") -> float:
        return (self.cpu_s - smaller.cpu_s) / (self.fixes - smaller.fixes)


def simulated(folder: Path, animals: int, fixes: int) -> Path:
    herd, days = folder / f"{animals}-{fixes}", fixes / animals / FIXES_A_DAY
    command = [ETHOSTREAM, "simulate", "cattle", "--animals", str(animals), "--days", str(days), "--out", herd]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return herd


def cost_of(herd: Path, *command: str | Path) -> Cost:
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    after, wall_s = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic() - started
    fixes = (herd / "fixes.csv").read_bytes().count(b"\n") - 1
    return Cost(fixes, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, wall_s)


def ours(herd: Path, files: tuple[str, ...] = ("fixes.csv", "labels.csv")) -> Cost:
    return cost_of(
        herd, ETHOSTREAM, "run", *(herd / file for file in files), "--profile", "cattle", "--out", herd / "out"
    )


def plain(herd: Path) -> Cost:
    files = herd / "fixes.csv", herd / "labels.csv", herd / "plain"
    return cost_of(herd, sys.executable, "-m", "benchmarks.plain_pipeline", *files)


def peer(herd: Path) -> Cost:
    return cost_of(herd, sys.executable, "-m", "benchmarks.peer_smoother", herd / "fixes.csv", herd / "peer.csv")


def main(fixes: int, small: int, plain_fixes: int) -> None:
    print(f"`ethostream run` on {fixes:,} cattle fixes", flush=True)
    with tempfile.TemporaryDirectory(prefix="ethostream-bench-") as temporary:
        folder = Path(temporary)
        little = simulated(folder, 3, small)
        os.environ["NUMBA_CACHE_DIR"] = str(folder / "kernels")
        first = ours(little)
        ours(simulated(folder, FEW_ANIMALS, fixes // 10))  # It compiles what only longer tracks need.
        unlabelled, labelled = sorted(ours(little, ("fixes.csv",)).wall_s for _ in range(3))[1], ours(little)
        base, longer = (ours(simulated(folder, FEW_ANIMALS, count)) for count in (fixes // 10, fixes))
        step_s, wider = filterpy_step_s(), ours(simulated(folder, 10 * FEW_ANIMALS, fixes))
        more = simulated(folder, 3, small + plain_fixes)
        plain_s, peer_s = (other(more).each_beyond(other(little)) for other in (plain, peer))

    further_s = max(wider.each_beyond(base), longer.each_beyond(base))
    tell(f"one filterpy predict and update: {step_s * 1e6:.1f} µs")
    tell(f"a further fix in the plain build: {plain_s * 1e6:.0f} µs")
    steps, speed_up = further_s / step_s, plain_s / further_s
    judge(
        f"a further fix: {further_s * 1e6:.1f} µs, or {steps:.2f} filterpy steps", f"{MOST_STEPS}", steps <= MOST_STEPS
    )
    judge(f"{speed_up:.1f} times as fast as the plain build", f"{LEAST_SPEED_UP}", speed_up >= LEAST_SPEED_UP)
    tell(f"MovingPandas' smoother alone: {peer_s * 1e6:.0f} µs, or {peer_s / further_s:.0f} times as much")
    for what, large in (("animals", wider), ("history", longer)):
        # What any run costs would hide a cost that grows too fast.
        ratio = (large.cpu_s - labelled.cpu_s) / (base.cpu_s - labelled.cpu_s)
        figure = f"ten times the {what}, in {large.cpu_s:.1f} s of CPU and {large.wall_s:.1f} s by the clock"
        judge(f"{figure}: {ratio:.1f} times the cost", f"{ABOUT_TEN_TIMES:.0f}", ratio <= ABOUT_TEN_TIMES)
    figure = f"a warm run on {labelled.fixes:,} fixes: {unlabelled:.1f} s by the clock"
    judge(figure, f"under {LONGEST_SMALL_RUN_S} s", unlabelled < LONGEST_SMALL_RUN_S)
    tell(f"with labels to learn from: {labelled.wall_s:.1f} s")
    tell(f"the same as the first run, which compiles: {first.wall_s:.0f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fixes", type=int, default=1_000_000, help="of the large runs")
    parser.add_argument("--small", type=int, default=4000, help="fixes of the small run")
    parser.add_argument("--plain-fixes", type=int, default=15_000, help="further fixes for the plain build")
    main(**vars(parser.parse_args()))
