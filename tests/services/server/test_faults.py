"""What got a 2xx is never lost."""

import json
import os
import resource
import select
import signal
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

import httpx
import numpy as np
import pytest

from ethostream.models.parameters import DAY, MINUTE
from ethostream.services.base import clock
from ethostream.services.base.choices import Species
from ethostream.services.server.background import MANY_ANIMALS
from ethostream.services.simulation.species import simulate
from ethostream.streams.engines.kafka.cluster import Cluster
from tests.support import uplinks
from tests.support.broker import wait_until
from tests.support.fixes import at, fix
from tests.support.pipeline import disordered
from tests.support.service import Service, as_items


@pytest.fixture(scope="module")
def calm(service):
    """A simulated herd whose last fixes are minutes old, and its export after an orderly feed."""
    simulation = simulate(
        Species.CATTLE, animals=6, days=0.5, seed=11, start=clock.now() // MINUTE * MINUTE - DAY // 2 - 5 * MINUTE
    )
    herd = service.population("herd")
    for stream, rows in simulation.records.items():
        herd.post(stream, as_items(stream, rows, simulation.names))
    exported = herd.export()
    assert herd.request("GET", "patterns").json()["features"]
    return simulation, exported


def post_until_accepted(herd, stream, items):
    def accepted():
        with suppress(httpx.TransportError):
            return herd.service.client.post(f"{herd.root}/{stream}", json=items).is_success

    wait_until(accepted, "a 2xx")


def feed_roughly(herd, simulation, victims):
    """Each victim is killed while a post is under way, or just after one."""
    rng = np.random.default_rng(0)
    deliveries = disordered(simulation.records, rng, pieces=12)
    killings = dict(zip(np.linspace(3, len(deliveries) - 2, len(victims)).astype(int), victims, strict=True))
    for number, (stream, rows) in enumerate(deliveries):
        posting = threading.Thread(
            target=post_until_accepted, args=(herd, stream, as_items(stream, rows, simulation.names))
        )
        posting.start()
        if victim := killings.get(number):
            time.sleep(rng.uniform(0, 0.1))
            victim.kill()
            victim.start()
        posting.join()
    herd.service.wait_for_start()


def test_sigkill_and_disorder_change_no_export_embedded(calm, tmp_path):
    with Service(tmp_path) as rough:
        herd = rough.population("herd")
        feed_roughly(herd, calm[0], [rough.start("--no-learning").server] * 4)
        assert herd.export() == calm[1]
        assert rough.server.stop() == 0
        assert rough.log.read_text().endswith("stopped\n")
        assert "Traceback" not in rough.log.read_text()


def test_a_full_disk_gets_503_and_the_service_goes_on_when_there_is_room(tmp_path):
    with Service(tmp_path) as service:
        herd = service.population()
        pid = service.start().server.process.pid
        herd.post("fixes", fix(0))
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
        assert herd.post("fixes", fix(1), status=503).headers["Retry-After"].isdecimal()
        herd.post("traccar", uplinks.traccar(at(1)), status=503)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        herd.post("fixes", fix(2))
        assert [row["time"] for row in herd.get("positions", animal="a")] == [at(0), at(2)]


def test_the_public_topics_wait_with_503_while_no_worker_keeps_up_and_lose_nothing(broker, tmp_path):
    with Service(tmp_path) as service:
        herd, topics = service.population(), {kind: f"{service.prefix}-{kind}" for kind in ("ethostream", "traccar")}
        feeds = (
            f'[[kafka]]\npopulation = "{herd.name}"\ntopic = "{topic}"\nformat = "{kind}"\n'
            for kind, topic in topics.items()
        )
        (tmp_path / "feeds.toml").write_text("".join(feeds))
        service.start("--kafka", broker.address, "--feeds", tmp_path / "feeds.toml", "--most-waiting", 1)
        wait_until(lambda: service.client.post(f"{herd.root}/fixes", json=[]).status_code == 503, "a 503")
        assert "behind" in herd.post("fixes", fix(9), status=503).text

        cluster = Cluster(broker.address)
        cluster.ensure_topics(list(topics.values()), 1)
        with closing(cluster.producer()) as producer:
            for record in (json.dumps(fix(0)), "not JSON", json.dumps([1]), json.dumps(fix(1))):
                producer.send(topics["ethostream"], record.encode()).get()
            producer.send(topics["traccar"], json.dumps(uplinks.traccar(at(5))).encode(), b"7").get()
        wait_until(
            lambda: all(feed["problem"] for feed in service.client.get("/api/v1/status").json()["feeds"]), "refusals"
        )

        service.spawn("worker", "--kafka", broker.address)
        wait_until(lambda: len(herd.get("animals")) == 2, "both feeds")
        assert [row["time"] for name in ("a", "860001") for row in herd.get("positions", animal=name)] == [
            at(0),
            at(1),
            at(5),
        ]
        assert [row["content"] for row in herd.get("rejected")] == ["not JSON", "[1]"]


def test_a_large_store_gets_a_background_process_that_is_started_afresh_and_ends_with_the_service(tmp_path):
    def children():
        lists = Path(f"/proc/{service.server.process.pid}/task").glob("*/children")
        return [int(child) for each in lists for child in each.read_text().split()]

    with Service(tmp_path) as service:
        herd = service.population()
        service.start("--no-learning")
        wait_until(lambda: "the patterns job" in service.client.get("/metrics").text, "the threads' report")
        assert not children()
        herd.post("fixes", [fix(animal=f"cow {number}") for number in range(MANY_ANIMALS)])
        wait_until(children, "the background process")
        (first,) = children()
        os.kill(first, signal.SIGKILL)
        wait_until(lambda: set(children()) - {first}, "another background process")
        herd.post("fixes", [fix()])
        wait_until(lambda: "the patterns job" in service.client.get("/metrics").text, "its report")
        service.settle()
        assert service.client.get("/health").json() == {"failing": []}
        (second,) = children()
        ended = os.pidfd_open(second)
        service.server.kill()
        assert select.select([ended], [], [], 60)[0]
        os.close(ended)
