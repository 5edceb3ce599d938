"""The Kafka topics that belong to a store."""

from ethostream.services.base.settings import load_settings
from ethostream.streams.engines.kafka.cluster import Cluster
from ethostream.streams.engines.kafka.security import Security
from ethostream.streams.store.database import Store


def cluster_of(store: Store, servers: str, security: Security | None = None) -> Cluster:
    settings = load_settings()
    with store.reading() as db:
        return Cluster(servers, settings.topic_prefix, security or settings.kafka, db.counters.restored())
