"""The service as real processes: embedded, or with a broker, PostgreSQL and workers."""

import re
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from kafka import KafkaConsumer, TopicPartition

from benchmarks import processes
from ethostream.services.pipeline.alerts.herd_job import HERD
from ethostream.services.pipeline.patterns.patterns_job import PATTERNS
from ethostream.services.pipeline.topology import PUBLISHER
from tests.support.broker import Broker
from tests.support.postgres import Postgres
from tests.support.service import Service

WORKERS = (
    "intake watch smoother alerts",
    "motion motion-diary classifier haulouts tracker spots diary",
    "patterns herd publisher",
)
LOOK_S = 0.2
CALM_CORES, CALM_S = 0.15, 3


@dataclass(frozen=True)
class Deployment:
    service: Service
    pids: dict[str, list[int]]
    unpublished: Callable[[], int] = lambda: 0

    def cpu_s(self) -> dict[str, float]:
        return {name: sum(map(processes.cpu_s, own)) for name, own in self.pids.items()}

    def wait_for_calm(self, least_s: float) -> None:
        """Wait until the jobs and fits that follow an import are over. A learner looks once a minute."""
        time.sleep(least_s)
        self.service.settle()
        while True:
            before = sum(self.cpu_s().values())
            time.sleep(min(CALM_S, 2 * least_s))
            if sum(self.cpu_s().values()) - before < CALM_CORES * CALM_S:
                return

    def wait_for_stages(self, at_most: int = 0) -> None:
        """And for the publisher. The long jobs are left out: a tick gives them more to do every few seconds."""
        while True:
            metrics = self.service.client.get("/metrics").raise_for_status().text
            lags = re.findall(r'_stage_lag_\w+\{stage="(\w+)"\} (.*)', metrics)
            waiting = sum(float(count) for stage, count in lags if stage not in (PATTERNS, HERD))
            if waiting + self.unpublished() <= at_most:
                return
            time.sleep(LOOK_S)


@contextmanager
def deployed(kafka: bool) -> Iterator[Deployment]:
    with ExitStack() as stack:

        def folder() -> Path:
            return Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ethostream-bench-")))

        if not kafka:
            service = stack.enter_context(Service(folder())).start()
            yield Deployment(service, {"the service": [service.server.process.pid]})
            return
        broker, postgres = Broker(folder()), Postgres(folder())
        for server in (broker, postgres):
            stack.callback(lambda server=server: server.process and server.kill())
            server.start()
        service = stack.enter_context(Service(folder(), store_url=postgres.url)).start("--kafka", broker.address)
        workers = [service.spawn("worker", *stages.split(), "--kafka", broker.address) for stages in WORKERS]
        pids = {
            "the service": [service.server.process.pid],
            "the workers": [each.process.pid for each in workers],
            "Kafka": [broker.process.pid],
            "PostgreSQL": [postgres.process.pid],
        }
        # The publisher's group has the name of its topic.
        own = TopicPartition(f"{service.prefix}.{PUBLISHER}", 0)
        onlooker = KafkaConsumer(bootstrap_servers=broker.address, group_id=own.topic, enable_auto_commit=False)
        stack.enter_context(closing(onlooker))
        yield Deployment(service, pids, lambda: onlooker.end_offsets([own])[own] - (onlooker.committed(own) or 0))
