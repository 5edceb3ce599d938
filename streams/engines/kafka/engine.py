"""The Kafka engine as its feeder sees it. The stages run in workers."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from ethostream.streams.core.messages import Envelope
from ethostream.streams.engines.kafka.cluster import Cluster, Offsets
from ethostream.streams.runtime.barrier import hurry_jobs
from ethostream.streams.store.database import Store
from ethostream.streams.store.write_locks import WriteLock

POLL_S = 0.05


class KafkaEngine:
    """The producer that feeds the stages' topics, and a view of how far the workers have come."""

    def __init__(
        self, store: Store, cluster: Cluster, stages: Sequence[str], while_waiting: Callable[[], None] = lambda: None
    ) -> None:
        self.store, self.cluster, self.while_waiting = store, cluster, while_waiting
        self.order = threading.Lock()
        self.offsets = Offsets(cluster, stages, store.partitions)
        self.producer = cluster.producer()

    def submit(self, envelopes: Iterable[Envelope]) -> None:
        """Publish envelopes, after those that commands, which know only the store, have left in its queue.

        Else a label that was taken back and then sent afresh could be withdrawn after its replacement had arrived.
        """
        with self.order:
            while left := self._left_by_commands():
                self._publish(left)
                with self.store.writing(WriteLock.BESIDE_LANES) as db:
                    db.queue.remove(left)
            self._publish(envelopes)

    def _left_by_commands(self) -> list[Envelope]:
        with self.store.reading() as db:
            return db.queue.sent_by("")

    def _publish(self, envelopes: Iterable[Envelope]) -> None:
        with self.cluster.errors_explained():
            sent = [
                self.producer.send(self.cluster.topic(envelope.stage), envelope.payload, partition=envelope.partition)
                for envelope in envelopes
            ]
            for acknowledgement in sent:
                acknowledgement.get()

    def backlog(self) -> int:
        # A message leaves the outbox only after it is published, so in this order none escapes both counts.
        with self.store.reading() as db:
            stored, read = db.backlog(), db.lanes.positions()
        return stored + self.offsets.unread(read).total()

    def waiting(self) -> Counter[str]:
        with self.store.reading() as db:
            unpublished, read = db.queue.count(), db.lanes.positions()
        return unpublished + self.offsets.unread(read)

    def ends(self) -> dict[tuple[str, int], int]:
        return self.offsets.ends()

    def trim(self) -> None:
        """Delete the records that the stages have stored. The stages' topics keep the others for ever."""
        with self.store.reading() as db:
            read = db.lanes.positions()
        self.cluster.delete_before({lane: position for lane, position in read.items() if position})

    def drain(self, at_most: int = 0) -> None:
        while self.backlog() > at_most:
            self.while_waiting()
            hurry_jobs(self.store)
            time.sleep(POLL_S)

    def close(self) -> None:
        self.producer.close(timeout=1)
        self.offsets.close()
