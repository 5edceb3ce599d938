"""A file that is touched while a worker is well, so that a health check need not start Python."""

import time
from pathlib import Path

from ethostream.services.pipeline.topology import PUBLISHER
from ethostream.services.server.supervisor import SupervisedWorker
from ethostream.streams.core.errors import BrokerError
from ethostream.streams.engines.kafka.cluster import Offsets
from ethostream.streams.engines.kafka.stalls import Stalls, waiting_work
from ethostream.streams.store.database import Store

BEAT_S, PATIENCE_S = 10.0, 120


class LivenessFile:
    """It is taken by the supervisor, so a worker that keeps failing and starting afresh does not pass for well."""

    def __init__(self, path: Path, store: Store, worker: SupervisedWorker) -> None:
        self.path, self.store, self.worker = path, store, worker
        self.offsets = Offsets(worker.config.cluster, worker.config.stages, store.partitions)
        self.stalls = Stalls(PATIENCE_S)

    def beat(self) -> float:
        ends = self.offsets.ends()
        with self.store.reading() as db:
            waiting = waiting_work(db, ends)
        # The publisher keeps its position in Kafka, not in the store.
        if stall := self.stalls.look(waiting, time.monotonic(), excused=[PUBLISHER]):
            raise BrokerError(stall)
        if self.worker.process.poll() is None:
            self.path.touch()
        return BEAT_S
