import os
import re
import signal
import socket
import subprocess

import httpx
import pytest
from numpy.random import default_rng
from sqlalchemy import select

from ethostream.models.alerts.episodes import OPEN
from ethostream.models.parameters import MINUTE, SECOND
from ethostream.services.base import clock
from ethostream.services.demo.farm import farm
from ethostream.services.demo.player import Player
from ethostream.services.pipeline.topology import TOPOLOGY, plan_for
from ethostream.streams.core.records import FIXES
from ethostream.streams.core.rows import key_of
from ethostream.streams.engines.embedded import EmbeddedEngine
from ethostream.streams.runtime import routing
from ethostream.streams.store.database import Store
from ethostream.streams.store.schema.alerts import alerts
from tests.support.broker import wait_until
from tests.support.command import ETHOSTREAM, ethostream


@pytest.fixture
def demo(tmp_path):
    environment = os.environ | {"TMPDIR": str(tmp_path), "ETHOSTREAM_STORE": f"sqlite:///{tmp_path}/own.db"}
    # A shell that starts the tests in the background makes them, and their children, ignore Ctrl-C.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen(
        [ETHOSTREAM, "demo", "--port", "0"], env=environment, stdout=subprocess.PIPE, text=True
    ) as process:
        signal.signal(signal.SIGINT, inherited)
        yield process
        process.kill()


def test_a_newcomer_sees_moving_animals_behaviours_a_pattern_and_alerts(demo, tmp_path):
    link = next(line for line in demo.stdout if "#token=" in line)
    address, token = re.search(r"(http://127\.0\.0\.1:\d+)/#token=(\w+)$", link).groups()
    client = httpx.Client(base_url=f"{address}/api/v1", headers={"Authorization": f"Bearer {token}"}, timeout=60)

    def get(species, path, field="items"):
        return client.get(f"/populations/simulated-{species}/{path}").raise_for_status().json()[field]

    def places():
        return [complex(each["position"]["lon"], each["position"]["lat"]) for each in get("cattle", "animals")]

    with client:
        assert client.get("/populations").json() == ["simulated-cattle", "simulated-geese", "simulated-seals"]
        first = places()
        assert {"walking"} < {each["behaviour"]["behaviour"] for each in get("cattle", "animals")}
        assert {each["category"] for each in get("seals", "budgets")} == {"directed", "resident", "inactive"}
        stages = [each["properties"] for each in get("geese", "patterns", "features")]
        assert max(each["lat"] for each in stages if each["stage"] == 4) > 65
        assert {"fence", "immobile", "silent", "battery"} <= {
            each["kind"] for each in get("cattle", "alerts?open=true")
        }
        wait_until(lambda: sum(abs(a - b) > 3e-5 for a, b in zip(first, places(), strict=True)) >= 6, "cows to move")

    demo.send_signal(signal.SIGINT)
    assert demo.wait(60) == 0
    assert not list(tmp_path.iterdir())


def test_a_heifer_breaks_out_in_the_first_minute(tmp_path):
    opening = clock.parse_time("2026-06-10T15:00:00Z")
    store, scene = Store(f"sqlite:///{tmp_path}/store.db", durable=False), farm(default_rng(0), opening)
    (population,) = Player(store, [scene], opening).scenes
    engine = EmbeddedEngine(store, TOPOLOGY)
    fixes = scene.sent(opening, opening - 20 * MINUTE, opening + MINUTE)[FIXES.name]
    engine.submit(routing.deliveries(population, FIXES, fixes, scene.names, 1))
    engine.submit(routing.ticks(population, plan_for_stored(store, population), opening + MINUTE, 1))
    engine.drain()

    with store.reading() as db:
        (alert,) = db.connection.execute(select(alerts).where(alerts.c.opened > opening))
    assert (alert.animal, alert.kind, alert.closed) == (key_of("heifer-05"), "fence", OPEN)
    assert alert.opened > opening + 20 * SECOND


def plan_for_stored(store, population):
    with store.reading() as db:
        return plan_for(db.population(population).config())


def test_a_port_that_is_asked_for_and_taken_is_an_error():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = ethostream("demo", "--port", port)
    assert done.returncode == 1
    assert done.stderr.startswith(f"ethostream: cannot listen on 127.0.0.1:{port}")
