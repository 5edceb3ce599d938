"""Puts arrivals into the engine's durable queue. What arrives while one write is under way shares the next."""

import logging
import queue
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from typing import NamedTuple

import numpy as np

from ethostream.models.parameters import MINUTE
from ethostream.services.base import clock
from ethostream.services.base.errors import UnavailableError
from ethostream.streams.core.errors import BrokerError, DatabaseError
from ethostream.streams.core.messages import Delivery
from ethostream.streams.core.records import RECORD_STREAMS
from ethostream.streams.core.rejection import Rejection
from ethostream.streams.core.rows import Rows, join, take
from ethostream.streams.core.stage import INTAKE
from ethostream.streams.engines.engine import Engine
from ethostream.streams.runtime import routing
from ethostream.streams.store.database import Store
from ethostream.streams.store.population import PopulationStore
from ethostream.streams.store.write_locks import WriteLock

MOST_PENDING_REQUESTS = 1000
BULK_FROM_ROWS, BULK_ROWS, MOST_AHEAD_OF_BULK = 1000, 20_000, 8
ROOM_POLL_S, LONGEST_WAIT_FOR_ROOM_S = 0.02, 10

log = logging.getLogger(__name__)


class Submission(NamedTuple):
    """Checked records on their way to the queue, by kind, with the names behind their keys and what was rejected."""

    records: Mapping[str, Rows]
    names: Mapping[int, str]
    rejections: Sequence[Rejection]
    held: Mapping[str, Rows] = {}
    """Records that are dated ahead of our clock, and must wait for it."""
    imported_by: int | None = None


class Gateway:
    """The one way by which live records enter an engine. It refuses them while the stages are too far behind."""

    def __init__(self, store: Store, engine: Engine, most_waiting: int) -> None:
        self.store, self.engine, self.most_waiting = store, engine, most_waiting
        self.pending: queue.Queue[tuple[int, Submission, Future[None]]] = queue.Queue(MOST_PENDING_REQUESTS)
        self.waiting = 0

    def offer(self, population: int, submission: Submission) -> Future[None]:
        """Hand a submission in. The future is done once it is stored."""
        if self.waiting > self.most_waiting:
            raise UnavailableError(f"the stages are {self.waiting:,} messages behind")
        stored: Future[None] = Future()
        try:
            self.pending.put_nowait((population, submission, stored))
        except queue.Full:
            raise UnavailableError("records arrive faster than they can be stored") from None
        return stored

    def accept(self, population: int, submission: Submission, timeout_s: float = 60) -> None:
        """Hand a submission in, and wait until it is stored. An import or a large one leaves room for live records."""
        pieces = [
            submission._replace(records={stream: rows[start : start + BULK_ROWS]}, rejections=(), held={})
            for stream, rows in submission.records.items()
            for start in range(0, len(rows), BULK_ROWS)
        ]
        is_bulk = submission.imported_by or sum(map(len, submission.records.values())) >= BULK_FROM_ROWS
        for piece in [*pieces, submission._replace(records={})] if is_bulk else [submission]:
            if is_bulk and piece.records:
                self._wait_for_room(timeout_s)
            try:
                self.offer(population, piece).result(timeout_s)
            except TimeoutError:
                raise UnavailableError("storing takes too long") from None

    def _wait_for_room(self, timeout_s: float) -> None:
        """Wait until the intake has little to do, as live records will queue behind what is put in now.

        If it is away, the records are stored all the same.
        """
        deadline = time.monotonic() + min(timeout_s, LONGEST_WAIT_FOR_ROOM_S)
        while (
            self.engine.waiting()[INTAKE] > MOST_AHEAD_OF_BULK * self.store.partitions and time.monotonic() < deadline
        ):
            time.sleep(ROOM_POLL_S)

    def measure(self) -> None:
        self.waiting = self.engine.waiting().total()

    def write_pending(self) -> bool:
        try:
            batch = [self.pending.get(timeout=1)]
        except queue.Empty:
            return False
        batch += [self.pending.get_nowait() for _ in range(self.pending.qsize())]
        try:
            self._write([(population, submission) for population, submission, _ in batch])
        except Exception as error:
            foreseen = isinstance(error, DatabaseError | BrokerError)
            log.error("records could not be stored: %s", error, exc_info=not foreseen)
            for *_, stored in batch:
                stored.set_exception(UnavailableError(f"records cannot be stored: {error}"))
        else:
            for *_, stored in batch:
                stored.set_result(None)
        return True

    def _write(self, submissions: Sequence[tuple[int, Submission]]) -> None:
        parts, names = defaultdict(list), dict[int, str]()
        for population, submission in submissions:
            names |= submission.names
            for stream, rows in submission.records.items():
                rows["imports"] = submission.imported_by or 0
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
        if noted := [(key, each) for key, each in submissions if each.rejections or each.held or each.imported_by]:
            with self.store.writing(WriteLock.BESIDE_LANES) as db:
                for population, submission in noted:
                    _note(db.population(population), submission)


def _note(population: PopulationStore, submission: Submission) -> None:
    """Store all of a submission that is not for the queue."""
    population.rejections.add(submission.rejections, clock.now())
    for stream, rows in submission.held.items():
        for own in (take(rows, rows["time"] // MINUTE == minute) for minute in np.unique(rows["time"] // MINUTE)):
            delivery = Delivery(population.id, stream, own, routing.names_in(own, submission.names))
            population.held.add(delivery, int(own["time"].max()))
    for rows in submission.records.values():
        if submission.imported_by:
            population.imports.count(submission.imported_by, rows["time"])
