"""`ethostream serve` under a fleet of simulated collars: over HTTP, with a durable store, jobs and learning.

Run with `python -m benchmarks.live_service [--kafka]`. The collars are played from the same machine.
"""

import argparse
import time

import numpy as np

from benchmarks import processes
from benchmarks.bars import judge, tell
from benchmarks.collars import Collars, Waits
from benchmarks.deployment import Deployment, deployed
from benchmarks.fleet import Fleet
from benchmarks.yardstick import filterpy_step_s
from ethostream.models.parameters import HOUR, MINUTE
from ethostream.services.base import clock
from ethostream.streams.core.records import LABELS
from ethostream.streams.core.rows import join
from ethostream.streams.runtime import routing
from ethostream.streams.store.write_locks import WriteLock

COLLARS = {"embedded": 500_000, "Kafka": 150_000}
MOST_GB, MOST_STEPS, LONGEST_WAIT_S, LONGEST_CATCH_UP_S = 12, 5, 2.0, 5.0
TRACKER_LAG_MINUTES = 37
COLLARS_AN_IMPORT = 2500


def main(kafka: bool, collars: int, history: int, minutes: int, batch: int, minute_s: float) -> None:
    engine = "Kafka" if kafka else "embedded"
    collars = collars or COLLARS[engine]
    print(f"The {engine} engine, with {collars:,} collars at a fix a minute and {batch} fixes a request", flush=True)
    # All animals close a step of the tracker and an hour of the diary in the same minute. It is the first timed one.
    start = (clock.now() - HOUR) // HOUR * HOUR - (history - TRACKER_LAG_MINUTES) * MINUTE
    fleet, step_s = Fleet(collars, start, history + 2 * minutes + 1), filterpy_step_s()
    with deployed(kafka) as deployment:
        service = deployment.service
        population = service.population("fleet")
        with service.store.writing() as db:
            number = db.population_ids()["fleet"]
            fleet.enrol(db.population(number))
        player, started = Collars(fleet, population, number, batch, history), time.monotonic()
        import_history(deployment, player)
        tell(f"{history} minutes of history took {time.monotonic() - started:.0f} s to import")

        timed = range(history, history + minutes)
        requests, before = [each for minute in timed for each in player.requests(minute)], deployment.cpu_s()
        started, waits = time.monotonic(), player.send(requests, minutes * minute_s)
        deployment.wait_for_stages()
        late_s, after = time.monotonic() - started - minutes * minute_s, deployment.cpu_s()
        judge(
            f"{collars / minute_s:,.0f} fixes/s for {minutes * minute_s:.0f} s: {waits.refused} requests refused, "
            f"and all stages done {late_s:.1f} s after the last",
            f"{COLLARS[engine] / 60:,.0f} fixes/s, none refused, done within {LONGEST_CATCH_UP_S:.0f} s",
            collars / minute_s >= COLLARS[engine] / 60 and not waits.refused and late_s < LONGEST_CATCH_UP_S,
        )
        tell(describe(waits))
        for name in before:
            spent = (after[name] - before[name]) / (collars * minutes)
            figure = f"CPU of {name}: {spent * 1e6:.0f} µs a fix, or {spent / step_s:.1f} filterpy steps"
            tell(figure) if kafka else judge(figure, f"{MOST_STEPS}", spent <= MOST_STEPS * step_s)

        requests = player.requests(timed.stop)
        started, waits = time.monotonic(), player.send(requests, 0, look_s=1)
        deployment.wait_for_stages()
        rate = collars / (time.monotonic() - started)
        tell(f"a minute's fixes sent all at once: {rate:,.0f} fixes/s, and {waits.refused} requests refused")

        halved = range(timed.stop + 1, timed.stop + 1 + (minutes + 1) // 2)
        requests = [each for minute in halved for each in player.requests(minute, every=2)]
        waits = player.send(requests, len(halved) * minute_s)
        slowest = max(percentile(each, 99) for each in (waits.positions, waits.alerts))
        bar = f"under {LONGEST_WAIT_S:.0f} s at the 99th percentile"
        judge(f"at half the load, {describe(waits)}", bar, slowest < LONGEST_WAIT_S)

        peak_gb = sum(processes.memory_gb(each.process.pid, "VmHWM") for each in service.processes)
        judge(f"memory of Ethostream's processes, at their peaks: {peak_gb:.2f} GB", f"{MOST_GB} GB", peak_gb < MOST_GB)
        assert service.client.get("/health").status_code == 200, service.log.read_text()


def import_history(deployment: Deployment, player: Collars) -> None:
    """Through the store's queue, to spare the time that HTTP would take."""
    fleet, service = player.fleet, deployment.service
    for first in range(0, len(fleet.keys), COLLARS_AN_IMPORT):
        some = slice(first, first + COLLARS_AN_IMPORT)
        by_minute = join([player.fixes(minute, some) for minute in range(player.first_minute)])
        fixes = by_minute.reshape(player.first_minute, -1).T.ravel()
        envelopes = list(fleet.envelopes(player.number, fixes))
        deployment.wait_for_stages(at_most=2 * len(envelopes))
        with service.store.writing(WriteLock.BESIDE_LANES) as db:
            db.queue.put(envelopes)
    labels = fleet.labels[fleet.labels["end"] < fleet.start + player.first_minute * MINUTE]
    with service.store.writing(WriteLock.BESIDE_LANES) as db:
        db.queue.put(routing.deliveries(player.number, LABELS, labels, {}, partitions=1))
    deployment.wait_for_stages()


def percentile(seconds: np.ndarray, share: float) -> float:
    return float(np.percentile(seconds, share, method="higher"))


def describe(waits: Waits) -> str:
    position, alert = (
        f"{percentile(each, 50):.2f} s at the median and {percentile(each, 99):.2f} s at the 99th percentile"
        for each in (waits.positions, waits.alerts)
    )
    return f"of {len(waits.alerts):,} probes the position took {position}, and the alert {alert}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kafka", action="store_true", help="with a broker, PostgreSQL and three workers")
    parser.add_argument("--collars", type=int, default=0, help="by default, as many as the bar names")
    parser.add_argument("--history", type=int, default=40, help="minutes; with 38, every stage works on every fix")
    parser.add_argument("--minutes", type=int, default=10, help="at the full load; half as many follow at half of it")
    parser.add_argument("--batch", type=int, default=250, help="fixes a request; more than twice the minutes")
    parser.add_argument("--minute-s", type=float, default=60, help="how long a minute of the feed lasts")
    main(**vars(parser.parse_args()))
