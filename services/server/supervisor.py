"""Starts a Kafka worker, and starts it afresh when it fails."""

import tempfile
from collections.abc import Sequence

from pydantic import BaseModel

from ethostream.services.base.child_process import ChildProcess
from ethostream.streams.core.errors import BrokerError
from ethostream.streams.engines.kafka.cluster import Cluster
from ethostream.streams.store.database import Store

STOP_TIMEOUT_S = 15


class WorkerConfig(BaseModel):
    """What a worker process is to run."""

    store: str
    cluster: Cluster
    stages: Sequence[str]
    live: bool
    """It serves a lasting deployment: it logs, publishes results, and its writes survive a power cut."""


class SupervisedWorker:
    """A worker process, which `check` starts afresh if it has ended."""

    def __init__(self, store: Store, cluster: Cluster, stages: Sequence[str], restarts: float = 3) -> None:
        self.config = WorkerConfig(store=store.url, cluster=cluster, stages=stages, live=store.durable)
        self.restarts = restarts
        self._start()

    def _start(self) -> None:
        self.log = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the process)
        output = None if self.config.live else self.log
        self.process = ChildProcess("ethostream.services.server.worker", self.config, output, output)

    def check(self) -> None:
        if self.process.poll() is None:
            return
        self.log.seek(0)
        last_words = self.log.read().decode(errors="replace").strip().rpartition("\n")[2]
        if not self.restarts:
            raise BrokerError(f"the Kafka worker keeps failing: {last_words or f'exit {self.process.returncode}'}")
        self.restarts -= 1
        self.close()
        self._start()

    def close(self) -> None:
        self.process.stop(STOP_TIMEOUT_S)
        self.log.close()
