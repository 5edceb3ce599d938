"""What a webhook of one fix costs with all stages, and whether any is refused while a whole herd breaks out.

Run with `python -m benchmarks.webhooks`. Simulated collars post as ChirpStack does, each sender one request at a time.
"""

import argparse
import asyncio
import json
import re
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Sequence

import numpy as np

from benchmarks import processes
from benchmarks.bars import judge, tell
from benchmarks.deployment import deployed
from benchmarks.fleet import FARM_DEG, Fleet
from ethostream.models.parameters import HOUR
from ethostream.services.base import clock
from ethostream.streams.core.rows import Rows, in_order, join
from tests.support.broker import free_ports, wait_until

SENDERS, HISTORY, MOST_TIMES, RUN_MINUTES = 32, 40, 3, 12


def uplinks(fleet: Fleet, fixes: Rows) -> list[bytes]:
    return [
        json.dumps(
            {
                "time": clock.format_time(when),
                "deviceInfo": {"deviceName": fleet.names_by_key[animal], "devEui": f"{animal:016x}"},
                "fPort": 2,
                "object": {"latitude": lat, "longitude": lon},
            }
        ).encode()
        for animal, when, lon, lat in fixes[["animal", "time", "lon", "lat"]].tolist()
    ]


async def post_all(port: int, head: str, bodies: Sequence[bytes]) -> Counter[int]:
    """Count the answers by their status. A plain socket leaves more of the cores to the server than a client would."""
    statuses, waiting = Counter[int](), iter(bodies)

    async def send() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for body in waiting:
            writer.write(f"{head}Host: localhost\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body)
            answer = await reader.readuntil(b"\r\n\r\n")
            await reader.readexactly(int(re.findall(rb"content-length: (\d+)", answer)[0]))
            statuses[int(answer.split()[1])] += 1
        writer.close()

    await asyncio.gather(*(send() for _ in range(SENDERS)))
    return statuses


def bare_request_s(bodies: Sequence[bytes]) -> float:
    (port,) = free_ports(1)
    with subprocess.Popen([sys.executable, "-m", "benchmarks.bare_app", str(port)]) as server:
        try:
            wait_until(lambda: _answers(port, bodies[:SENDERS]), "the bare server")
            before = processes.cpu_s(server.pid)
            asyncio.run(post_all(port, "POST /hook HTTP/1.1\r\n", bodies))
            return max(processes.cpu_s(server.pid) - before, 0.01) / len(bodies)
        finally:
            server.terminate()


def _answers(port: int, bodies: Sequence[bytes]) -> bool:
    try:
        return bool(asyncio.run(post_all(port, "POST /hook HTTP/1.1\r\n", bodies)))
    except OSError:
        return False


def main(collars: int, minutes: int, calm_s: float) -> None:
    print(f"Webhooks of one fix, from {collars:,} collars and {SENDERS} senders", flush=True)
    fleet = Fleet(collars, clock.now() // HOUR * HOUR - 2 * HOUR, HISTORY + minutes + RUN_MINUTES + 1)
    timed = [body for minute in range(minutes) for body in uplinks(fleet, fleet.fixes(HISTORY + 1 + minute))]
    bare_s = bare_request_s(timed)
    with deployed(kafka=False) as deployment:
        service = deployment.service
        farm, pid = service.population("fleet"), service.server.process.pid
        with service.store.writing() as db:
            number = db.population_ids()[farm.name]
            fleet.enrol(db.population(number))
            db.queue.put(fleet.envelopes(number, in_order(join([fleet.fixes(minute) for minute in range(HISTORY)]))))
        head = f"POST {farm.root}/chirpstack HTTP/1.1\r\nAuthorization: Bearer {service.token('ingest')}\r\n"

        def post(bodies: Sequence[bytes]) -> Counter[int]:
            statuses = asyncio.run(post_all(service.port, head, bodies))
            deployment.wait_for_stages()
            return statuses

        post(uplinks(fleet, fleet.fixes(HISTORY)))
        deployment.wait_for_calm(calm_s)
        before, statuses = processes.cpu_s(pid), post(timed)
        ours_s = (processes.cpu_s(pid) - before) / len(timed)
        assert statuses == {200: len(timed)}, statuses
        assert not farm.get("rejected")
        figure = f"{ours_s * 1e6:.0f} µs of CPU each, {ours_s / bare_s:.1f} times a bare FastAPI request"
        judge(figure, f"{MOST_TIMES} times", ours_s <= MOST_TIMES * bare_s)

        outside = join([fleet.fixes(HISTORY + 1 + minutes + minute) for minute in range(RUN_MINUTES)])
        outside["lat"] += np.repeat(np.arange(1, RUN_MINUTES + 1), collars) * 0.7 * FARM_DEG / RUN_MINUTES
        started, statuses = time.monotonic(), post(uplinks(fleet, outside))
        service.settle()
        alerts = sum(each["kind"] == "fence" for each in farm.get("alerts", open=True))
        tell(f"all over their fences at once: {alerts:,} alerts within {time.monotonic() - started:.1f} s")
        judge(
            f"{len(outside) - statuses[200]} of {len(outside):,} webhooks refused",
            "none, and an alert for each animal",
            statuses[200] == len(outside) and alerts == collars,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--collars", type=int, default=2000)
    parser.add_argument("--minutes", type=int, default=15, help="of fixes, which are sent as fast as they are taken")
    parser.add_argument("--calm-s", type=float, default=70, help="the wait for the fits that follow the import")
    main(**vars(parser.parse_args()))
