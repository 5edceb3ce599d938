"""Each feed against a local server that behaves as its maker's or its integrators' documents say."""

import base64
import hashlib
import json
import os
import subprocess
from contextlib import closing, suppress
from urllib.parse import parse_qs

import pytest
from httpx import Response
from paho.mqtt import publish

from ethostream.models.parameters import DAY, HOUR
from ethostream.services.base import clock
from ethostream.services.base.errors import InputError, RemoteError, UnavailableError
from ethostream.services.base.settings_files import load_file
from ethostream.services.feeds import settings
from ethostream.services.feeds.argos import ArgosFeed
from ethostream.services.feeds.folder import FolderFeed
from ethostream.services.feeds.movebank import MovebankFeed
from ethostream.services.feeds.mqtt import MqttFeed
from ethostream.services.inputs.records.gateway import Gateway
from ethostream.services.profiles import load_profile
from ethostream.services.server.periodic_tasks import PeriodicTask, stop_all
from ethostream.streams.core.records import FIXES, usable_fixes
from tests.support import uplinks
from tests.support.broker import free_ports, need, wait_until
from tests.support.pipeline import Pipeline
from tests.support.web import local_server

ACCOUNT = {"population": "test", "username": "ann", "password": "s3cret"}


class Farm(Pipeline):
    def fixes(self):
        self.engine.drain()
        with self.store.reading() as db:
            names = db.population(self.population).names.of()
        return sorted(
            (names[fix["animal"]], clock.format_time(int(fix["time"])), fix["lat"])
            for fix in usable_fixes(self.rows(FIXES))
        )

    def reasons(self):
        with self.store.reading() as db:
            return [rejection.reason for rejection in db.population(self.population).rejections.all()]


@pytest.fixture
def farm(tmp_path):
    farm = Farm(tmp_path / "store", load_profile("seal-haulout"))
    farm.gateway = Gateway(farm.store, farm.engine, most_waiting=100)
    writer = PeriodicTask("gateway", lambda: farm.gateway.write_pending() and 0)
    writer.thread.start()
    farm.into = farm.gateway, farm.population
    yield farm
    stop_all([writer])


class Movebank:
    LICENCE = "<html>License Terms: cite us, s'il vous plaît</html>".encode()

    def __init__(self):
        self.accepted, self.trouble, self.served = True, None, 0
        self.tables = {
            "individual": "id,local_identifier,taxon_canonical_name,sex\n1,Hind 4,Cervus elaphus,f\n2,Hind 5,,\n",
            "tag": "id,local_identifier\n9,T9\n",
            "deployment": "individual_id,tag_id,deploy_on_timestamp,deploy_off_timestamp\n"
            "1,9,2024-05-02 00:00:00.000,\n",
        }
        self.events = []

    def add(self, day, animal="Hind 4", sensor="653", updated="2024", **more):
        place = {"timestamp": f"2024-05-0{day} 06:30:00.000", "location_long": "-4.1", "location_lat": "57.5"}
        names = {"individual_local_identifier": animal, "tag_local_identifier": "T9", "visible": "true"}
        self.events.append((sensor, updated, place | names | more))

    def __call__(self, request):
        query = request.url.params
        if request.headers.get("Authorization") != "Basic " + base64.b64encode(b"ann:s3cret").decode():
            return Response(401)
        if self.trouble:
            return self.trouble
        if not self.accepted and "license-md5" not in query:
            return Response(200, headers={"accept-license": "true", "Set-Cookie": "JSESSIONID=7"}, content=self.LICENCE)
        if not self.accepted:
            right = query["license-md5"] == hashlib.md5(self.LICENCE).hexdigest()
            self.accepted = right and request.headers.get("Cookie") == "JSESSIONID=7"
        if not self.accepted:
            return Response(403)
        if query["entity_type"] != "event":
            return Response(200, text=self.tables[query["entity_type"]])
        since, columns = query.get("update_ts_start", ""), query["attributes"].split(",")
        rows = [row for sensor, updated, row in self.events if sensor == query["sensor_type_id"] and updated >= since]
        self.served += len(rows)
        return Response(
            200, text="\n".join([",".join(columns), *(",".join(row.get(name, "") for name in columns) for row in rows)])
        )


@pytest.fixture
def movebank(farm):
    server = Movebank()
    with local_server(server) as url:
        server.poll = lambda **more: MovebankFeed(
            settings.MovebankSettings(**ACCOUNT | more, study=5, url=url), *farm.into
        ).poll()
        yield server


def test_a_movebank_study_brings_its_history_and_deployments_and_then_late_fixes(farm, movebank):
    movebank.add(1, animal="")
    movebank.add(3)
    movebank.add(4, visible="false")
    movebank.add(5, location_long="", location_lat="")
    movebank.add(6, sensor="82798", argos_lc="A")
    movebank.poll()
    assert [(name, time[:10]) for name, time, _ in farm.fixes()] == [("Hind 4", "2024-05-03"), ("Hind 4", "2024-05-06")]
    assert ["outlier" in reason for reason in farm.reasons()] == [True, False]
    with farm.store.reading() as db:
        assert {"species": "Cervus elaphus", "sex": "f"} in db.population(farm.population).animals.attributes().values()

    movebank.add(2, updated="2999")
    movebank.tables["deployment"] = movebank.tables["deployment"].replace(
        ",\n", ",2024-05-05 00:00:00.000\n2,9,2024-05-05 00:00:00.000,\n"
    )
    movebank.poll()
    assert [(name, time[8:10]) for name, time, _ in farm.fixes()] == [
        ("Hind 4", "02"),
        ("Hind 4", "03"),
        ("Hind 5", "06"),
    ]
    assert movebank.served == 6


def test_movebanks_licence_is_accepted_only_when_the_user_says_so(farm, movebank):
    movebank.accepted = False
    movebank.add(3)
    with pytest.raises(RemoteError, match="set accept_licence"):
        movebank.poll()
    assert not movebank.accepted
    movebank.poll(accept_licence=True)
    assert len(farm.fixes()) == 1


@pytest.mark.parametrize(
    ("trouble", "password", "cause", "wait_s"),
    [
        (None, "wrong", "refused the user name and password", None),
        (Response(200, html="<p>No data are available for download.</p>"), "s3cret", "may lack access", None),
        (Response(429, headers={"Retry-After": "40"}), "s3cret", "fewer requests", 40),
        (Response(429), "s3cret", "fewer requests", 15),
        (Response(500), "s3cret", "answered 500", None),
        (
            Response(200, headers={"Content-Length": "999"}, text="id,local_identifier\n1,Hi"),
            "s3cret",
            "request failed",
            None,
        ),
    ],
)
def test_a_failed_movebank_poll_says_why_and_misses_nothing(farm, movebank, trouble, password, cause, wait_s):
    movebank.add(3)
    movebank.trouble = trouble
    with pytest.raises(RemoteError, match=cause) as failure:
        movebank.poll(password=password)
    assert failure.value.retry_after_s == wait_s
    movebank.trouble = None
    movebank.poll()
    assert len(farm.fixes()) == 1


class Cls:
    def __init__(self):
        self.messages, self.realtime_calls = [], []

    def add(self, time, **fields):
        stamp = clock.format_time(time).removesuffix("Z")
        dates = {"msgDatetime": stamp, "gpsLocDatetime": stamp, "dopplerDatetime": stamp}
        self.messages.append((clock.now(), time, {"deviceRef": "2001"} | dates | fields))

    def __call__(self, request):
        if request.url.path == "/token":
            form = parse_qs(request.content.decode())
            right = form == {
                "grant_type": ["password"],
                "client_id": ["api-telemetry"],
                "username": ["ann"],
                "password": ["s3cret"],
            }
            return Response(200, json={"access_token": "jwt"}) if right else Response(401)
        asked, now = json.loads(request.content), clock.now()
        assert (request.headers["Authorization"], asked["retrieveDoppler"], asked["retrieveGpsLoc"]) == (
            "Bearer jwt",
            True,
            True,
        )
        if request.url.path == "/api/retrieve-realtime":
            self.realtime_calls.append(now)
            since = asked["fromCheckpoint"] * 1000
            if since and now - since > HOUR:
                return Response(400, json={"code": "INVALID_CHECKPOINT"})
            fresh = [
                message
                for arrived, time, message in self.messages
                if (arrived >= since if since else time > now - 6 * HOUR)
            ]
            return Response(200, json={"contents": fresh, "checkpoint": now // 1000})
        since, until = (clock.parse_time(asked[name]) for name in ("fromDatetime", "toDatetime"))
        found, at = (
            [message for _, time, message in self.messages if since <= time <= until],
            int(asked["pagination"].get("after", 0)),
        )
        return Response(
            200,
            json={
                "contents": found[at : at + 1],
                "pageInfo": {"hasNextPage": at + 1 < len(found), "endCursor": str(at + 1)},
            },
        )


def test_argos_brings_history_takes_revisions_and_fills_the_gap_after_an_outage(farm, monkeypatch):
    server, start = Cls(), clock.parse_time("2025-06-10")
    now = [start]
    monkeypatch.setattr(clock, "now", lambda: now[0])
    doppler = {"dopplerLocId": 3, "dopplerLocLon": 70.2, "dopplerLocClass": "B", "dopplerLocErrorRadius": 2400.0}
    server.add(start - 9 * DAY, gpsLocLat=-49.1, gpsLocLon=70.2)
    server.add(start - 8 * DAY)
    server.add(start - HOUR, dopplerLocLat=-49.2, dopplerRevision=0, **doppler)
    with local_server(server) as url:

        def poll(after=0, **more):
            now[0] += after
            chosen = settings.ArgosSettings(**ACCOUNT | more, url=f"{url}/api", token_url=f"{url}/token")
            ArgosFeed(chosen, *farm.into).poll()
            return [lat for *_, lat in farm.fixes()]

        with pytest.raises(RemoteError, match="refused the user name"):
            poll(password="wrong")
        assert poll() == [-49.1, -49.2]
        server.add(start - HOUR + 30_000_000, dopplerLocLat=-49.3, dopplerRevision=1, **doppler)
        assert (poll(), len(server.realtime_calls)) == ([-49.1, -49.2], 1)
        assert poll(after=HOUR // 2) == [-49.1, -49.3]

        server.add(start + DAY, gpsLocLat=-49.4, gpsLocLon=70.2)
        with pytest.raises(RemoteError, match="checkpoint has expired"):
            poll(after=3 * DAY)
        assert poll(after=HOUR) == [-49.1, -49.3, -49.4]


def test_a_folders_files_are_read_once_they_are_still_and_again_when_they_change(farm, tmp_path):
    (folder := tmp_path / "in").mkdir()
    feed = FolderFeed(settings.FolderSettings(population="test", path=folder), *farm.into)
    (folder / "a.csv").write_text("animal,time,lon,lat\na,2024-01-01T00:00:00Z,1,5")
    (folder / os.fsdecode(b"B\xf8f.txt")).write_text("Call the vet")
    feed.poll()
    assert farm.fixes() == []
    with (folder / "a.csv").open("a") as file:
        file.write("7\n")
    for _ in range(2):
        feed.poll()
    assert [lat for *_, lat in farm.fixes()] == [57]
    assert ["the file is refused" in reason for reason in farm.reasons()] == [True]

    with (folder / "a.csv").open("a") as file:
        file.write("a,2024-01-02T00:00:00Z,1,58\n")
    feed.poll()
    farm.gateway.waiting = 101
    with pytest.raises(UnavailableError):
        feed.poll()
    farm.gateway.waiting = 0
    feed.poll()
    assert [lat for *_, lat in farm.fixes()] == [57, 58]

    (folder / "collars.csv").write_text("device,animal,start\na,Daisy,2023-01-01\n")
    for _ in range(2):
        feed.poll()
    assert {name for name, *_ in farm.fixes()} == {"Daisy"}


@pytest.fixture
def mosquitto(tmp_path):
    server, passwd = need("a real MQTT server", "mosquitto", "mosquitto_passwd")
    (port,) = free_ports(1)
    subprocess.run([passwd, "-c", "-b", tmp_path / "users", "hill@ttn", "s3cret"], check=True)
    (tmp_path / "conf").write_text(f"user root\nlistener {port} 127.0.0.1\npassword_file {tmp_path}/users\n")
    with subprocess.Popen([server, "-c", tmp_path / "conf"], stderr=subprocess.DEVNULL) as process:
        yield port
        process.terminate()


def subscribed(farm, port, server="things-stack", **more):
    given = {"population": "test", "application": "hill@ttn", "password": "s3cret", "tls": False} | more
    return closing(MqttFeed(settings.MqttSettings(server=server, host="127.0.0.1", port=port, **given), (), *farm.into))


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
    farm, mosquitto, server, topic, wrap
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


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ('password = { env = "ABSENT_SECRET" }', "movebank.1.password: the environment has no ABSENT_SECRET"),
        ('password = "s3cret"\nurl = "http://example.org"', "must start with https://"),
        ('password = "s3cret"\npasword = "s3cret"', "movebank.1.pasword: Extra inputs"),
    ],
)
def test_a_bad_feeds_file_is_refused_without_showing_a_password(tmp_path, more, cause):
    (tmp_path / "feeds.toml").write_text(f'[[movebank]]\npopulation = "a"\nstudy = 1\nusername = "ann"\n{more}')
    with pytest.raises(InputError, match=cause) as refusal:
        load_file(settings.Feeds, tmp_path / "feeds.toml")
    assert "s3cret" not in str(refusal.value)
