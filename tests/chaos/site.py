"""A whole deployment as processes, with all of its data on one small disk."""

import time
from contextlib import closing, suppress

from kafka import KafkaAdminClient
from sqlalchemy import select
from sqlalchemy.exc import DBAPIError

from ethostream.services.pipeline.topology import PUBLISHER, STAGES
from ethostream.streams.core.errors import BrokerError
from ethostream.streams.engines.kafka.cluster import Cluster, Offsets
from ethostream.streams.store.schema.rows import job_results
from tests.support.broker import Broker, wait_until
from tests.support.postgres import Postgres
from tests.support.service import Service

PARTITIONS = 2
PATIENCE_S, POLL_S = 180, 0.1


class Site:
    def __init__(self, stack, disk, folder, crews):
        """`crews` gives each worker's stages. With none, the engine is embedded and the store SQLite."""
        self.disk, self.sender, self.servers, self.spare = disk, None, [], None
        if crews:
            for name in ("kafka", "postgres"):
                (disk / name).mkdir()
            self.broker, self.database = self.servers = [Broker(disk / "kafka"), Postgres(disk / "postgres")]
        for server in self.servers:
            server.log = folder / f"{server.folder.name}.log"
            server.start()
            stack.callback(server.kill)
        url = self.database.url if crews else f"sqlite:///{disk}/store.db"
        self.service = stack.enter_context(Service(folder / "rough", PARTITIONS, url))
        self.options = ("--kafka", self.broker.address) if crews else ()
        self.service.start(*self.options, "--no-learning")
        self.workers = [self.add_worker(stages) for stages in crews]
        if crews:
            cluster, stages = Cluster(self.broker.address, self.service.prefix), (*STAGES, PUBLISHER)
            cluster.ensure_topics([cluster.topic(PUBLISHER)], PARTITIONS)
            self.offsets = stack.enter_context(closing(Offsets(cluster, stages, PARTITIONS)))

    def add_worker(self, stages=(), name="worker"):
        return self.service.spawn("worker", *self.options, *stages, PGAPPNAME=name)

    def wait(self, condition, what):
        def holds():
            assert self.sender.is_alive(), "the load has ended"
            with suppress(BrokerError, DBAPIError):
                if condition():
                    return True
            time.sleep(POLL_S)
            return False

        wait_until(holds, what, PATIENCE_S)

    def wait_for_flow(self):
        """Until new records have been accepted, and each stage in turn has worked through all that came before."""
        sent = self.sender.rounds_sent
        self.wait(lambda: self.sender.rounds_sent >= sent + 2, "records to be accepted")
        for stage in STAGES:
            self.wait(self._passing_on_kafka(stage) if self.servers else self._passing(stage), f"the {stage} stage")
            self.wait(self._catching_up(stage), f"the {stage} stage's rewinds and jobs")
        if self.servers:
            self.wait(self._passing_on_kafka(PUBLISHER), "the publisher")

    def _catching_up(self, stage):
        rewinding, wanted = None, None

        def has_caught_up():
            nonlocal rewinding, wanted
            with self.service.store.reading() as db:
                dirty = {
                    each for part in range(PARTITIONS) for each in db.dirty_animals(stage, part, PARTITIONS, 10**6)
                }
                jobs = db.connection.execute(select(job_results).where(job_results.c.job == stage)).all()
            rewinding = dirty if rewinding is None else rewinding & dirty
            wanted = wanted or {job.population: job.wanted for job in jobs}
            return not rewinding and all((job.answered or 0) >= wanted.get(job.population, 0) for job in jobs)

        return has_caught_up

    def _passing(self, stage):
        def waiting():
            with self.service.store.reading() as db:
                return {each.revision for part in range(PARTITIONS) for each in db.queue.addressed_to(stage, part)}

        now = waiting()
        return lambda: not now & waiting()

    def _passing_on_kafka(self, stage):
        ends = {}

        def has_passed():
            if not ends:
                ends.update({lane: end for lane, end in self.offsets.ends().items() if lane[0] == stage})
            with self.service.store.reading() as db:
                read = self._published() if stage == PUBLISHER else db.lanes.positions()
            return all(read.get(lane, 0) >= end for lane, end in ends.items())

        return has_passed

    def _published(self):
        cluster = self.offsets.cluster
        with cluster.errors_explained(), closing(KafkaAdminClient(**cluster.client_settings)) as admin:
            (committed,) = admin.list_group_offsets(cluster.topic(PUBLISHER)).values()
        return {(PUBLISHER, place.partition): at.offset for place, at in committed.items()}
