"""The MQTT feed, against Mosquitto."""

import json
import socket
import subprocess
from contextlib import closing, contextmanager, suppress
from functools import partial

import pytest
import trustme
from paho.mqtt import publish

from ethostream.services.base.errors import InputError, RemoteError, UnavailableError
from ethostream.services.feeds import settings
from ethostream.services.feeds.mqtt import MqttFeed, probe
from tests.support import uplinks
from tests.support.broker import free_ports, need, wait_until


@pytest.fixture
def mosquitto(tmp_path):
    server, passwd = need("a real MQTT server", "mosquitto", "mosquitto_passwd")
    (port,) = free_ports(1)
    subprocess.run([passwd, "-c", "-b", tmp_path / "users", "hill@ttn", "s3cret"], check=True)
    with running(server, tmp_path, f"listener {port} 127.0.0.1\npassword_file {tmp_path}/users\n"):
        yield port


@contextmanager
def running(server, folder, configuration):
    (folder / "conf").write_text(f"user root\n{configuration}")
    with subprocess.Popen([server, "-c", folder / "conf"], stderr=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.terminate()


def subscribed(farm, port, server="things-stack", **more):
    given = {"population": "test", "application": "hill@ttn", "password": "s3cret", "tls": False} | more
    return closing(MqttFeed(settings.MqttSettings(server=server, host="127.0.0.1", port=port, **given), (), *farm.into))


def test_settings_are_tried_without_a_feed(mosquitto):
    given = {"population": "test", "server": "things-stack", "application": "hill@ttn", "tls": False}
    own = partial(settings.MqttSettings, host="127.0.0.1", port=mosquitto, **given)

    def accepted():
        with suppress(RemoteError):
            return "accepted" in probe(own(password="s3cret"))

    wait_until(accepted, "the server to accept it")
    with pytest.raises(RemoteError, match="refused the connection"):
        probe(own(password="wrong"))


def poll_until(feed, condition):
    def done():
        with suppress(RemoteError):
            feed.poll()
        return condition()

    wait_until(done, "the MQTT feed", 60)


@pytest.mark.parametrize(
    ("server", "topic", "wrap"),
    [
        ("things-stack", "v3/hill@ttn/devices/ewe-1/up", uplinks.things_stack),
        ("chirpstack", "application/hill@ttn/device/70b3d500000000ab/event/up", uplinks.chirpstack),
    ],
)
def test_mqtt_holds_messages_while_the_store_is_busy_and_gets_those_kept_while_it_was_away(
    farm, mosquitto, monkeypatch, server, topic, wrap
):
    def send(payload):
        publish.single(
            topic, payload, 1, hostname="127.0.0.1", port=mosquitto, auth={"username": "hill@ttn", "password": "s3cret"}
        )

    with subscribed(farm, mosquitto, server) as feed:
        poll_until(feed, lambda: feed.problem is None)
        send("not JSON")
        send(json.dumps(wrap({"latitude": 57.5, "longitude": 1})))
        farm.gateway.waiting = 101
        with pytest.raises(UnavailableError):
            poll_until(feed, lambda: False)
        farm.gateway.waiting = 0
        poll_until(feed, farm.fixes)
    send(json.dumps(wrap({"latitude": 57.6, "longitude": 1})))
    monkeypatch.setattr(socket, "gethostname", lambda: "another-container")
    with subscribed(farm, mosquitto, server) as feed:
        poll_until(feed, lambda: len(farm.fixes()) == 2)
    assert farm.fixes() == [("ewe-1", uplinks.RECEIVED, 57.5), ("ewe-1", uplinks.RECEIVED, 57.6)]
    assert len(farm.reasons()) == 1


@pytest.mark.parametrize(("more", "cause"), [({"password": "wrong"}, "Not authorized"), ({"tls": True}, "or trusted")])
def test_an_mqtt_feed_that_cannot_connect_says_why(farm, mosquitto, more, cause):
    with subscribed(farm, mosquitto, **more) as feed:
        poll_until(feed, lambda: cause in feed.problem)
        with pytest.raises(RemoteError, match=cause):
            feed.poll()


def test_chirpstack_at_qos_0_is_stored_and_the_feed_says_how_to_mend_it(farm, mosquitto):
    def send(lat, qos):
        uplink, topic = uplinks.chirpstack({"latitude": lat, "longitude": 1}), "application/hill@ttn/device/1/event/up"
        account = {"username": "hill@ttn", "password": "s3cret"}
        publish.single(topic, json.dumps(uplink), qos, hostname="127.0.0.1", port=mosquitto, auth=account)

    with subscribed(farm, mosquitto, "chirpstack") as feed:
        poll_until(feed, lambda: feed.problem is None)
        send(57, qos=0)
        poll_until(feed, farm.fixes)
        with pytest.raises(RemoteError, match=r"set qos=1 under \[integration.mqtt\]"):
            feed.poll()
        send(58, qos=1)
        poll_until(feed, lambda: len(farm.fixes()) == 2)
        assert feed.poll() == 0


def test_a_server_that_wants_a_client_certificate(farm, tmp_path):
    (server,), (port,), authority = need("a real MQTT server", "mosquitto"), free_ports(1), trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    for name, subject in (("server", "127.0.0.1"), ("client", "client.example.org")):
        issued = authority.issue_cert(subject)
        issued.cert_chain_pems[0].write_to_path(tmp_path / f"{name}.pem")
        issued.private_key_pem.write_to_path(tmp_path / f"{name}.key")
    files = f"cafile {tmp_path}/ca.pem\ncertfile {tmp_path}/server.pem\nkeyfile {tmp_path}/server.key\n"
    given = {"tls": True, "password": None, "ca_file": tmp_path / "ca.pem", "cert_file": tmp_path / "client.pem"}
    with pytest.raises(InputError, match="must be PEM files"):
        subscribed(farm, port, **given)
    with (
        running(
            server, tmp_path, f"listener {port} 127.0.0.1\nallow_anonymous true\nrequire_certificate true\n{files}"
        ),
        subscribed(farm, port, **given, key_file=tmp_path / "client.key") as feed,
    ):
        poll_until(feed, lambda: feed.problem is None)
        assert feed.poll() == 0
