"""Faults, on a real broker."""

import secrets
import time
from contextlib import ExitStack, closing

import numpy as np
import pytest
from kafka import KafkaAdminClient, OffsetAndMetadata, TopicPartition

from ethostream.services.base.choices import Species
from ethostream.services.pipeline.topology import STAGES
from ethostream.services.profiles import load_profile
from ethostream.services.server.supervisor import SupervisedWorker
from ethostream.services.simulation.species import simulate
from ethostream.streams.core.errors import BrokerError
from ethostream.streams.core.records import LABELS
from ethostream.streams.core.rows import EARLIEST, LATEST
from ethostream.streams.engines.kafka.cluster import Cluster
from ethostream.streams.engines.kafka.engine import KafkaEngine
from tests.support.broker import wait_until
from tests.support.pipeline import Pipeline, assert_same, disordered


class Deployment:
    def __init__(self, broker, folder, stack):
        self.cluster, self.stack, self.workers = Cluster(broker.address, f"test-{secrets.token_hex(4)}"), stack, []
        self.cluster.create_topics(STAGES, partitions=2)
        herd, profile = simulate(Species.CATTLE, animals=6, days=0.7, seed=10), load_profile("cattle")
        self.expected = Pipeline(folder / "calm", profile, herd.names.values()).feed(herd.records).results()
        self.labels = herd.records["labels"]
        self.deliveries = disordered(herd.records, np.random.default_rng(0), pieces=12)
        self.pipeline = Pipeline(folder / "store", profile, herd.names.values(), 2, self._engine)

    def _engine(self, store):
        return self.stack.enter_context(closing(KafkaEngine(store, self.cluster, STAGES, self.supervise)))

    def add_worker(self, stages=STAGES, restarts=10):
        worker = SupervisedWorker(self.pipeline.store, self.cluster, stages, restarts)
        self.workers.append(self.stack.enter_context(closing(worker)))
        return worker

    def supervise(self):
        for worker in self.workers:
            worker.check()

    def wait(self, condition, what):
        wait_until(lambda: self.supervise() or condition(), what)

    def send(self, count):
        for stream, rows in self.deliveries[:count]:
            self.pipeline.submit(stream, rows)
        del self.deliveries[:count]

    def progress(self):
        with self.pipeline.store.reading() as db:
            return sum(db.lanes.positions().values())

    def send_until_busy(self, count):
        before = self.progress()
        self.send(count)
        self.wait(lambda: self.progress() > before, "the workers to take records")

    def drain(self):
        self.wait(lambda: self.pipeline.engine.backlog() == 0, "the backlog to clear")

    def assert_nothing_lost(self):
        self.send(len(self.deliveries))
        self.pipeline.tick()
        self.drain()
        assert_same(self.pipeline.results(), self.expected)


@pytest.fixture
def deployment(broker, tmp_path):
    with ExitStack() as stack:
        yield Deployment(broker, tmp_path, stack)


def test_killed_worker_loses_no_fix(deployment):
    worker = deployment.add_worker()
    for pause_s in (0, 0.2):
        deployment.send_until_busy(8)
        time.sleep(pause_s)
        worker.process.kill()
        worker.process.wait()
    deployment.assert_nothing_lost()
    assert worker.restarts <= 8


def test_a_worker_that_is_given_no_records_ends_itself(deployment):
    # The group's offsets say that all has been read, and the store that nothing has.
    deployment.send(2)
    topic, ends = deployment.cluster.topic("intake"), deployment.pipeline.engine.offsets.ends()
    with closing(deployment.cluster.consumer(topic, topic)) as consumer:
        wait_until(lambda: consumer.poll(200), "the group to form")
        consumer.commit(
            {TopicPartition(topic, part): OffsetAndMetadata(ends["intake", part], "", -1) for part in (0, 1)}
        )
    deployment.add_worker(["intake"], restarts=0)
    with pytest.raises(BrokerError, match=r"intake/\d has had records to read for 15 s"):
        deployment.drain()


def test_killed_broker_loses_no_fix_with_the_stages_in_two_processes(deployment, broker):
    deployment.add_worker(STAGES[::2])
    deployment.add_worker(STAGES[1::2])
    deployment.send_until_busy(12)
    broker.kill()
    broker.start()
    deployment.assert_nothing_lost()


def test_records_lost_to_retention_are_reported_and_never_skipped(deployment):
    deployment.send(8)
    with closing(KafkaAdminClient(**deployment.cluster.client_settings)) as admin:
        admin.delete_records({TopicPartition(deployment.cluster.topic("intake"), 0): 1})
    deployment.add_worker(["intake"], restarts=0)
    with pytest.raises(BrokerError, match="stored up to offset 0, but Kafka gave 1"):
        deployment.drain()


def test_topics_that_do_not_match_the_store_are_refused(deployment):
    with pytest.raises(BrokerError, match="has 0 partitions, and the store has 2"):
        KafkaEngine(deployment.pipeline.store, Cluster(deployment.cluster.servers, "absent"), STAGES)


def test_a_withdrawal_stays_ahead_of_what_is_sent_after_it_and_trimming_spares_the_unread(deployment):
    pipeline = deployment.pipeline
    deployment.send(8)
    with pipeline.store.writing() as db:
        for animal in pipeline.names.values():
            db.population(pipeline.population).withdraw(LABELS, animal, EARLIEST, LATEST)
    pipeline.submit("labels", deployment.labels)
    deployment.add_worker()
    deployment.drain()
    assert len(pipeline.rows(LABELS)) == len(deployment.labels)
    deployment.send(8)
    pipeline.engine.trim()
    deployment.assert_nothing_lost()
