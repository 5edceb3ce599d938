"""Starts a Kafka worker, and starts it afresh when it fails."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress

from pydantic import BaseModel

from ethostream.streams.core.errors import BrokerError
from ethostream.streams.engines.kafka.cluster import Cluster
from ethostream.streams.store.database import Store

STOP_TIMEOUT_S = 15


class WorkerConfig(BaseModel):
    store: str
    cluster: Cluster
    stages: Sequence[str]
    live: bool
    """It serves a lasting deployment: it logs, publishes results, and its writes survive a power cut."""


class SupervisedWorker:
    def __init__(self, store: Store, cluster: Cluster, stages: Sequence[str], restarts: float = 3) -> None:
        self.orders = WorkerConfig(store=store.url, cluster=cluster, stages=stages, live=store.durable)
        self.restarts = restarts
        self._start()

    def _start(self) -> None:
        self.log = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the process)
        output = None if self.orders.live else self.log
        command = [sys.executable, "-P", "-m", "ethostream.services.server.worker"]
        # In a session of its own, Ctrl-C reaches the supervisor alone, which then stops it in good order.
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=output, stderr=output, start_new_session=True
        )
        # They hold passwords, and anyone can read a process's arguments.
        assert self.process.stdin
        with suppress(BrokenPipeError):
            os.write(self.process.stdin.fileno(), f"{self.orders.model_dump_json()}\n".encode())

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
        try:
            if self.process.stdin and not self.process.stdin.closed:
                self.process.communicate(timeout=STOP_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        self.log.close()
