"""Who is told what, and that it gets there."""

import email
import email.policy
import hashlib
import hmac
import json
import re
from contextlib import suppress

import numpy as np
import pytest
from aiosmtpd.controller import Controller
from httpx import Response

from ethostream.models.parameters import DAY, HOUR, MINUTE, SECOND
from ethostream.services.base import clock
from ethostream.services.base.errors import RemoteError
from ethostream.services.notify.notifier import notify
from ethostream.services.notify.settings import Receiver
from ethostream.services.populations import alerts, zones
from ethostream.services.profiles import load_profile
from ethostream.services.simulation.tracks import START
from ethostream.streams.core.rows import EARLIEST
from tests.support.broker import free_ports, wait_until
from tests.support.command import ethostream
from tests.support.farm import Farm, east
from tests.support.service import Service
from tests.support.tracks import changed
from tests.support.web import local_server
from tests.support.zones import paddock, square

COWS = [f"cow-{number}" for number in range(20)]


class Phone:
    """A webhook's far end."""

    def __init__(self):
        self.requests, self.status = [], 200

    def __call__(self, request):
        if self.status == 200:
            self.requests.append(request)
        return Response(self.status)

    @property
    def messages(self):
        return [json.loads(request.content) for request in self.requests]

    @property
    def titles(self):
        return [message["title"] for message in self.messages]


@pytest.fixture
def phone():
    phone = Phone()
    with local_server(phone) as phone.url:
        yield phone


class Night(Farm):
    """A farm in Madrid, an hour ahead of UTC, on a clock that the test moves."""

    def live(self, fixes, until_minute, step=5):
        """Each fix arrives at its time."""
        while self.now < START + until_minute * MINUTE:
            before, self.now = self.now, self.now + step * MINUTE
            self.feed({"fixes": fixes[(fixes["time"] > before) & (fixes["time"] <= self.now)]}, as_of=self.now)
            self.notify()

    def notify(self):
        for _ in range(2):
            with suppress(RemoteError):
                notify(self.store, self.receiver)
            self.now += 31 * SECOND
        self.now -= 62 * SECOND


@pytest.fixture
def night(tmp_path, phone, monkeypatch):
    profile = changed(
        load_profile("cattle"), time_zone="Europe/Madrid", classifier=None, tracker=None, spots=None, patterns=None
    )
    night = Night(tmp_path / "store", profile, [*COWS, "a", "b"]).change(zones.add, [paddock()], EARLIEST)
    night.now = START - 5 * MINUTE
    night.tell = lambda **more: setattr(night, "receiver", Receiver(name="r", webhook=phone.url, secret="k3y", **more))
    night.tell()
    monkeypatch.setattr(clock, "now", lambda: night.now)
    return night


STAYS_OUT = east(200, *[400] * 40)
FLAT = east(*range(0, 200, 2), battery_pct=5, name="b")


def test_twenty_cows_through_one_gate_make_one_message_and_its_end_another(night, phone):
    night.tell(remind_every=False)
    waves = [east(*[200] * (1 + number % 3), 400, 420, 430, *[200] * 4, name=name) for number, name in enumerate(COWS)]
    night.live(np.concatenate(waves), 60)
    assert phone.titles == ["URGENT, test: 7 animals over a fence", "test: no longer 20 animals over a fence"]
    body = phone.messages[0]["body"]
    assert "Mon 04 Jan 01:05 CET: It is 1" in body
    assert "openstreetmap.org/?mlat=50.0000" in body
    assert all(name in body for name in COWS[::3])


def test_a_webhook_is_signed(night, phone):
    night.live(STAYS_OUT, 10)
    (request,) = phone.requests
    signed = f"{request.headers['Ethostream-Timestamp']}.".encode() + request.content
    assert request.headers["Ethostream-Signature"] == f"sha256={hmac.new(b'k3y', signed, hashlib.sha256).hexdigest()}"


def test_reminders_go_on_until_it_is_acknowledged(night, phone):
    night.live(STAYS_OUT, 75)
    assert [message["occasion"] for message in phone.messages] == ["opened", "reminder", "reminder"]
    night.acknowledge(phone.messages[0]["alerts"][0]["id"]).live(STAYS_OUT, 150, step=15)
    assert len(phone.messages) == 3


def test_a_reminder_says_how_far_the_animal_has_got_and_links_to_where_it_is(night, phone):
    fixes = east(200, *range(400, 2000, 100))
    night.live(fixes, 45)
    assert re.search(
        r"It is (19|20)\d m outside Home\. At its last fix, .* 01:40 CET, it was (79|80)\d m over",
        phone.messages[1]["body"],
    )
    assert f"mlon={fixes['lon'][8]:.5f}" in phone.messages[1]["body"]


def test_a_replay_a_rewind_and_reprocessing_page_nobody_twice(night, phone):
    night.live(STAYS_OUT[STAYS_OUT["time"] != START + 5 * MINUTE], 20)
    night.feed({"fixes": STAYS_OUT[:5]}, as_of=night.now).notify()
    with night.handle.writing() as stored:
        stored.reprocess(stored.profile, night.plan.outputs)
        stored.jobs.mark_stale("alerts")
    night.engine.run_jobs()
    night.notify()
    night.feed({}, as_of=night.now).notify()
    assert len(phone.messages) == 1
    assert night.minutes("fence") == [("a", 10, None)]


def test_an_animal_that_follows_an_acknowledged_one_is_news(night, phone):
    fixes = np.concatenate([STAYS_OUT, east(*[200] * 4, 400, 410, 420, name="b")])
    night.live(fixes, 10)
    night.acknowledge(phone.messages[0]["alerts"][0]["id"]).live(fixes, 30)
    assert [[alert["animal"] for alert in message["alerts"]] for message in phone.messages] == [["a"], ["b"]]


def test_an_alert_that_late_fixes_reopen_is_told_again(night, phone):
    fixes = east(200, 400, 400, 200, 200, 200)
    night.live(fixes, 25)
    late = east(400, 410)
    late["time"] += 23 * MINUTE - np.array([0, 4 * MINUTE])
    night.feed({"fixes": late}, as_of=night.now).notify()
    assert [message["occasion"] for message in phone.messages] == ["opened", "closed", "opened"]


def test_an_urgent_alert_that_still_goes_on_pages_after_an_outage_also_at_digest_time(night, phone):
    night.now = START + 30 * HOUR
    night.feed({"fixes": east(200, *range(400, 5800, 15))}, as_of=night.now).notify()
    assert phone.titles == ["URGENT, test: 1 animal over a fence"]


def test_a_receiver_that_was_down_gets_its_messages_in_order_and_no_stale_reminders(night, phone):
    phone.status, fixes = 500, east(200, *[400] * 20, *[200] * 12)
    night.live(fixes, 120, step=15)
    phone.status = 200
    night.live(fixes, 135, step=15)
    assert [message["occasion"] for message in phone.messages] == ["opened", "closed"]


def test_an_import_and_what_is_long_over_page_nobody(night, phone):
    night.now = START + 30 * DAY
    night.feed({"fixes": STAYS_OUT}, as_of=night.now).notify()
    over = east(200, 400, 420, *[200] * 30, name="b")
    over["time"] += 30 * DAY - 150 * MINUTE
    night.feed({"fixes": over}, as_of=night.now).notify()
    assert (len(night.alerts("fence")), phone.messages) == (2, [])


def test_what_is_not_urgent_waits_for_the_morning_digest(night, phone):
    night.live(FLAT, 345, step=35)
    assert phone.messages == []
    night.live(FLAT, 480, step=30)
    assert phone.titles == ["test: digest: 1 animal low on battery"]


def test_quiet_hours_hold_back_all_but_the_urgent(night, phone):
    night.tell(at_once="all", quiet_hours=("22:00", "02:00"), remind_every=False)
    night.live(np.concatenate([STAYS_OUT, FLAT]), 55, step=10)
    assert phone.titles == ["URGENT, test: 1 animal over a fence"]
    night.live(np.concatenate([STAYS_OUT, FLAT]), 65, step=10)
    assert phone.titles[1:] == ["test: 1 animal low on battery"]


def test_a_whole_feed_going_quiet_is_one_message(night, phone):
    night.tell(at_once="all", digest_at=False)
    fixes = np.concatenate([east(*range(0, 280, 4), name=name) for name in COWS])
    night.live(fixes, 20 * 60, step=120)
    assert phone.titles == ["test: 20 animals silent"]


@pytest.mark.parametrize("routing", [{"kinds": ["immobile"]}, {"populations": ["other"]}, {"at_once": "none"}])
def test_a_receiver_gets_only_what_it_asks_for(night, phone, routing):
    night.tell(**routing)
    night.live(STAYS_OUT, 15)
    assert (len(night.alerts()), phone.messages) == (1, [])


def test_a_mute_holds_until_its_time(night, phone):
    night.live(STAYS_OUT, 0)
    night.change(alerts.mute, "a", "fence", START + HOUR).live(STAYS_OUT, 45, step=15)
    assert phone.messages == []
    night.live(STAYS_OUT, 60, step=15)
    assert len(phone.messages) == 1


def test_earthranger_gets_an_event_for_each_animal(night, phone):
    night.receiver = Receiver(name="park", earthranger=phone.url, token="t0k")
    night.live(np.concatenate([STAYS_OUT, east(200, 200, *[400] * 30, name="b")]), 60)
    assert {(each.url.path, each.headers["Authorization"]) for each in phone.requests} == {
        ("/api/v1.0/activity/events", "Bearer t0k")
    }
    assert phone.titles == ["a is over a fence", "b is over a fence"]
    event = phone.messages[0]
    assert (event["event_type"], event["priority"], event["time"]) == ("geofence_break", 300, "2016-01-04T00:10:00Z")
    assert event["location"] == pytest.approx({"latitude": 50, "longitude": 10.0056}, abs=1e-4)
    # EarthRanger drops keys that are not in the event type's schema.
    assert (sorted(event["event_details"]), " m " in event["event_details"]["details"]) == (["details", "name"], True)


@pytest.fixture
def mailbox():
    class Handler(list):
        async def handle_DATA(self, server, session, envelope):  # noqa: N802
            self.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    handler, (port,) = Handler(), free_ports(1)
    handler.address = f"mailto://127.0.0.1:{port}?from=farm@example.org&to=me@example.org"
    controller = Controller(handler, hostname="127.0.0.1", port=port)
    controller.start()
    yield handler
    controller.stop()


def test_the_service_delivers_through_a_crash_and_a_receiver_that_is_down_and_keeps_its_secrets(
    tmp_path, phone, mailbox
):
    (tmp_path / "receivers.toml").write_text(
        f'[heartbeat]\nurl = "{phone.url}/beat/s3cret"\nevery = "1 s"\n'
        f'[[receiver]]\nname = "mail"\napprise = "{mailbox.address}"\ngather = "1 s"\n'
        f'[[receiver]]\nname = "hook"\nwebhook = "{phone.url}/s3cret"\nsecret = "s3cret"\ngather = "1 s"\n'
    )
    with Service(tmp_path) as service:
        herd, name, phone.status = service.population("hill"), "<b>Bœuf</b>\r\nBcc: x", 500
        service.start("--receivers", tmp_path / "receivers.toml", "--no-learning")
        start = clock.now() - 20 * MINUTE
        zone = {"type": "Feature", "properties": {"name": "Home"}, "geometry": square(0, 0, 300).__geo_interface__}
        assert herd.post("zones", zone, params={"start": clock.format_time(start)}).json()["zones"] == ["Home"]
        places = enumerate(STAYS_OUT[:4][["lon", "lat"]].tolist())
        herd.post(
            "fixes",
            [
                {"animal": name, "time": (start + 5 * MINUTE * n) // SECOND + 1, "lon": lon, "lat": lat}
                for n, (lon, lat) in places
            ],
        )

        wait_until(
            lambda: mailbox and any(each["problem"] for each in herd.get("notifications")), "a mail, and a failure"
        )
        assert mailbox[0]["Subject"] == "URGENT, hill: 1 animal over a fence"
        assert (mailbox[0].get_content_type(), mailbox[0]["Bcc"]) == ("text/plain", None)
        assert mailbox[0].get_content().startswith("<b>Bœuf</b>")
        shown = [service.client.get(path).text for path in ("/api/v1/status", "/metrics", f"{herd.root}/notifications")]
        assert "answered 500" in shown[0]

        service.server.kill()
        phone.status = 200
        service.server.start()
        service.wait_for_start()
        wait_until(lambda: all(each["sent"] for each in herd.get("notifications")), "the webhook to get through")
        wait_until(lambda: any(request.method == "GET" for request in phone.requests), "a heartbeat")
        assert (len(mailbox), [request.method for request in phone.requests].count("POST")) == (1, 1)
        assert "s3cret" not in "".join([*shown, service.log.read_text()])

        (alert,) = herd.get("alerts", open=True)
        service.command("alert", "ack", "hill", alert["id"])
        herd.post("mutes", {"kind": "silent", "until": clock.format_time(start + DAY)}, status=204)
        assert herd.get("alerts")[0]["acknowledged"]
        assert "outside Home" in service.command("alert", "list", "hill")
        assert [each["kind"] for each in herd.request("GET", "mutes").json()] == ["silent"]
        herd.post("alerts/acknowledged", [alert["id"] + 1], status=409)
        herd.post("moves", {"zone": "Absent"}, status=409)
        service.command("move", "hill", "Home", "--grace", "1 h", "--on", clock.format_time(start))
        assert herd.get("alerts") == []
        herd.post("moves", {}, status=422)
        herd.post("moves", {"zones": ["Home"]}, status=204)
        herd.request("DELETE", "moves", status=204)
        assert [bool(each["end"]) for each in herd.request("GET", "moves").json()] == [True, True]
        assert len(service.command("move", "hill").splitlines()) == 2
        herd.post("absences/transit", {"animals": ["Absent"]}, status=409)
        herd.post("absences/store", {"collars": [name]}, status=204)
        assert "In store from" in service.command("alert", "list", "hill")
        service.command("in-transit", "hill", name, "--for", "1 h")
        assert [each["kind"] for each in herd.request("GET", "absences").json()] == ["transit"]
        service.command("in-store", "hill", name, "--end")
        assert herd.request("GET", "absences").json() == []
        service.command("zone", "remove", "hill", "Home")
        assert herd.request("GET", "zones").json()["features"] == []


def test_one_command_sends_a_test_message_and_names_the_receiver_that_fails(tmp_path, mailbox):
    (tmp_path / "receivers.toml").write_text(
        f'[[receiver]]\nname = "mail"\napprise = "{mailbox.address}"\n'
        f'[[receiver]]\nname = "gone"\napprise = "json://127.0.0.1:{free_ports(1)[0]}/s3cret"\n'
    )
    done = ethostream("alert", "test", tmp_path / "receivers.toml")
    assert (done.returncode, done.stdout, len(mailbox)) == (1, "mail: sent\n", 1)
    assert done.stderr.startswith("ethostream: gone: Apprise could not send it")
    assert "s3cret" not in done.stderr
