"""What all feeds share. A feed notes how far it has read only after that much is stored."""

from abc import ABC, abstractmethod

from ethostream.services.base import clock
from ethostream.services.inputs.records.gateway import Gateway, Submission
from ethostream.streams.store.write_locks import WriteLock

PROBE_S = 20
"""How long a test of a feed's settings waits for its source."""


class Feed(ABC):
    """A source that the service reads by itself, for one population."""

    def __init__(self, name: str, gateway: Gateway, population: int) -> None:
        self.name, self.gateway, self.handle = name, gateway, gateway.store.handle(population)

    @abstractmethod
    def poll(self) -> float:
        """Take in what is new, and give the seconds to wait before the next call."""

    def close(self) -> None:  # noqa: B027 (most feeds hold nothing)
        pass

    def accept(self, submission: Submission) -> None:
        """Store records and rejections, and return once they are durable."""
        if submission.records or submission.rejections:
            self.gateway.accept(self.handle.id, submission)

    def recall(self, cursor: str) -> int | None:
        with self.handle.reading() as population:
            return population.feeds.position(self.name, cursor)

    def recall_time(self, cursor: str) -> int | None:
        """A time that was noted. One that lies ahead is from a wrong clock, so nobody knows what has been missed."""
        time = self.recall(cursor)
        return time if time and time <= clock.now() else None

    def recall_all(self, prefix: str) -> dict[str, int]:
        with self.handle.reading() as population:
            return population.feeds.positions(self.name, prefix)

    def remember(self, cursor: str, position: int | None) -> None:
        with self.handle.writing(WriteLock.BESIDE_LANES) as population:
            population.feeds.set_position(self.name, cursor, position)
