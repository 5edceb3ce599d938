"""Topics and a worker that last for one run on Kafka."""

import secrets
from collections.abc import Iterator
from contextlib import closing, contextmanager

from ethostream.services.base.settings import load_settings
from ethostream.services.base.temporary_store import temporary_store
from ethostream.services.pipeline.topology import STAGES
from ethostream.services.server.supervisor import SupervisedWorker
from ethostream.streams.engines.engine import Engine
from ethostream.streams.engines.kafka.cluster import Cluster
from ethostream.streams.engines.kafka.engine import KafkaEngine
from ethostream.streams.store.database import Store

PARTITIONS = 2


@contextmanager
def temporary_cluster(servers: str) -> Iterator[tuple[Store, Engine]]:
    cluster = Cluster(servers, f"ethostream-run-{secrets.token_hex(6)}", load_settings().kafka)
    with temporary_store(PARTITIONS) as store:
        cluster.create_topics(STAGES, store.partitions)
        try:
            with (
                closing(SupervisedWorker(store, cluster, STAGES)) as worker,
                closing(KafkaEngine(store, cluster, STAGES, worker.check)) as engine,
            ):
                yield store, engine
        finally:
            cluster.delete_topics(STAGES)
