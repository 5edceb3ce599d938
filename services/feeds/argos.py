"""Polls the telemetry API of CLS for Argos and Kinéis fixes."""

import time
from collections.abc import Iterator
from typing import Any

import httpx

from ethostream.models.parameters import DAY, SECOND
from ethostream.services.base import clock, http
from ethostream.services.base.errors import RemoteError
from ethostream.services.feeds.feed import PROBE_S, Feed
from ethostream.services.feeds.settings import ArgosSettings
from ethostream.services.inputs.records.arrivals import Arrivals
from ethostream.services.inputs.records.gateway import Gateway

WANTED = {"retrieveDoppler": True, "retrieveGpsLoc": True, "datetimeFormat": "DATETIME"}
MESSAGES_A_PAGE = 1000
OVERLAP = DAY
"""Messages reach CLS, and fixes are revised, hours after their time."""
WINDOW = 3 * DAY
"""History is asked for this much at a time, the newest first. A restart reads at most so much again."""
GAP = "gap since "
"""Before its start, the cursor that holds the end of a span of history that has yet to be read."""
PAUSE_S, LONGEST_TURN_S, LONGEST_PAGE_S, RETRY_S = 0.2, 30, 120, 30


class ArgosFeed(Feed):
    """New messages come first at each poll, and history is read in the time between."""

    def __init__(self, settings: ArgosSettings, gateway: Gateway, population: int) -> None:
        super().__init__(settings.name, gateway, population)
        self.settings = settings
        self.next_pages: dict[tuple[int, int], str] = {}
        """For each window that is partly read, CLS's cursor of its next page."""

    def poll(self) -> float:
        if not self._due_in_s() or self.recall_all(GAP):
            with http.client(base_url=self.settings.url) as client:
                client.headers["Authorization"] = f"Bearer {self._token(client)}"
                if not self._due_in_s():
                    self._copy_news(client)
            self._copy_history(client.headers)
        return PAUSE_S if self.recall_all(GAP) else self._due_in_s()

    def probe(self) -> str:
        with http.client(PROBE_S, PROBE_S) as client:
            self._token(client)
        return "CLS has accepted the user name and password."

    def _due_in_s(self) -> float:
        polled, now = self.recall_time("polled"), clock.now()
        return max(polled + self.settings.every - now, 0) / SECOND if polled and polled <= now else 0

    def _copy_news(self, client: httpx.Client) -> None:
        started, polled, checkpoint = clock.now(), self.recall_time("polled"), self.recall("checkpoint")
        response = client.post("retrieve-realtime", json=WANTED | {"fromCheckpoint": checkpoint or 0})
        if checkpoint is not None and response.status_code == 400 and "INVALID_CHECKPOINT" in response.text:
            self.remember("checkpoint", None)
            raise RemoteError("the checkpoint has expired, so the next poll fills the gap", retry_after_s=60)
        answer = http.check(response).json()
        self._take(answer)
        if checkpoint is None:
            self.remember(f"{GAP}{polled - OVERLAP if polled else started - self.settings.history}", started)
        self.remember("checkpoint", int(answer["checkpoint"]))
        self.remember("polled", started)

    def _copy_history(self, headers: httpx.Headers) -> None:
        until = time.monotonic() + LONGEST_TURN_S
        try:
            with http.client(
                LONGEST_PAGE_S, LONGEST_TURN_S + LONGEST_PAGE_S, base_url=self.settings.url, headers=headers
            ) as client:
                while (gaps := self.recall_all(GAP)) and self._due_in_s() and time.monotonic() < until:
                    self._copy_page(client, *max((end, int(start)) for start, end in gaps.items()))
                    time.sleep(PAUSE_S)
        except RemoteError as error:
            wait_s = min(error.retry_after_s or RETRY_S, self._due_in_s())
            raise RemoteError(f"new fixes come, but the history waits: {error}", max(wait_s, PAUSE_S)) from None

    def _copy_page(self, client: httpx.Client, end: int, gap_start: int) -> None:
        window = max(gap_start, end - WINDOW), end
        extent = {"fromDatetime": _milliseconds(window[0]), "toDatetime": _milliseconds(end)}
        after = self.next_pages.get(window)
        page = {"first": MESSAGES_A_PAGE} | ({} if after is None else {"after": after})
        response = client.post("retrieve-bulk", json={**WANTED, **extent, "pagination": page})
        if response.status_code == 400:  # The cursor may have expired.
            self.next_pages.pop(window, None)
        answer = http.check(response).json()
        self._take(answer)
        if not answer["pageInfo"]["hasNextPage"]:
            self.next_pages.pop(window, None)
            self.remember(f"{GAP}{gap_start}", window[0] if window[0] > gap_start else None)
        elif answer["pageInfo"]["endCursor"] == after:
            raise RemoteError("the server gives the same page again")
        else:
            self.next_pages[window] = answer["pageInfo"]["endCursor"]

    def _token(self, client: httpx.Client) -> str:
        form = {"grant_type": "password", "client_id": "api-telemetry", "username": self.settings.username}
        response = client.post(
            self.settings.token_url, data=form | {"password": self.settings.password.get_secret_value()}
        )
        try:
            return str(http.check(response).json()["access_token"])
        except (ValueError, LookupError, TypeError):
            raise RemoteError("the server's answer holds no access token") from None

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


def _milliseconds(moment: int) -> str:
    return clock.to_datetime(moment).isoformat(timespec="milliseconds").replace("+00:00", "Z")
