"""Everything that `ethostream serve` does beside answering HTTP."""

import logging
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from ethostream.services.base.errors import InputError
from ethostream.services.feeds.settings import Feeds
from ethostream.services.inputs.records.gateway import Gateway
from ethostream.services.notify.notifier import beat
from ethostream.services.notify.settings import Receivers
from ethostream.services.pipeline.alerts.alerts_job import ALERTS
from ethostream.services.pipeline.alerts.outages import Outages
from ethostream.services.pipeline.topology import JOB_DECLARATIONS, STAGES, TOPOLOGY
from ethostream.services.pipeline.watch import WATCH
from ethostream.services.server import memory
from ethostream.services.server.background import Background, BackgroundConfig, TaskStatus
from ethostream.services.server.connections import Connections, check_files
from ethostream.services.server.console_site import ConsoleSite
from ethostream.services.server.periodic_tasks import GATHER_S, LONGEST_IDLE_S, PeriodicTask, job_task, stop_all
from ethostream.services.server.retention import Retention
from ethostream.services.server.ticks import Ticker
from ethostream.services.server.warmup import warm_up
from ethostream.streams.core.errors import LostOwnershipError
from ethostream.streams.core.stage import INTAKE
from ethostream.streams.engines.embedded import EmbeddedEngine
from ethostream.streams.engines.engine import Engine
from ethostream.streams.store.database import Store

MEASURE_S, RELAY_S, TRIM_S, CHECK_S = 1.0, 0.2, 600.0, 5.0
HEARTBEAT, MOST_WAITING_WHEN_WELL = "heartbeat", 20
SLOW_JOBS = [job.name for job in JOB_DECLARATIONS if job.slow]
QUICK_JOBS = [job.name for job in JOB_DECLARATIONS if not job.slow]

log = logging.getLogger(__name__)


class Service:
    """The engine, the gateway, and the periodic tasks, feeds and notifiers around them."""

    def __init__(
        self, store: Store, feeds: Feeds, receivers: Receivers, kafka: str | None, most_waiting: int, learning: bool
    ) -> None:
        self.store, self.trackers, self.stopping = store, feeds.tracker, False
        self.failure: Exception | None = None
        self.engine: Engine
        memory.share_one_heap()
        check_files(store, feeds, receivers, kafka)
        self.site = ConsoleSite(store)
        warm_up()
        if kafka:
            # A small farm has no broker, and is spared the client's memory.
            from ethostream.services.base.clusters import cluster_of
            from ethostream.streams.engines.kafka.engine import KafkaEngine

            cluster = cluster_of(store, kafka)
            cluster.create_topics(STAGES, store.partitions)
            self.engine = KafkaEngine(store, cluster, STAGES)
            self.tasks = [
                PeriodicTask("relay", _every(RELAY_S, partial(self.engine.submit, ())), close=self.engine.close),
                PeriodicTask("trimming", _every(TRIM_S, self.engine.trim)),
            ]
        else:
            self.engine = EmbeddedEngine(store, TOPOLOGY)
            self.tasks = [
                PeriodicTask("stages", partial(self._poll_stages, store.watch())),
                *(
                    job_task([lane.job for lane in self.engine.lanes if lane.stage == job], store.watch())
                    for job in QUICK_JOBS
                ),
            ]
        self.gateway = Gateway(store, self.engine, most_waiting)
        self.outages = Outages(store)
        self.tasks += [
            PeriodicTask("ticks", Ticker(store, self.engine).step),
            PeriodicTask("outages", self.outages.look),
            PeriodicTask("backlog", _every(MEASURE_S, self.gateway.measure)),
            PeriodicTask("memory", partial(memory.give_back, store)),
            PeriodicTask("retention", Retention(store, self.engine).step, longest_retry_s=600),
        ]
        self.background = Background(
            store, BackgroundConfig(store=store.url, jobs=[] if kafka else SLOW_JOBS, learning=learning)
        )
        if learning or not kafka:
            self.tasks.append(PeriodicTask("the background", self.background.watch, close=self.background.close))
        self.writer = PeriodicTask("gateway", _every(0, self.gateway.write_pending))
        self.connections = Connections(self.gateway, feeds, receivers, kafka, self.site.address)
        self.heartbeats = [
            PeriodicTask(HEARTBEAT, partial(beat, each, self._would_alert), longest_retry_s=60)
            for each in filter(None, [receivers.heartbeat])
        ]
        self.tasks.append(PeriodicTask("watchdog", _every(CHECK_S, self._check_tasks)))

    @property
    def feeds(self) -> list[PeriodicTask]:
        return [each.task for each in self.connections.entries if each.kind != "receiver"]

    @property
    def notifiers(self) -> list[PeriodicTask]:
        return [*(each.task for each in self.connections.entries if each.kind == "receiver"), *self.heartbeats]

    @contextmanager
    def running(self) -> Iterator[None]:
        for task in (self.writer, *self.tasks, *self.feeds, *self.notifiers):
            task.thread.start()
        try:
            yield
        finally:
            for tasks in ([*self.feeds, *self.notifiers], [self.writer], self.tasks):
                stop_all(tasks)
        if self.failure:
            raise InputError(f"another service has started on this store: {self.failure}")

    def problems(self) -> list[str]:
        """What keeps the service from its work. A feed's trouble lies with the other side, and is not among it."""
        return [name for name, problem in self.reports() if problem and not name.startswith("learning")]

    def reports(self) -> list[TaskStatus]:
        """The state of its own tasks, in this process and in the background."""
        return [*(TaskStatus(task.name, task.problem) for task in (self.writer, *self.tasks)), *self.background.reports]

    def _would_alert(self) -> bool:
        """On Kafka, messages that pile up are the only sign of a worker that is gone."""
        waiting = self.engine.waiting()
        stuck = any(waiting[stage] > MOST_WAITING_WHEN_WELL for stage in (INTAKE, WATCH, ALERTS))
        return not (stuck or self.problems() or any(each.problem for each in self.notifiers if each.name != HEARTBEAT))

    def _check_tasks(self) -> None:
        for task in (self.writer, *self.tasks, *self.feeds, *self.notifiers):
            task.check()

    def _poll_stages(self, committed: threading.Event) -> float:
        """Go one round. Commands write from other processes, so the store is also looked at now and then."""
        assert isinstance(self.engine, EmbeddedEngine)
        committed.clear()
        started = time.monotonic()
        try:
            if not self.failure and self.engine.poll():
                # A round costs much the same for one fix as for a hundred, so the next lets some gather.
                return max(started + GATHER_S - time.monotonic(), 0)
        except LostOwnershipError as error:
            self.failure = error
            signal.raise_signal(signal.SIGTERM)
        committed.wait(LONGEST_IDLE_S)
        return 0


def _every(seconds: float, work: Callable[[], object]) -> Callable[[], float]:
    def once() -> float:
        work()
        return seconds

    return once
