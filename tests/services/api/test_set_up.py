"""Settings and access through the API: who may change them, and that no secret comes back."""

import pytest

from ethostream.models.parameters import DAY
from ethostream.services.base import clock
from tests.support.broker import wait_until
from tests.support.console import break_out
from tests.support.notifying import Phone
from tests.support.web import local_server


@pytest.fixture
def ask(service):
    """Makes a request, and at the end removes the feeds and receivers that the test has left."""

    def request(method, path, body=None, status=200, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        response = service.client.request(method, f"/api/v1/{path}", json=body, headers=headers)
        assert response.status_code == status, response.text
        assert "s3cret" not in response.text
        return response.json() if response.content else None

    yield request
    for each in request("GET", "settings")["connections"]:
        request("DELETE", f"settings/{each['kind']}/{each['id']}", status=204)


MQTT = {"server": "chirpstack", "host": "127.0.0.1", "application": "x", "password": "s3cret"}


@pytest.mark.parametrize(
    ("kind", "table", "cause"),
    [
        ("folder", {"path": "."}, "should be 'mqtt'"),
        ("mqtt", MQTT | {"password": {"env": "HOME"}}, "only in the service's own files"),
        ("mqtt", MQTT | {"ca_file": "ca.pem"}, "only in the service's own files"),
        ("mqtt", MQTT | {"population": "absent"}, "no population called absent"),
        ("mqtt", MQTT | {"port": "s3cret"}, "port: Input should be a valid integer"),
        ("mqtt", MQTT | {"application": "a\0"}, "cannot be printed"),
        ("kafka", {"topic": "t"}, "needs its servers"),
        ("kafka", {"topic": "t", "servers": "127.0.0.1:1", "security": {"key_file": "k"}}, "own files"),
        ("receiver", {"apprise": "s3cret"}, "does not understand"),
        ("receiver", {"apprise": "json://127.0.0.1:1?template=notes.txt"}, "only in the receivers file"),
        ("receiver", {"webhook": "http://127.0.0.1:1"}, "needs a secret"),
        ("receiver", {"apprise": "json://127.0.0.1:1", "digest_at": "07:00Z"}, "name none"),
    ],
)
def test_bad_settings_are_refused_with_their_cause_and_nothing_is_kept(ask, herd, kind, table, cause):
    own = {"name": "r"} if kind == "receiver" else {"population": herd.name}
    assert cause in ask("POST", f"settings/{kind}", own | table, 422)["detail"]
    assert ask("GET", "settings")["connections"] == []


def test_a_secret_stays_through_a_change_but_follows_no_new_address(ask, herd):
    feed = MQTT | {"population": herd.name, "port": 1, "tls": False}
    path = f"settings/mqtt/{ask('POST', 'settings/mqtt', feed, 201)['id']}"
    ask("POST", "settings/mqtt", feed, 409)
    (shown,) = ask("GET", "settings")["connections"]
    ask("PUT", path, shown["values"] | {"username": "me"}, 204)
    assert ask("GET", "settings")["connections"][0]["secrets"] == shown["secrets"] == ["password"]
    for moved in ({"host": "localhost"}, {"port": 2}):
        assert "give the password again" in ask("PUT", path, shown["values"] | moved, 422)["detail"]
        ask("POST", f"settings/mqtt/test?id={shown['id']}", shown["values"] | moved, 422)
    assert "cannot be reached" in ask("POST", "settings/mqtt/test", feed, 422)["detail"]
    assert "s3cret" not in herd.service.log.read_text()


def test_a_receiver_starts_at_once_keeps_what_it_has_heard_when_renamed_and_leaves_no_trouble_behind(ask, herd):
    def state():
        (receiver,) = ask("GET", "status")["receivers"]
        return receiver["name"], bool(receiver["problem"]), bool(receiver["last_success"])

    with local_server(phone := Phone()) as url:
        table = {"name": "old", "populations": [herd.name], "gather": "1 s", "digest_at": False}
        number = ask("POST", "settings/receiver", table | {"webhook": f"{url}/s3cret", "secret": "s3cret"}, 201)["id"]
        assert state() == ("receiver old", False, False)
        phone.status = 500
        break_out(herd, "Daisy")
        wait_until(lambda: herd.request("GET", "pictures/health").json()["unsent"], "a failure")
        phone.status = 200
        ask("PUT", f"settings/receiver/{number}", table | {"name": "new"}, 204)
        wait_until(lambda: state() == ("receiver new", False, True), "the message")
        assert [(each["receiver"], each["sent"]) for each in herd.get("notifications")] == [("new", True)]

    with herd.service.store.writing() as db:
        db.population(db.population_ids()[herd.name]).outbox.add("renamed in its file", [("title", "{}")], clock.now())
        db.outbox.note_attempt(db.outbox.unsent("renamed in its file")[0].id, clock.now(), "down", clock.now())
    assert herd.request("GET", "pictures/health").json()["unsent"] == 0


def test_an_admin_of_one_population_gives_and_ends_access_to_that_one_alone(ask, herd):
    service = herd.service
    own, other = service.token("admin", herd.name), service.population().name
    for population in (None, other):
        ask("POST", "invitations", {"role": "viewer", "population": population, "note": "x"}, 403, own)
    new = {"role": "viewer", "population": herd.name, "note": "the vet"}
    invitation = ask("POST", "invitations", new, 201, own)["invitation"]
    ask("GET", "session", status=401, token=invitation)
    token = ask("POST", "invitations/accepted", status=201, token=invitation)["token"]
    ask("POST", "invitations/accepted", status=401, token=invitation)
    ask("POST", "invitations/accepted", status=401, token=token)
    ask("GET", "tokens", status=403, token=token)
    itself, vet = ask("GET", "tokens", token=own)
    ask("DELETE", f"tokens/{itself['id']}", status=409, token=own)
    ask("DELETE", "tokens/1", status=404, token=own)
    ask("DELETE", f"tokens/{vet['id']}", status=204, token=own)
    ask("GET", "session", status=401, token=token)
    with service.store.writing() as db:
        stale = db.tokens.add("viewer", None, "", clock.now() - 8 * DAY, clock.now() - DAY)
    ask("POST", "invitations/accepted", status=401, token=stale)


def test_a_population_takes_only_a_built_in_profile_and_a_known_time_zone(ask, herd):
    for new, status in (({"profile": "../x.toml"}, 422), ({"time_zone": "Mars"}, 422), ({"name": herd.name}, 409)):
        ask("POST", "populations", {"name": "new", "profile": "sheep"} | new, status)
    herd.request("PATCH", "settings", {"time_zone": "Pacific/Auckland"}, 204)
    assert herd.request("GET", "settings").json()["time_zone"] == "Pacific/Auckland"
    assert "no password" in ask("PATCH", "settings/console", {"address": "https://me:pw@x.org"}, 422)["detail"]
