"""Reads what waits in the stages' topics, without taking it from the workers."""

from collections.abc import Iterator
from contextlib import closing

from kafka import KafkaConsumer
from kafka.errors import OffsetOutOfRangeError

from ethostream.streams.core.errors import BrokerError
from ethostream.streams.core.messages import Envelope, envelope_of
from ethostream.streams.engines.kafka.cluster import REQUEST_TIMEOUT_MS, Offsets


class Unread(Offsets):
    """The envelopes in the stages' topics, for a backup."""

    def between(self, starts: dict[tuple[str, int], int], ends: dict[tuple[str, int], int]) -> Iterator[Envelope]:
        settings = self.cluster.client_settings | {"auto_offset_reset": "none"}
        with self.cluster.errors_explained(), closing(KafkaConsumer(**settings)) as consumer:
            for partition, lane in self.lanes.items():
                if (start := starts.get(lane, 0)) > ends[lane]:
                    raise BrokerError(f"{partition.topic} ends before the stored position: it has been made anew")
                if start < ends[lane]:
                    consumer.assign([partition])
                    consumer.seek(partition, start)
                while start < ends[lane]:
                    try:
                        records = consumer.poll(REQUEST_TIMEOUT_MS).get(partition)
                    except OffsetOutOfRangeError:
                        raise BrokerError(f"{partition.topic} was trimmed while it was read: try again") from None
                    if not records:
                        raise BrokerError(f"Kafka at {self.cluster.servers} gave no records of {partition.topic}")
                    yield from (
                        envelope_of(*lane, each.key, each.value) for each in records if each.offset < ends[lane]
                    )
                    start = records[-1].offset + 1
