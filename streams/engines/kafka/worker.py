"""Runs stages as Faust apps, each in its own consumer group.

Faust's defaults acknowledge a record whose processing failed, so here nothing is acknowledged until its transaction
is committed and its output published. After any error the process must end, and start afresh.
"""

import asyncio
import math
import signal
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, TypeVar

import faust

from ethostream.streams.core.errors import BrokerError, DatabaseError
from ethostream.streams.core.messages import Envelope, envelope_of
from ethostream.streams.core.stage import INTAKE
from ethostream.streams.engines.kafka.cluster import METADATA_AGE_MS, Cluster, Offsets
from ethostream.streams.engines.kafka.security import Security
from ethostream.streams.engines.kafka.stalls import Stalls, waiting_work
from ethostream.streams.runtime.jobs import LONGEST_RUN_S, run_jobs
from ethostream.streams.runtime.lane import Lane
from ethostream.streams.runtime.plan import Topology
from ethostream.streams.store.database import Store

RECORDS_A_BATCH = 16
BATCH_WAIT_S, INTAKES_WAIT_S = 0.05, 0.25
"""A batch costs much the same for one fix as for a hundred, and the intake's batches make those of all later stages."""
IDLE_POLL_S = 1
LOOK_S, STALL_S = 2, 15
STOP_TIMEOUT_S = 5

Result = TypeVar("Result")


class Worker:
    """What the stages of one process share."""

    def __init__(self, store: Store, topology: Topology, cluster: Cluster, datadir: Path) -> None:
        self.store, self.topology, self.cluster, self.datadir = store, topology, cluster, datadir
        self.outcome: asyncio.Future[Exception | None] = asyncio.get_running_loop().create_future()
        self.stopping = threading.Lock()
        # A thread for the stages leaves the event loop free to send heartbeats.
        self.thread = ThreadPoolExecutor(1)

    async def guard(self, work: Awaitable[Any]) -> None:
        """End the worker if the work fails, where Faust would log the error and go on."""
        try:
            await work
        except Exception as error:
            self.stop(error)

    def stop(self, error: Exception | None = None) -> None:
        """Stop the worker, from any thread. Should stopping hang too, the alarm ends the process."""
        if self.stopping.acquire(blocking=False):
            signal.alarm(2 * STOP_TIMEOUT_S)
            self.outcome.get_loop().call_soon_threadsafe(self.outcome.set_result, error)


class StageApp:
    """One stage as a Faust app, with a lane for each partition that it is given."""

    def __init__(self, worker: Worker, stage: str) -> None:
        self.worker, self.stage = worker, stage
        self.lanes: dict[int, Lane] = {}
        self.revoked = False
        self.lock = asyncio.Lock()
        self.stirred = asyncio.Event()
        self.computing_since = math.inf
        topic = worker.cluster.topic(stage)
        self.app: Any = faust.App(
            topic,
            broker=[f"kafka://{server}" for server in worker.cluster.servers.split(",")],
            broker_credentials=_credentials(worker.cluster.security),
            datadir=worker.datadir / stage,
            key_serializer="raw",
            value_serializer="raw",
            web_enabled=False,
            topic_allow_declare=False,
            topic_disable_leader=True,
            stream_recovery_delay=0,
            # Under load, waiting for its buffers outlasts a rebalance. The next owner reads those records again.
            stream_wait_empty=False,
            stream_buffer_maxsize=4 * RECORDS_A_BATCH,
            broker_session_timeout=6,
            broker_heartbeat_interval=1,
            broker_rebalance_timeout=8,
            consumer_metadata_max_age_ms=METADATA_AGE_MS,
        )
        self.app.agent(self.app.topic(topic), name=stage)(self.agent)
        self.app.on_partitions_assigned.connect(self.on_assigned)
        self.app.on_partitions_revoked.connect(self.on_revoked)

    async def compute(self, function: Callable[..., Result], *arguments: object) -> Result:
        self.computing_since = time.monotonic()
        try:
            return await asyncio.get_running_loop().run_in_executor(self.worker.thread, function, *arguments)
        finally:
            self.computing_since = math.inf

    async def agent(self, stream: Any) -> None:
        await self.worker.guard(self.consume(stream))

    async def on_assigned(self, app: object, /, *assignment: Any, **_: object) -> None:
        await self.worker.guard(self.take_over({partition.partition for partition in assignment[0]}))

    async def on_revoked(self, app: object, /, *_: object, **__: object) -> None:
        async with self.lock:
            self.lanes, self.revoked = {}, True

    async def take_over(self, partitions: set[int]) -> None:
        worker = self.worker
        async with self.lock:
            self.revoked = False
            self.lanes = {
                partition: await self.compute(Lane, worker.store, worker.topology, self.stage, partition)
                for partition in partitions
            }

    async def consume(self, stream: Any) -> None:
        wait_s = INTAKES_WAIT_S if self.stage == INTAKE else BATCH_WAIT_S
        async for events in stream.noack_take(RECORDS_A_BATCH, within=wait_s):
            batches = defaultdict(list)
            for event in events:
                batches[event.message.generation_id, event.message.partition].append(event)
            for (generation, partition), own in batches.items():
                async with self.lock:
                    if self.revoked or generation != self.app.consumer_generation_id:
                        continue
                    await self.compute(_process, self.lanes[partition], [event.message for event in own])
                    await self.publish(self.lanes[partition])
                for event in own:
                    await stream.ack(event)
            self.stirred.set()

    async def tend(self) -> None:
        """Publish what an earlier owner left, catch dirty animals up, and notice when Faust has given up."""
        while not self.app.crash_reason:
            busy = False
            self.stirred.clear()
            for partition in list(self.lanes):
                async with self.lock:
                    if lane := self.lanes.get(partition):
                        busy |= await self.compute(_catch_up, lane)
                        await self.publish(lane)
            with suppress(TimeoutError):
                await asyncio.wait_for(self.stirred.wait(), 0 if busy else IDLE_POLL_S)
        raise BrokerError(f"the {self.stage} stage has stopped: {self.app.crash_reason!r}")

    async def repeat_job(self) -> None:
        while True:
            await asyncio.sleep(await asyncio.to_thread(run_jobs, [lane.job for lane in self.lanes.values()]))

    async def publish(self, lane: Lane) -> None:
        while envelopes := await self.compute(_unpublished, lane):
            # One at a time: a reader ignores a revision that is lower than one it has seen.
            for envelope in envelopes:
                key, topic = (
                    f"{envelope.sender} {envelope.revision}".encode(),
                    self.worker.cluster.topic(envelope.stage),
                )
                await self.app.producer.send_and_wait(topic, key, envelope.payload, envelope.partition, None, None)
            await self.compute(_mark_published, lane, envelopes)


def _process(lane: Lane, records: Sequence[Any]) -> None:
    with lane.transaction() as db:
        envelopes = []
        for record in records:
            if record.offset > lane.lease.position:
                raise BrokerError(
                    f"{lane.name} is stored up to offset {lane.lease.position}, but Kafka gave {record.offset}"
                )
            if record.offset == lane.lease.position:
                envelopes.append(envelope_of(lane.stage, lane.partition, record.key, record.value))
                lane.lease.position += 1
        lane.handle(db, envelopes)


def _catch_up(lane: Lane) -> bool:
    with lane.store.reading() as db:
        if not lane.has_work(db):
            return False
    with lane.transaction() as db:
        return lane.catch_up(db)


def _unpublished(lane: Lane) -> list[Envelope]:
    with lane.store.reading() as db:
        return db.queue.sent_by(lane.name)


def _mark_published(lane: Lane, envelopes: Sequence[Envelope]) -> None:
    with lane.transaction() as db:
        db.queue.remove(envelopes)


def run_stages(store: Store, topology: Topology, cluster: Cluster, stages: Sequence[str]) -> None:
    """Work until SIGTERM, or raise the first error. The caller must then end the process outright.

    Faust's tasks can wait for ever for records that will never be acknowledged, and they resist being cancelled.
    """
    # Faust waits for ever on a missing topic, and cannot know that one has been made anew.
    with store.reading() as db:
        read = db.lanes.positions()
    with (
        closing(Offsets(cluster, stages, store.partitions)) as offsets,
        tempfile.TemporaryDirectory(prefix="ethostream-faust-") as datadir,
    ):
        offsets.unread(read)
        asyncio.new_event_loop().run_until_complete(_work(store, topology, offsets, stages, Path(datadir)))


def _watch(worker: Worker, apps: Sequence[StageApp], offsets: Offsets) -> None:
    """Stop the worker when a lane stalls or a job hangs. It has a thread, as the event loop may be stuck."""
    stalls = Stalls(STALL_S)
    while True:
        time.sleep(LOOK_S)
        try:
            ends = offsets.ends(1000 * LOOK_S)
            with worker.store.reading() as db:
                waiting = waiting_work(db, ends)
            if hung := [lane.name for each in apps for lane in each.lanes.values() if lane.job.give_up_if_hung()]:
                worker.stop(BrokerError(f"the job of {hung[0]} has hung"))
                return
        except (BrokerError, DatabaseError):
            waiting = {}  # No worker can go on while the broker or the database is away.
        now = time.monotonic()
        excused = [each.stage for each in apps if LOOK_S < now - each.computing_since < LONGEST_RUN_S]
        if stall := stalls.look(waiting, now, excused):
            worker.stop(BrokerError(stall))
            return


def _credentials(security: Security) -> Any:
    context = security.tls_context()
    if security.password:
        secret = security.password.get_secret_value()
        return faust.SASLCredentials(
            username=security.username, password=secret, mechanism=security.mechanism, ssl_context=context
        )
    return faust.SSLCredentials(context) if context else None


async def _work(store: Store, topology: Topology, offsets: Offsets, stages: Sequence[str], datadir: Path) -> None:
    worker = Worker(store, topology, offsets.cluster, datadir)
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, worker.stop)
    apps = [StageApp(worker, stage) for stage in stages]
    coroutines = [coroutine for each in apps for coroutine in (each.app.start(), each.tend())]
    coroutines += [each.repeat_job() for each in apps if each.stage in topology.jobs]
    tasks = [asyncio.create_task(worker.guard(coroutine)) for coroutine in coroutines]
    threading.Thread(target=_watch, args=(worker, apps, offsets), daemon=True).start()
    if error := await worker.outcome:
        raise error
    for task in tasks:
        task.cancel()
    # Leaving their groups spares the next owners the wait for a session to time out.
    await asyncio.wait([asyncio.gather(*(each.app.stop() for each in apps))], timeout=STOP_TIMEOUT_S)
