"""A store and an engine that last for one run."""

import secrets
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from ethostream.services.pipeline.names import STAGES
from ethostream.services.pipeline.plan import plan_for
from ethostream.streams.engines.embedded import EmbeddedEngine
from ethostream.streams.engines.engine import Engine
from ethostream.streams.store.database import Store

KAFKA_PARTITIONS = 2


@contextmanager
def temporary_engine(kafka: str | None) -> Iterator[tuple[Store, Engine]]:
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="ethostream-"))
        store = Store(f"sqlite:///{folder}/store.db", partitions=KAFKA_PARTITIONS if kafka else 1, durable=False)
        stack.callback(store.close)
        yield store, stack.enter_context(_on_kafka(store, kafka)) if kafka else EmbeddedEngine(store, plan_for, STAGES)


@contextmanager
def _on_kafka(store: Store, servers: str) -> Iterator[Engine]:
    from ethostream.services.base.settings import load_settings  # Without --kafka, none of these need be imported.
    from ethostream.services.server.supervisor import SupervisedWorker
    from ethostream.streams.engines.kafka.cluster import Cluster
    from ethostream.streams.engines.kafka.engine import KafkaEngine

    cluster = Cluster(servers, f"ethostream-run-{secrets.token_hex(6)}", load_settings().kafka)
    cluster.create_topics(STAGES, store.partitions)
    try:
        with (
            closing(SupervisedWorker(store, cluster, STAGES)) as worker,
            closing(KafkaEngine(store, cluster, STAGES, worker.check)) as engine,
        ):
            yield engine
    finally:
        cluster.delete_topics(STAGES)
