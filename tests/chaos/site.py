"""A whole deployment as processes, with all of its data on one small disk."""

import time
from contextlib import closing, suppress

from kafka import KafkaAdminClient
from sqlalchemy.exc import DBAPIError

from ethostream.services.pipeline.topology import PUBLISHER, STAGES
from ethostream.streams.core.errors import BrokerError, DatabaseError
from ethostream.streams.engines.kafka.cluster import Cluster, Offsets
from ethostream.streams.runtime.barrier import conditions
from tests.chaos.link import Link
from tests.support.broker import Broker, free_ports, wait_until
from tests.support.postgres import Postgres
from tests.support.service import Service
from tests.support.wrong_clock import WrongClock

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
        self.clock = WrongClock(folder)
        self.service.environment |= self.clock.environment
        self.options = ("--kafka", self.broker.address) if crews else ()
        self.service.start(*self.options)
        if crews:
            (port,) = free_ports(1)
            self.to_broker = stack.enter_context(closing(Link(self.broker.relay_port, self.broker.relayed_port)))
            self.to_database = stack.enter_context(closing(Link(port, self.database.port)))
            self.workers_url = url.replace(f":{self.database.port}/", f":{port}/")
        self.workers = [self.add_worker(stages) for stages in crews]
        if crews:
            cluster, stages = Cluster(self.broker.address, self.service.prefix), (*STAGES, PUBLISHER)
            cluster.ensure_topics([cluster.topic(PUBLISHER)], PARTITIONS)
            self.offsets = stack.enter_context(closing(Offsets(cluster, stages, PARTITIONS)))

    def add_worker(self, stages=(), name="worker"):
        options = "--kafka", f"127.0.0.1:{self.broker.relay_port}"
        return self.service.spawn("worker", *options, *stages, PGAPPNAME=name, ETHOSTREAM_STORE=self.workers_url)

    def wait(self, condition, what):
        def holds():
            assert self.sender.is_alive(), "the load has ended"
            with suppress(BrokerError, DatabaseError, DBAPIError):
                if condition():
                    return True
            time.sleep(POLL_S)
            return False

        wait_until(holds, what, PATIENCE_S)

    def wait_for_flow(self):
        """Until new records have been accepted, and each stage in turn has worked through all that came before."""
        sent = self.sender.rounds_sent
        self.wait(lambda: self.sender.rounds_sent >= sent + 2, "records to be accepted")
        store, found = self.service.store, []
        self.wait(lambda: found.extend(store.handles()) or found, "the store")
        for stage in STAGES:
            self.wait(self._passing(stage, [handle.id for handle in found]), f"the {stage} stage")
        if self.servers:
            self.wait(self._publishing(), "the publisher")

    def _passing(self, stage, populations):
        """A condition that starts afresh when a server is away."""
        pending = holds = None

        def has_passed():
            nonlocal pending, holds
            store, ends = self.service.store, self.offsets.ends if self.servers else dict
            remaining, pending = pending or conditions(store, [stage], populations, ends), None
            while holds := holds or next(remaining, None):
                with store.reading() as db:
                    if not holds(db):
                        pending = remaining
                        return False
                holds = None
            return True

        return has_passed

    def _publishing(self):
        ends = {}

        def has_passed():
            if not ends:
                ends.update({lane: end for lane, end in self.offsets.ends().items() if lane[0] == PUBLISHER})
            read = self._published()
            return all(read.get(lane, 0) >= end for lane, end in ends.items())

        return has_passed

    def _published(self):
        cluster = self.offsets.cluster
        with cluster.errors_explained(), closing(KafkaAdminClient(**cluster.client_settings)) as admin:
            (committed,) = admin.list_group_offsets(cluster.topic(PUBLISHER)).values()
        return {(PUBLISHER, place.partition): at.offset for place, at in committed.items()}
