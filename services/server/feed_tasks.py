"""Opens feeds, each as a periodic task, and tries their settings."""

import threading
from collections.abc import Callable

from ethostream.services.feeds.argos import ArgosFeed
from ethostream.services.feeds.feed import Feed
from ethostream.services.feeds.folder import FolderFeed
from ethostream.services.feeds.movebank import MovebankFeed
from ethostream.services.feeds.mqtt import MqttFeed, probe
from ethostream.services.feeds.settings import (
    AnyFeed,
    ArgosSettings,
    Feeds,
    FolderSettings,
    KafkaSettings,
    MovebankSettings,
    MqttSettings,
)
from ethostream.services.inputs.records.gateway import Gateway
from ethostream.services.server.periodic_tasks import PeriodicTask

LONGEST_RETRY_S, LONGEST_POLL_S = 900, 2 * 3600


def open_feed(settings: AnyFeed, feeds: Feeds, gateway: Gateway, population: int, kafka: str | None) -> Feed:
    """`kafka` is the service's own broker, for a Kafka feed that names none."""
    match settings:
        case MqttSettings():
            return MqttFeed(settings, feeds.tracker, gateway, population)
        case KafkaSettings():
            from ethostream.services.base.clusters import cluster_of
            from ethostream.services.feeds.kafka_topic import KafkaFeed  # Its client takes memory.

            security = settings.security if settings.servers else None
            cluster = cluster_of(gateway.store, settings.servers or str(kafka), security)
            return KafkaFeed(settings, cluster, gateway, population)
        case MovebankSettings():
            return MovebankFeed(settings, gateway, population)
        case ArgosSettings():
            return ArgosFeed(settings, gateway, population)
        case FolderSettings():
            return FolderFeed(settings, gateway, population)


def try_feed(settings: AnyFeed, gateway: Gateway, population: int, kafka: str | None) -> str:
    """Sign in to a feed's source without taking anything from it, and say how that went."""
    from ethostream.services.feeds.kafka_topic import KafkaFeed

    if isinstance(settings, MqttSettings):
        return probe(settings)
    feed = open_feed(settings, Feeds(), gateway, population, kafka)
    assert isinstance(feed, KafkaFeed | MovebankFeed | ArgosFeed)
    return feed.probe()


def feed_task(opening: Callable[[], Feed]) -> PeriodicTask:
    """A task that polls a feed, and opens it afresh if a poll hangs."""
    feed = opening()

    def give_up() -> Callable[[], float]:
        nonlocal feed
        # Closing ends most waits, and may itself hang.
        threading.Thread(target=feed.close, daemon=True).start()
        feed = opening()
        return feed.poll

    def close() -> None:
        feed.close()

    return PeriodicTask(
        feed.name, feed.poll, longest_retry_s=LONGEST_RETRY_S, patience_s=LONGEST_POLL_S, close=close, give_up=give_up
    )
