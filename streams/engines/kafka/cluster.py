"""One deployment's topics: a topic and a consumer group for each stage, named after it."""

import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition
from kafka.admin import ConfigResource
from kafka.errors import KafkaError, TopicAlreadyExistsError

from ethostream.streams.core.errors import BrokerError
from ethostream.streams.engines.kafka.security import Security

CONNECT_TIMEOUT_MS, REQUEST_TIMEOUT_MS = 8000, 30_000
METADATA_AGE_MS = 3000
"""A broker that has just started may not know a topic yet. A group formed then gets nothing until it asks again."""
BROKERS_CLOCK = {"message.timestamp.type": "LogAppendTime"}
"""Else a broker refuses records from a clock that is an hour ahead, and expires those from a slow one early."""


@dataclass(frozen=True)
class Cluster:
    """A Kafka cluster, and the names that one store uses on it."""

    servers: str
    """HOST:PORT, or several with commas between."""
    prefix: str = "ethostream"
    security: Security = field(default_factory=Security)
    restored: int = 0
    """When the store was restored from a backup. It then has topics and groups that no other store has used."""

    def topic(self, stage: str) -> str:
        return f"{self.prefix}.{stage}" + (f".{self.restored}" if self.restored else "")

    def result_topic(self, kind: str) -> str:
        """The name of a topic of results. Other programs read these, so a restore leaves their names alone."""
        return f"{self.prefix}.results.{kind}"

    @property
    def client_settings(self) -> dict[str, object]:
        reach = {"bootstrap_servers": self.servers.split(","), "bootstrap_timeout_ms": CONNECT_TIMEOUT_MS}
        return reach | self.security.client_settings()

    @contextmanager
    def errors_explained(self) -> Iterator[None]:
        try:
            yield
        except KafkaError as error:
            # The client reports a refused certificate or password as it does a broker that is away.
            hint = f" ({self.security.suspects()})" if "bootstrap" in str(error) else ""
            raise BrokerError(f"Kafka at {self.servers} failed: {error}{hint}") from error

    def consumer(self, topic: str, group: str) -> Any:
        """A consumer that starts from the group's last commit, else from the beginning, and commits only when told."""
        return KafkaConsumer(
            topic,
            **self.client_settings,
            group_id=group,
            auto_offset_reset="earliest",
            enable_auto_commit=False,
            session_timeout_ms=6000,
            heartbeat_interval_ms=1000,
            metadata_max_age_ms=METADATA_AGE_MS,
        )

    def producer(self) -> Any:
        with self.errors_explained():
            return KafkaProducer(**self.client_settings, acks="all", enable_idempotence=True)

    def create_topics(self, stages: Sequence[str], partitions: int) -> None:
        """Make the stages' topics, in which no accepted record expires however long the workers are away."""
        self.ensure_topics([self.topic(stage) for stage in stages], partitions, {"retention.ms": "-1"})

    def delete_before(self, positions: dict[tuple[str, int], int]) -> None:
        offsets = {TopicPartition(self.topic(stage), partition): at for (stage, partition), at in positions.items()}
        if offsets:
            with self.errors_explained(), closing(KafkaAdminClient(**self.client_settings)) as admin:
                admin.delete_records(offsets)

    def ensure_topics(self, topics: Sequence[str], partitions: int, configs: dict[str, str] | None = None) -> None:
        with self.errors_explained(), closing(KafkaAdminClient(**self.client_settings)) as admin:
            for name in set(topics) - set(admin.list_topics()):
                # Workers that start together race to make them.
                with suppress(TopicAlreadyExistsError):
                    options = {"num_partitions": partitions, "configs": configs or {}}
                    admin.create_topics({name: options}, wait_for_metadata=True)
            # The answer is not looked at: a login that may not change topics works with them as they are.
            changes = [ConfigResource("TOPIC", name, BROKERS_CLOCK) for name in topics]
            admin.alter_configs(changes, raise_on_unknown=False, incremental=True)

    def delete_topics(self, stages: Sequence[str]) -> None:
        """Delete the stages' topics and consumer groups."""
        with self.errors_explained(), closing(KafkaAdminClient(**self.client_settings)) as admin:
            names = [self.topic(stage) for stage in stages]
            admin.delete_groups(names)
            admin.delete_topics(names)


class Offsets:
    """Asks the broker how many records each partition has had."""

    def __init__(self, cluster: Cluster, stages: Sequence[str], partitions: int) -> None:
        self.cluster, self.lock = cluster, threading.Lock()
        self.lanes = {
            TopicPartition(cluster.topic(stage), partition): (stage, partition)
            for stage in stages
            for partition in range(partitions)
        }
        with cluster.errors_explained():
            self.consumer = KafkaConsumer(**cluster.client_settings, enable_auto_commit=False)
            for stage in stages:
                found = len(self.consumer.partitions_for_topic(cluster.topic(stage)) or ())
                if found != partitions:
                    self.close()
                    raise BrokerError(f"{cluster.topic(stage)} has {found} partitions, and the store has {partitions}")

    def ends(self, timeout_ms: int = REQUEST_TIMEOUT_MS) -> dict[tuple[str, int], int]:
        with self.lock, self.cluster.errors_explained():
            ends = self.consumer.end_offsets(list(self.lanes), timeout_ms)
        return {lane: ends[partition] for partition, lane in self.lanes.items()}

    def unread(self, positions: dict[tuple[str, int], int]) -> Counter[str]:
        """Count each stage's records beyond these positions, which were read from the store before this call."""
        unread = Counter[str]()
        for (stage, partition), end in self.ends().items():
            if end < positions.get((stage, partition), 0):
                raise BrokerError(f"{self.cluster.topic(stage)} ends before the stored position: it has been made anew")
            unread[stage] += end - positions.get((stage, partition), 0)
        return unread

    def close(self) -> None:
        self.consumer.close()
