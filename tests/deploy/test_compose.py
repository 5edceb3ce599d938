"""docker-compose.yml as Compose reads it, and its commands as processes. No image is built or run."""

import json
import os
import re
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import make_url

from ethostream.services.base.choices import Species
from ethostream.services.pipeline.topology import PUBLISHER, STAGES
from ethostream.services.server import liveness
from ethostream.services.server.supervisor import SupervisedWorker
from ethostream.services.simulation.species import simulate
from ethostream.streams.core.errors import BrokerError
from ethostream.streams.core.messages import Envelope
from ethostream.streams.engines.kafka.cluster import Cluster
from ethostream.streams.engines.kafka.engine import KafkaEngine
from ethostream.streams.store.database import Store
from tests.support.broker import need, wait_until
from tests.support.service import Process, Service, as_items

ROOT = Path(__file__).parents[2]


def compose_config(password):
    (compose,) = need("checking the Compose file", "docker-compose")
    command = [compose, "--file", ROOT / "docker-compose.yml", "--env-file", os.devnull, "config", "--format", "json"]
    return subprocess.run(command, env={"POSTGRES_PASSWORD": password}, capture_output=True, text=True)


@pytest.fixture(scope="module")
def containers():
    return json.loads(compose_config("chosen").stdout)["services"]


def test_there_is_no_default_password():
    refused = compose_config("")
    assert refused.returncode
    assert "POSTGRES_PASSWORD in .env" in refused.stderr


def test_each_stage_has_a_worker_and_only_the_service_is_published(containers):
    assert containers.keys() == {"service", "kafka", "postgres", *STAGES, PUBLISHER}
    published = [(name, port["host_ip"]) for name, each in containers.items() for port in each.get("ports", ())]
    assert published == [("service", "127.0.0.1")]
    assert all(each["healthcheck"]["test"] and each["restart"] == "unless-stopped" for each in containers.values())
    assert all(containers[name]["volumes"][0]["type"] == "volume" for name in ("kafka", "postgres"))
    assert re.search(r"^USER [1-9]", (ROOT / "deploy/Dockerfile").read_text(), re.MULTILINE)


def sharing_one_worker(ours):
    """The workers differ only in their stage, so the smoother's command can be given all the others."""
    for stage in (*STAGES, PUBLISHER):
        expected = [stage if word == "smoother" else word for word in ours["smoother"]["command"]]
        assert ours[stage] == ours["smoother"] | {"command": expected}
    program, verb, _, *options = ours["smoother"]["command"]
    worker = ours["smoother"] | {"command": [program, verb, *STAGES, PUBLISHER, *options]}
    return {"service": ours["service"], "smoother": worker}


@pytest.mark.parametrize("arranged", [sharing_one_worker, pytest.param(dict, marks=pytest.mark.containers)])
def test_its_commands_work_through_a_herd_and_its_health_checks_tell(containers, arranged, broker, postgres, tmp_path):
    url = make_url(postgres.new_database())
    partitions = int(containers["service"]["environment"]["ETHOSTREAM_PARTITIONS"])
    with Service(tmp_path, partitions, url.render_as_string(hide_password=False)) as service:

        def on_this_machine(name, words):
            """Only the addresses change."""
            places = {
                "kafka:9092": broker.address,
                "postgres:5432/ethostream": f"127.0.0.1:{url.port}/{url.database}",
                "chosen": url.password,
                "0.0.0.0": "127.0.0.1",
                "8400": str(service.port),
                "9092": str(broker.port),
                "5432": str(url.port),
                "/tmp/pulse": str(tmp_path / f"{name}.pulse"),
            }
            return [re.sub("|".join(map(re.escape, places)), lambda found: places[found[0]], word) for word in words]

        def healthy(name):
            form, *words = on_this_machine(name, containers[name]["healthcheck"]["test"])
            path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
            return not subprocess.run(
                words, shell=form == "CMD-SHELL", env={"PATH": path}, capture_output=True
            ).returncode

        ours = arranged({name: each for name, each in containers.items() if "build" in each})
        assert [healthy(name) for name in ("kafka", "postgres", "service", "smoother")] == [True, True, False, False]
        herd, running = service.population("herd"), {}
        for name, each in ours.items():
            settings = dict(zip(each["environment"], on_this_machine(name, each["environment"].values()), strict=True))
            program, *words = on_this_machine(name, each["command"])
            assert program == "ethostream"
            running[name] = Process(words, service.environment | settings, service.log)
            service.processes.append(running[name])
        service.server = running["service"]
        service.wait_for_start()

        cows = simulate(Species.CATTLE, animals=2, days=0.2)
        herd.post("fixes", as_items("fixes", cows.records["fixes"], cows.names))
        assert sum(len(herd.get("positions", animal=name)) for name in cows.names.values()) == len(
            cows.records["fixes"]
        )
        assert any(row["final"] for row in herd.get("states", animal="cow-001"))
        for name in ours:
            wait_until(lambda name=name: healthy(name), f"{name} to be healthy")

        for each in running.values():
            each.process.terminate()
        assert {each.process.wait(120) for each in running.values()} == {0}, service.log.read_text()
        os.utime(tmp_path / "smoother.pulse", (0, 0))
        assert not healthy("smoother")


def test_the_pulse_stops_while_a_message_is_left_waiting(broker, tmp_path, monkeypatch):
    monkeypatch.setattr(liveness, "PATIENCE_S", 0)
    store, cluster = Store(f"sqlite:///{tmp_path}/store.db"), Cluster(broker.address, tmp_path.name)
    cluster.create_topics(["intake"], 1)
    with closing(SupervisedWorker(store, cluster, ["intake"])) as worker:
        worker.process.send_signal(signal.SIGSTOP)
        try:
            taken = liveness.LivenessFile(tmp_path / "pulse", store, worker)
            taken.beat()
            taken.path.unlink()
            with closing(KafkaEngine(store, cluster, ["intake"])) as engine:
                engine.submit([Envelope("intake", 0, b"unread")])
            with pytest.raises(BrokerError, match="intake/0 has had records to read"):
                taken.beat()
        finally:
            worker.process.kill()
    assert not taken.path.exists()
