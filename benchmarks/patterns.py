"""Mines the paper's synthetic tracks, against a plain rendering of its algorithm and at ten times its scale.

Times are CPU seconds from daily points to closed patterns, without making the tracks or compiling the kernels.
"""

import argparse
import resource
import sys
import time
from typing import NamedTuple

import numpy as np

from benchmarks import plain_cgar
from benchmarks.planted_routes import PATTERNS, SPOTS, references, tracks
from ethostream.models.geodesy import centre, distance_m
from ethostream.models.parameters import DAY
from ethostream.models.patterns.mining import Mined, least_animals, mine
from ethostream.services.pipeline.spots import SpotsStage
from ethostream.streams.core.stage import run_whole

TRACKS_A_BATCH = 2000
LEAST_SPEEDUP, MOST_GROWTH, MOST_GB, LEAST_FOUND = 20, 20, 4, 0.9


class Run(NamedTuple):
    points: int
    spots: np.ndarray
    mined: Mined
    spots_s: float
    mining_s: float

    @property
    def total_s(self):
        return self.spots_s + self.mining_s


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def batches(count, routes, seed):
    rng = np.random.default_rng([seed, count])
    for first in range(0, count, TRACKS_A_BATCH):
        yield tracks(min(TRACKS_A_BATCH, count - first), routes, rng, first)


def run_product(count, routes, seed):
    found = [(len(points), *timed(run_whole, SpotsStage(SPOTS), points)) for points in batches(count, routes, seed)]
    points, parts, seconds = zip(*found, strict=True)
    spots = np.concatenate(parts)
    mined, mining_s = timed(mine, spots, DAY, PATTERNS)
    return Run(sum(points), spots, mined, sum(seconds), mining_s)


def run_plain(count, routes, seed):
    """The closed patterns, and the seconds for spots and for mining."""
    spots, spots_s = [], 0.0
    for points in batches(count, routes, seed):
        for own in np.split(points, np.flatnonzero(np.diff(points["animal"])) + 1):
            track = list(zip((own["time"] // DAY).tolist(), own["lon"].tolist(), own["lat"].tolist(), strict=True))
            found = plain_cgar.find_spots(int(own["animal"][0]), track, SPOTS.stay_radius_m, SPOTS.look_ahead)
            spots_s += timed(spots.extend, found)[1]
    settings = (
        PATTERNS.site_radius_m,
        PATTERNS.stay_tolerance // DAY,
        least_animals(PATTERNS, count),
        PATTERNS.longest_journey // DAY,
    )
    patterns, mining_s = timed(lambda: plain_cgar.PlainCgar(spots, *settings).closed_patterns(PATTERNS.least_stages))
    return patterns, spots_s, mining_s


def as_sets(patterns):
    return {tuple(frozenset(stage.tolist()) for stage in pattern) for pattern in patterns}


def routes_found(routes, run):
    """Those with all their stops, in order, among one pattern's stages: within half of EPS in place and in length."""

    def summary(spots):
        return *centre(spots["lon"], spots["lat"]), np.mean(spots["end"] - spots["time"]) / DAY

    def matches(stop, stage):
        near = distance_m(stop.lon, stop.lat, *stage[:2]) <= PATTERNS.site_radius_m / 2
        return near and abs(stop.days - stage[2]) <= PATTERNS.stay_tolerance / DAY / 2

    def follows(route, stages):
        return all(any(matches(stop, stage) for stage in stages) for stop in route)

    patterns = [[summary(run.spots[stage]) for stage in pattern] for pattern in run.mined.patterns]
    return sum(any(follows(route, iter(pattern)) for pattern in patterns) for route in routes)


def report(count, routes, run):
    print(
        f"{count:,} tracks, {run.points:,} points, {len(run.spots):,} spots: {run.total_s:.2f} s "
        f"(spots {run.spots_s:.2f}, mining {run.mining_s:.2f}); {len(run.mined.patterns)} closed patterns of "
        f"{run.mined.found}; work {run.mined.work:,}",
        flush=True,
    )
    found = routes_found(routes, run)
    return {
        f"{count:,} tracks are mined uncapped": not run.mined.capped,
        f"{found} of {len(routes)} planted routes found in {count:,} tracks": found >= LEAST_FOUND * len(routes),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tracks", type=int, default=2000)
    parser.add_argument("--routes", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    count, seed = options.tracks, options.seed
    routes = references(options.routes, np.random.default_rng(seed))
    mine(
        run_product(1, routes, seed).spots, DAY, PATTERNS.model_copy(update={"least_animals": 1, "work_limit": 10_000})
    )

    # The median of three, since one short run is at the mercy of the machine.
    small = sorted((run_product(count, routes, seed) for _ in range(3)), key=lambda run: run.total_s)[1]
    checks = report(count, routes, small)
    if small.mined.capped:
        sys.exit("Mining was capped, and plain Python has no cap. With so few routes even the flights form clusters.")
    in_order, in_order_s = timed(mine, small.spots, DAY, PATTERNS, False)
    print(f"mining with CGAR {in_order_s:.2f} s (work {in_order.work:,}), with CGAR_OS {small.mining_s:.2f} s")
    checks["CGAR and CGAR_OS agree"] = as_sets(in_order.patterns) == as_sets(small.mined.patterns)

    large = run_product(10 * count, routes, seed)
    checks |= report(10 * count, routes, large)
    growth, mining_growth = large.total_s / small.total_s, large.mining_s / small.mining_s
    checks[f"ten times the tracks take {growth:.1f} times as long (mining {mining_growth:.1f})"] = growth <= MOST_GROWTH
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    checks[f"peak memory {peak_gb:.2f} GB"] = peak_gb <= MOST_GB

    patterns, spots_s, mining_s = run_plain(count, routes, seed)
    print(f"plain Python, {count:,} tracks: {spots_s + mining_s:.1f} s (spots {spots_s:.1f}, mining {mining_s:.1f})")
    speedup, mining_speedup = (spots_s + mining_s) / small.total_s, mining_s / small.mining_s
    checks[f"{speedup:.0f} times as fast as plain Python (mining {mining_speedup:.0f})"] = speedup >= LEAST_SPEEDUP
    checks["the same patterns as plain Python"] = patterns == as_sets(small.mined.patterns)

    for claim, holds in checks.items():
        print("ok    " if holds else "MISSED", claim)
    sys.exit(not all(checks.values()))


if __name__ == "__main__":
    main()
