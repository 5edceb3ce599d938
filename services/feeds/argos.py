"""Polls the telemetry API of CLS for Argos and Kinéis fixes."""

from collections.abc import Iterator
from typing import Any

import httpx

from ethostream.models.parameters import DAY, SECOND
from ethostream.services.base import clock, http
from ethostream.services.base.errors import RemoteError
from ethostream.services.feeds.feed import Feed
from ethostream.services.feeds.settings import ArgosSettings
from ethostream.services.inputs.records.arrivals import Arrivals
from ethostream.services.inputs.records.gateway import Gateway

WANTED = {"retrieveDoppler": True, "retrieveGpsLoc": True}
MESSAGES_A_PAGE = 1000
OVERLAP = DAY
"""Messages reach CLS, and fixes are revised, hours after their time."""


class ArgosFeed(Feed):
    def __init__(self, settings: ArgosSettings, gateway: Gateway, population: int) -> None:
        super().__init__(f"Argos account {settings.username}", gateway, population)
        self.settings = settings

    def poll(self) -> float:
        started, polled = clock.now(), self.recall("polled")
        if polled and (early := polled + self.settings.every - started) > 0:
            return early / SECOND
        with http.client(base_url=self.settings.url) as client:
            client.headers["Authorization"] = f"Bearer {self._token(client)}"
            if (checkpoint := self.recall("checkpoint")) is None:
                self._copy_since(client, polled - OVERLAP if polled else started - self.settings.history)
            response = client.post("retrieve-realtime", json=WANTED | {"fromCheckpoint": checkpoint or 0})
            if checkpoint is not None and response.status_code == 400 and "INVALID_CHECKPOINT" in response.text:
                self.remember("checkpoint", None)
                raise RemoteError("the checkpoint has expired, so the next poll fills the gap", retry_after_s=60)
            answer = http.check(response).json()
        self._take(answer)
        self.remember("checkpoint", int(answer["checkpoint"]))
        self.remember("polled", started)
        return self.settings.every / SECOND

    def _token(self, client: httpx.Client) -> str:
        form = {"grant_type": "password", "client_id": "api-telemetry", "username": self.settings.username}
        response = client.post(
            self.settings.token_url, data=form | {"password": self.settings.password.get_secret_value()}
        )
        return str(http.check(response).json()["access_token"])

    def _copy_since(self, client: httpx.Client, since: int) -> None:
        extent = {"fromDatetime": _milliseconds(since), "toDatetime": _milliseconds(clock.now())}
        page: dict[str, object] = {"first": MESSAGES_A_PAGE}
        while True:
            answer = http.check(client.post("retrieve-bulk", json={**WANTED, **extent, "pagination": page})).json()
            self._take(answer)
            if not answer["pageInfo"]["hasNextPage"]:
                return
            page["after"] = answer["pageInfo"]["endCursor"]

    def _take(self, answer: dict[str, Any]) -> None:
        arrivals = Arrivals(self.name)
        for message in answer.get("contents") or ():
            if not self.settings.devices or str(message.get("deviceRef")) in self.settings.devices:
                arrivals.add_message(_fixes, message)
        self.accept(arrivals.submission())


def _fixes(message: dict[str, Any], arrived: int) -> Iterator[dict[str, Any]]:
    device, value = {"device": message.get("deviceRef")}, message.get
    if value("gpsLocLat") is not None:
        yield device | {"time": value("gpsLocDatetime"), "lon": value("gpsLocLon"), "lat": value("gpsLocLat")}
    if value("dopplerLocLat") is not None:
        radius = value("dopplerLocErrorRadius")
        yield device | {
            "time": value("dopplerDatetime"),
            "lon": value("dopplerLocLon"),
            "lat": value("dopplerLocLat"),
            "argos_class": value("dopplerLocClass") or "Z",
            "semi_major_m": radius,
            "semi_minor_m": radius,
            "orientation_deg": 0,
            "location_id": value("dopplerLocId"),
            "revision": value("dopplerRevision"),
        }
    elif value("gpsLocLat") is None:
        yield device | {"time": value("msgDatetime"), "lon": None, "lat": None}


def _milliseconds(time: int) -> str:
    return clock.to_datetime(time).isoformat(timespec="milliseconds").replace("+00:00", "Z")
