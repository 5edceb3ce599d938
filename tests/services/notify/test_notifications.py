"""Who is told what, and that it gets there."""

import email
import email.policy
import hashlib
import hmac

import numpy as np
import pytest
from aiosmtpd.controller import Controller

from ethostream.models.parameters import DAY, HOUR, MINUTE, SECOND
from ethostream.services.base import clock
from ethostream.services.populations import alerts
from ethostream.services.simulation.tracks import START
from tests.support.broker import free_ports, wait_until
from tests.support.command import ethostream
from tests.support.farm import east
from tests.support.notifying import COWS, FLAT, STAYS_OUT
from tests.support.service import Service
from tests.support.zones import square


def test_twenty_cows_through_one_gate_make_one_message_and_its_end_another(night, phone):
    night.tell(remind_every=False)
    waves = [east(*[200] * (1 + number % 3), 400, 420, 430, *[200] * 4, name=name) for number, name in enumerate(COWS)]
    night.live(np.concatenate(waves), 60)
    assert phone.titles == [
        "URGENT, test: cow-0, cow-12 and 5 more are over a fence",
        "test: cow-0, cow-1 and 18 more are no longer over a fence",
    ]
    body = phone.messages[0]["body"]
    assert "Mon 4 Jan 01:05 CET: It is 1" in body
    assert "openstreetmap.org/?mlat=50.0000" in body
    assert f"https://farm.example.org/#population=test&alert={phone.messages[0]['alerts'][0]['id']}" in body
    assert all(name in body for name in COWS[::3])


def test_a_webhook_is_signed(night, phone):
    night.live(STAYS_OUT, 10)
    (request,) = phone.requests
    signed = f"{request.headers['Ethostream-Timestamp']}.".encode() + request.content
    assert request.headers["Ethostream-Signature"] == f"sha256={hmac.new(b'k3y', signed, hashlib.sha256).hexdigest()}"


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
    assert phone.titles == ["URGENT, test: a is over a fence"]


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
    assert phone.titles == ["test: digest: b low on battery"]


def test_quiet_hours_hold_back_all_but_the_urgent(night, phone):
    night.tell(at_once="all", quiet_hours=("22:00", "02:00"), remind_every=False)
    night.live(np.concatenate([STAYS_OUT, FLAT]), 55, step=10)
    assert phone.titles == ["URGENT, test: a is over a fence"]
    night.live(np.concatenate([STAYS_OUT, FLAT]), 65, step=10)
    assert phone.titles[1:] == ["test: b is low on battery"]


def test_a_whole_feed_going_quiet_is_one_message(night, phone):
    night.tell(at_once="all", digest_at=False)
    fixes = np.concatenate([east(*range(0, 280, 4), name=name) for name in COWS])
    night.live(fixes, 20 * 60, step=120)
    assert [(each["occasion"], len(each["alerts"])) for each in phone.messages] == [("opened", 20)]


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
    night.tell(webhook=None, earthranger=phone.url, token="t0k")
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
        f'[[receiver]]\nname = "mail"\napprise = "{mailbox.address}"\ngather = "1 s"\ndigest_at = false\n'
        f'[[receiver]]\nname = "hook"\nwebhook = "{phone.url}/s3cret"\nsecret = "s3cret"\n'
        'gather = "1 s"\ndigest_at = false\n'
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
        assert mailbox[0]["Subject"] == "URGENT, hill: <b>Bœuf</b> Bcc: x is over a fence"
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
