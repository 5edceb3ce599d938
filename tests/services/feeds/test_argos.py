"""The Argos feed, against a local server that behaves as an integrator's documents say."""

import json
from urllib.parse import parse_qs

import pytest
from httpx import Response

from ethostream.models.parameters import DAY, HOUR
from ethostream.services.base import clock
from ethostream.services.base.errors import RemoteError
from ethostream.services.feeds import argos, settings
from ethostream.services.feeds.argos import ArgosFeed
from tests.support.feeds import ACCOUNT
from tests.support.web import local_server


class Cls:
    def __init__(self):
        self.messages, self.realtime_calls, self.pages, self.failing_page = [], [], [], None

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
        assert asked["datetimeFormat"] == "DATETIME"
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
        if found[at : at + 1] == [self.failing_page]:
            return Response(429, headers={"Retry-After": "3000"})
        self.pages += found[at : at + 1]
        return Response(
            200,
            json={
                "contents": found[at : at + 1],
                "pageInfo": {"hasNextPage": at + 1 < len(found), "endCursor": str(at + 1)},
            },
        )


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(argos, "PAUSE_S", 0)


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


def test_history_that_fails_keeps_its_place_and_holds_up_no_new_fix(farm, monkeypatch):
    server, start = Cls(), clock.parse_time("2025-06-10")
    now = [start]
    monkeypatch.setattr(clock, "now", lambda: now[0])
    for lat, age in enumerate([2 * DAY, 9 * DAY - HOUR, 9 * DAY - 2 * HOUR], 1):
        server.add(start - age, gpsLocLat=lat, gpsLocLon=70)
    server.failing_page = server.messages[2][2]
    with local_server(server) as url:
        chosen = settings.ArgosSettings(**ACCOUNT, url=f"{url}/api", token_url=f"{url}/token")
        for lat in (4, 5):
            now[0] += HOUR // 2
            server.add(now[0] - 1, gpsLocLat=lat, gpsLocLon=70)
            # A new feed each time, as after a restart.
            with pytest.raises(RemoteError, match="history waits") as failure:
                (feed := ArgosFeed(chosen, *farm.into)).poll()
            assert failure.value.retry_after_s <= 600
            assert farm.fixes()[-1][2] == lat
        server.failing_page = None
        assert feed.poll() == 600
    assert [lat for *_, lat in farm.fixes()] == [2, 3, 1, 4, 5]
    assert [page["gpsLocLat"] for page in server.pages] == [1, 4, 2, 2, 3]


def test_an_account_is_tried_without_taking_anything(farm):
    with local_server(server := Cls()) as url:

        def probe(password):
            own = settings.ArgosSettings(**ACCOUNT | {"password": password}, url=f"{url}/api", token_url=f"{url}/token")
            return ArgosFeed(own, *farm.into).probe()

        assert "accepted" in probe("s3cret")
        with pytest.raises(RemoteError, match="refused the user name and password"):
            probe("wrong")
    assert server.realtime_calls == []
