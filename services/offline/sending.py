"""Sends records to a running service, and waits when it says to."""

import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import httpx
import numpy as np
import polars as pl

from ethostream.models.parameters import SECOND
from ethostream.services.base.errors import InputError
from ethostream.services.base.formats import to_json_lines
from ethostream.services.inputs.files.blocks import Block
from ethostream.services.inputs.files.reader import Contents
from ethostream.services.inputs.files.spool import temporary_spool
from ethostream.services.populations.deployments import deployment_json
from ethostream.services.results.records import record_frame
from ethostream.streams.core.assignment import Assigner
from ethostream.streams.core.records import FIXES, MOTION, RECORD_STREAMS
from ethostream.streams.core.rows import Rows, join, take
from ethostream.streams.core.samples import AXES, CELL

RECORDS_A_REQUEST, BURSTS_A_REQUEST = 4000, 2000
PATIENCE_S, RETRY_S, REPLAY_BEAT_S = 600, 2, 0.25
STARTING_S = 5
"""A service that has never answered may be only just starting."""


class Sender:
    def __init__(self, client: httpx.Client, population: str | None, complain: Callable[[str], None]) -> None:
        self.client, self.complain, self.accepted, self.reached = client, complain, 0, False
        known = self.request("GET", "/api/v1/populations").json()
        if population not in known and (population or len(known) != 1):
            raise InputError(
                f"name one of this token's populations with --population: {', '.join(known) or 'it has none'}"
            )
        self.number = 0
        self.root = f"/api/v1/populations/{population or known[0]}"

    def send_all(self, name: str, blocks: Iterable[Block], speed: float | None) -> None:
        """Send files as one import. Nothing is sent until all files have been read."""
        with temporary_spool() as spool:
            for block in blocks:
                spool.add(block)
                for rejection in block.rejections:
                    self.complain(f"{rejection.source}, line {rejection.row}: {rejection.reason}")
            for note in spool.contents.notes:
                self.complain(note)
            self.number = self.request("POST", f"{self.root}/imports", json={"name": name}).json()["id"]
            self.describe(spool.contents)
            spool.sort(Assigner())
            streams, names = sorted(RECORD_STREAMS.values(), key=lambda stream: stream is FIXES), spool.contents.names
            if speed:
                self.replay(
                    {stream.name: join([stream.blank(), *spool.pieces(stream)]) for stream in streams}, names, speed
                )
                return
            for stream in streams:
                for records in spool.pieces(stream):
                    self.send(stream.name, records, names)

    def describe(self, contents: Contents) -> None:
        deployments = [deployment_json(each) for each in dict.fromkeys(contents.deployments)]
        described = list(contents.attributes.items())
        for start in range(0, max(len(deployments), len(described)), RECORDS_A_REQUEST):
            some = slice(start, start + RECORDS_A_REQUEST)
            facts = {"deployments": deployments[some], "attributes": dict(described[some])}
            self.request("POST", f"{self.root}/imports/{self.number}/animals", json=facts)

    def send(self, stream: str, records: Rows, names: Mapping[int, str]) -> None:
        kind, most = RECORD_STREAMS[stream], BURSTS_A_REQUEST if stream == MOTION.name else RECORDS_A_REQUEST
        for start in range(0, len(records), most):
            table = record_frame(kind, records[start : start + most], names)
            table = table.drop("received", *(field.name for field in kind.fields if field.derived), strict=False)
            table = table if kind is MOTION else table.drop(_empty_columns(table) - {"lon", "lat"})
            items = to_json_lines(_in_bursts(table) if kind is MOTION else table)
            answer = self.request(
                "POST", f"{self.root}/{stream}?history=true&import={self.number}", content=f"[{','.join(items)}]"
            ).json()
            self.accepted += answer["accepted"]
            for refusal in answer["rejected"]:
                self.complain(f"{refusal['reason']}: {items[refusal['index']]}")

    def replay(self, records: Mapping[str, Rows], names: Mapping[int, str], speed: float) -> None:
        """Each record goes when its time has come, on a clock that runs `speed` times too fast."""
        ordered = {
            stream: take(rows, np.argsort(rows["time"], kind="stable")) for stream, rows in records.items() if len(rows)
        }
        first, started = min((int(rows["time"][0]) for rows in ordered.values()), default=0), time.monotonic()
        while any(map(len, ordered.values())):
            reached = first + (time.monotonic() - started) * speed * SECOND
            for stream, rows in ordered.items():
                due = np.searchsorted(rows["time"], reached, "right")
                self.send(stream, rows[:due], names)
                ordered[stream] = rows[due:]
            time.sleep(REPLAY_BEAT_S)

    def request(self, method: str, path: str, **content: Any) -> httpx.Response:
        """Sending a record twice is harmless, so a request whose answer is lost is simply repeated."""
        started = time.monotonic()
        while True:
            try:
                response = self.client.request(method, path, **content)
                self.reached = True
                if response.status_code not in (502, 503, 504):
                    break
                asked = response.headers.get("Retry-After", "")
                problem, wait_s = _detail(response), int(asked) if asked.isdecimal() else RETRY_S
            except httpx.HTTPError as error:
                # A service that is still compiling its kernels has its port, and does not answer yet.
                self.reached |= isinstance(error, httpx.ReadTimeout)
                problem, wait_s = str(error), RETRY_S
            if time.monotonic() - started > (PATIENCE_S if self.reached else STARTING_S):
                raise InputError(f"the service at {self.client.base_url.netloc.decode()} cannot be reached: {problem}")
            time.sleep(wait_s)
        if not response.is_success and not response.text.startswith('{"accepted"'):
            raise InputError(f"the service answered {response.status_code}: {_detail(response)}")
        return response


def _empty_columns(table: pl.DataFrame) -> set[str]:
    return {column.name for column in table if column.null_count() == len(table)}


def _in_bursts(readings: pl.DataFrame) -> pl.DataFrame:
    """Make one item of the samples of each record, as an item for each would cost fifty times as much."""
    time, is_sample = pl.col("time"), pl.col(AXES[0]).is_not_null()
    cells = readings.filter(is_sample).group_by(
        "animal", "device", cell=time.dt.epoch("us") // CELL, maintain_order=True
    )
    bursts = cells.agg(time.first(), *AXES, offsets_ms=(time - time.first()).dt.total_milliseconds()).drop("cell")
    return pl.concat([bursts, readings.filter(~is_sample).drop(AXES)], how="diagonal")


def _detail(response: httpx.Response) -> str:
    is_ours = response.headers.get("Content-Type") == "application/json"
    return str(response.json().get("detail")) if is_ours else response.reason_phrase
