"""TLS and SASL, on a real broker."""

import json
import os
from contextlib import closing
from pathlib import Path

import pytest
import trustme
from kafka import KafkaAdminClient
from kafka.admin import ScramMechanism, UserScramCredentialUpsertion

from ethostream.services.base.errors import InputError
from ethostream.services.base.settings import load_settings
from ethostream.streams.core.errors import BrokerError
from ethostream.streams.engines.kafka import cluster as clusters
from ethostream.streams.engines.kafka.cluster import Cluster
from ethostream.streams.engines.kafka.security import Security
from tests.support.broker import wait_until
from tests.support.fixes import at, fix
from tests.support.service import Service, children

PASSWORD = "correct horse"


@pytest.fixture(scope="module")
def login(broker):
    with closing(KafkaAdminClient(bootstrap_servers=broker.address)) as admin:
        for mechanism in (ScramMechanism.SCRAM_SHA_256, ScramMechanism.SCRAM_SHA_512):
            admin.alter_user_scram_credentials([UserScramCredentialUpsertion("farm", mechanism, PASSWORD)])
    return {"ca_file": broker.ca_file, "username": "farm", "password": PASSWORD}


@pytest.fixture
def certificate(broker, tmp_path):
    broker.authority.issue_cert("farm.example").private_key_and_cert_chain_pem.write_to_path(tmp_path / "client.pem")
    return {"ca_file": broker.ca_file, "cert_file": tmp_path / "client.pem"}


@pytest.mark.parametrize("way", ["password", "certificate"])
def test_service_workers_and_a_feed_with_its_own_login_carry_a_fix(broker, login, certificate, way, tmp_path):
    servers, security = (broker.by_password, login) if way == "password" else (broker.by_certificate, certificate)
    with Service(tmp_path) as service:
        service.environment |= {f"ETHOSTREAM_KAFKA_{name.upper()}": str(value) for name, value in security.items()}
        service.environment["FEED_PASSWORD"] = PASSWORD
        herd, topic = service.population(), f"{service.prefix}-fixes"
        (tmp_path / "feeds.toml").write_text(
            f'[[kafka]]\npopulation = "{herd.name}"\ntopic = "{topic}"\nservers = "{broker.by_password}"\n'
            f'[kafka.security]\nca_file = "{broker.ca_file}"\nmechanism = "PLAIN"\n'
            'username = "farm"\npassword = { env = "FEED_PASSWORD" }\n'
        )
        plain = Cluster(broker.address)
        plain.ensure_topics([topic], 1)
        with closing(plain.producer()) as producer:
            producer.send(topic, json.dumps(fix(0)).encode()).get()
        worker = service.spawn("worker", "--kafka", servers)
        service.start("--kafka", servers, "--feeds", tmp_path / "feeds.toml", "--no-learning")
        herd.post("fixes", fix(1))
        wait_until(lambda: [row["time"] for row in herd.get("positions", animal="a")] == [at(0), at(1)], "both fixes")
        for name, said in ((topic, "has the topic"), ("absent", "will be made")):
            feed = {"population": herd.name, "topic": name}
            assert said in service.client.post("/api/v1/settings/kafka/test", json=feed).text
        arguments = Path(f"/proc/{children(worker.process.pid)[0]}/cmdline").read_text()
    assert PASSWORD not in arguments + service.log.read_text()


def test_each_mechanism_is_let_in(broker, login):
    for mechanism in ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"):
        security = Security(**login, mechanism=mechanism)
        Cluster(broker.by_password, security=security).ensure_topics([mechanism], 1)
    with closing(KafkaAdminClient(bootstrap_servers=broker.address)) as admin:
        assert {"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} <= set(admin.list_topics())


def test_a_wrong_password_an_unknown_authority_and_a_wrong_host_are_refused(broker, login, tmp_path, monkeypatch):
    monkeypatch.setattr(clusters, "CONNECT_TIMEOUT_MS", 1500)
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.pem")
    for servers, change, cause in (
        (broker.by_password, {"password": "wrong"}, "password of farm by SCRAM-SHA-512"),
        (broker.by_password, {"ca_file": tmp_path / "other.pem"}, "certificate for that name from .*other.pem"),
        (broker.by_password.replace("127.0.0.1", "localhost"), {}, "certificate for that name"),
    ):
        with pytest.raises(BrokerError, match=cause):
            Cluster(servers, security=Security(**login | change)).ensure_topics(["refused"], 1)


def test_a_password_turns_tls_on_unless_it_is_turned_off():
    assert Security().client_settings()["security_protocol"] == "PLAINTEXT"
    assert Security(username="a", password="b").client_settings()["security_protocol"] == "SASL_SSL"
    assert Security(username="a", password="b", tls=False).client_settings()["security_protocol"] == "SASL_PLAINTEXT"


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("PASSWORD", "hunter2", "ETHOSTREAM_KAFKA: a username and a password go together"),
        ("CA_FILE", os.devnull + "/absent", "ETHOSTREAM_KAFKA_CA_FILE: Path does not point to a file"),
    ],
)
def test_half_a_setting_is_refused_by_name(monkeypatch, name, value, message):
    monkeypatch.setenv(f"ETHOSTREAM_KAFKA_{name}", value)
    with pytest.raises(InputError, match=f"^{message}$"):
        load_settings()
