"""Reads a topic that other programs write, with one JSON fix a record. Their keys and partitions do not matter."""

from contextlib import closing
from typing import Any

from kafka import KafkaAdminClient

from ethostream.services.feeds.feed import Feed
from ethostream.services.feeds.settings import KafkaSettings
from ethostream.services.inputs.records.arrivals import Arrivals, Translator, own_fix
from ethostream.services.inputs.records.gateway import Gateway
from ethostream.services.inputs.webhooks import traccar
from ethostream.streams.engines.kafka.cluster import Cluster

FORMATS: dict[str, Translator] = {"ethostream": own_fix, "traccar": traccar.forwarded}
RECORDS_A_LOAD = 5000
LONGEST_COMMIT_MS = 30_000


class KafkaFeed(Feed):
    def __init__(self, settings: KafkaSettings, cluster: Cluster, gateway: Gateway, population: int) -> None:
        super().__init__(settings.name, gateway, population)
        self.settings, self.cluster = settings, cluster
        self.consumer: Any = None

    def poll(self) -> float:
        try:
            with self.cluster.errors_explained():
                self._take_batch()
        except BaseException:
            # A new consumer starts from the last commit, and so reads again what was not stored.
            self.close()
            raise
        return 0

    def probe(self) -> str:
        with self.cluster.errors_explained(), closing(KafkaAdminClient(**self.cluster.client_settings)) as admin:
            exists = self.settings.topic in admin.list_topics()
        return "Kafka answers, and " + ("has the topic." if exists else "the topic will be made.")

    def close(self) -> None:
        consumer, self.consumer = self.consumer, None
        if consumer:
            consumer.close(autocommit=False, timeout_ms=2000)

    def _take_batch(self) -> None:
        if not self.consumer:
            self.cluster.ensure_topics([self.settings.topic], self.gateway.store.partitions)
            group = self.cluster.topic(f"feed.{self.settings.population}.{self.settings.topic}")
            self.consumer = self.cluster.consumer(self.settings.topic, group)
        arrivals = Arrivals(self.name)
        batches = self.consumer.poll(timeout_ms=500, max_records=RECORDS_A_LOAD)
        for record in (record for batch in batches.values() for record in batch):
            arrivals.add_message(FORMATS[self.settings.format], record.value or b"")
        if batches:
            self.accept(arrivals.submission())
            self.consumer.commit(timeout_ms=LONGEST_COMMIT_MS)
