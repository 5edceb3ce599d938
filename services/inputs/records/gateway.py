"""Puts arrivals into the engine's durable queue. What arrives while one write is under way shares the next."""

import logging
import queue
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from typing import NamedTuple

from sqlalchemy.exc import DBAPIError

from ethostream.services.base import clock
from ethostream.services.base.errors import UnavailableError
from ethostream.streams.core.errors import BrokerError
from ethostream.streams.core.records import RECORD_STREAMS
from ethostream.streams.core.rows import Rows, join
from ethostream.streams.engines.engine import Engine
from ethostream.streams.runtime import routing
from ethostream.streams.store import catalogue
from ethostream.streams.store.catalogue import Rejection
from ethostream.streams.store.database import Store
from ethostream.streams.store.write_locks import WriteLock

ANSWER_WITHIN_S = 4.0
"""Most webhooks wait five seconds, and try once."""
MOST_PENDING_REQUESTS = 1000

log = logging.getLogger(__name__)


class Submission(NamedTuple):
    records: Mapping[str, Rows]
    names: Mapping[int, str]
    rejections: Sequence[Rejection]


class Gateway:
    def __init__(self, store: Store, engine: Engine, most_waiting: int) -> None:
        self.store, self.engine, self.most_waiting = store, engine, most_waiting
        self.pending: queue.Queue[tuple[int, Submission, Future[None]]] = queue.Queue(MOST_PENDING_REQUESTS)
        self.waiting = 0

    def offer(self, population: int, load: Submission) -> Future[None]:
        """The future is done once the load is stored."""
        if self.waiting > self.most_waiting:
            raise UnavailableError(f"the stages are {self.waiting:,} messages behind")
        stored: Future[None] = Future()
        try:
            self.pending.put_nowait((population, load, stored))
        except queue.Full:
            raise UnavailableError("records arrive faster than they can be stored") from None
        return stored

    def accept(self, population: int, load: Submission, timeout_s: float = 60) -> None:
        try:
            self.offer(population, load).result(timeout_s)
        except TimeoutError:
            raise UnavailableError("storing takes too long") from None

    def measure(self) -> None:
        self.waiting = self.engine.waiting().total()

    def write_pending(self) -> bool:
        try:
            batch = [self.pending.get(timeout=0.2)]
        except queue.Empty:
            return False
        batch += [self.pending.get_nowait() for _ in range(self.pending.qsize())]
        try:
            self._write([(population, load) for population, load, _ in batch])
        except Exception as error:
            cause = error.orig if isinstance(error, DBAPIError) else error
            log.error(
                "records could not be stored: %s", cause, exc_info=not isinstance(error, DBAPIError | BrokerError)
            )
            for *_, stored in batch:
                stored.set_exception(UnavailableError(f"records cannot be stored: {cause}"))
        else:
            for *_, stored in batch:
                stored.set_result(None)
        return True

    def _write(self, loads: Sequence[tuple[int, Submission]]) -> None:
        parts, names = defaultdict(list), dict[int, str]()
        for population, load in loads:
            names |= load.names
            for stream, rows in load.records.items():
                parts[population, stream].append(rows)
        self.engine.submit(
            [
                envelope
                for (population, stream), rows in parts.items()
                for envelope in routing.deliveries(
                    population, RECORD_STREAMS[stream], join(rows), names, self.store.partitions
                )
            ]
        )
        if any(load.rejections for _, load in loads):
            with self.store.writing(WriteLock.BESIDE_LANES) as db:
                for population, load in loads:
                    catalogue.add_rejections(db, population, load.rejections, clock.now())
