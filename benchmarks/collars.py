"""Posts a fleet's fixes to a running service on time, and watches the store for what they give.

In each request one collar has its second low battery reading, which opens an alert. It is the request's probe.
"""

import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import polars as pl
from sqlalchemy import select

from benchmarks.fleet import Fleet
from ethostream.services.pipeline.smoother import POSITIONS, SMOOTHER
from ethostream.streams.core.rows import Rows
from ethostream.streams.store.schema.alerts import alerts
from ethostream.streams.store.sql_arrays import among
from tests.support.service import Population

SENDERS, LOOK_S, PATIENCE_S = 8, 0.05, 60.0


class Request(NamedTuple):
    body: bytes
    probe: int
    time: int
    """Of the probe's fix."""


class Waits(NamedTuple):
    """Seconds from when each request was due to be sent. Infinite for what never came."""

    positions: np.ndarray
    alerts: np.ndarray
    refused: int


class Collars:
    def __init__(self, fleet: Fleet, population: Population, number: int, batch: int, first_minute: int) -> None:
        self.fleet, self.population, self.number = fleet, population, number
        self.batch, self.first_minute = batch, first_minute
        self.headers = {"Authorization": f"Bearer {population.service.token('ingest')}"}

    def fixes(self, minute: int, collars: slice) -> Rows:
        fixes = self.fleet.fixes(minute, collars)
        place = np.arange(len(self.fleet.keys))[collars] % self.batch
        fixes["battery_pct"][place <= minute + 1 - self.first_minute] = 5
        return fixes

    def requests(self, minute: int, every: int = 1) -> list[Request]:
        """From all collars, or in only one of `every` so many requests."""
        fixes, place, found = self.fixes(minute, slice(None)), minute - self.first_minute, []
        columns = {name: fixes[name].copy() for name in ("lon", "lat", "hdop", "battery_pct")}
        times = pl.Series(fixes["time"].copy()).cast(pl.Datetime("us")).dt.strftime("%Y-%m-%dT%H:%M:%SZ")
        table = pl.DataFrame({"animal": self.fleet.names, "time": times, **columns})
        for start in range(0, len(fixes) - place, every * self.batch):
            probe = fixes[start + place][["animal", "time"]].tolist()
            found.append(Request(table.slice(start, self.batch).write_json().encode(), *probe))
        return found

    def send(self, requests: list[Request], seconds: float, look_s: float = LOOK_S) -> Waits:
        """Evenly over so many seconds, however the service copes."""
        due = time.monotonic() + np.arange(len(requests)) * seconds / len(requests)
        seen = np.full((2, len(requests)), np.inf)
        with ThreadPoolExecutor(SENDERS) as senders:
            answers = senders.map(self._post, requests, due)
            while np.isinf(seen).any() and time.monotonic() < due[-1] + PATIENCE_S:
                time.sleep(look_s)
                self._look(requests, seen, np.isinf(seen) & (due < time.monotonic()))
            return Waits(*(seen - due), refused=list(answers).count(False))

    def _post(self, request: Request, due: float) -> bool:
        time.sleep(max(due - time.monotonic(), 0))
        answer = self.population.service.client.post(
            f"{self.population.root}/fixes", content=request.body, headers=self.headers
        )
        return answer.status_code == 200 and not answer.json()["rejected"]

    def _look(self, requests: list[Request], seen: np.ndarray, awaited: np.ndarray) -> None:
        unplaced, unalerted = (np.flatnonzero(row).tolist() for row in awaited)
        with self.population.service.store.reading() as db:
            latest = db.population(self.number).latest(SMOOTHER, POSITIONS, [requests[at].probe for at in unplaced])
            probes = among(db.connection, alerts.c.animal, [requests[at].probe for at in unalerted])
            own = (alerts.c.population == self.number, alerts.c.kind == "battery")
            alerted = set(db.connection.scalars(select(alerts.c.animal).where(*own, probes)))
        placed, now = dict(latest[["animal", "time"]].tolist()), time.monotonic()
        seen[0, [at for at in unplaced if placed.get(requests[at].probe, 0) >= requests[at].time]] = now
        seen[1, [at for at in unalerted if requests[at].probe in alerted]] = now
