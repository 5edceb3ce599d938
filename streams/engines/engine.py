"""What a program that feeds the stages needs of an engine."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Protocol

from ethostream.streams.core.messages import Envelope


class Engine(Protocol):
    """The embedded engine or the Kafka one."""

    def submit(self, envelopes: Iterable[Envelope]) -> None:
        """Put envelopes in the engine's durable queue, and return once they are there."""

    def backlog(self) -> int:
        """A count of the work in hand: accepted records, unpublished messages, dirty animals and waiting jobs."""

    def waiting(self) -> Counter[str]:
        """The messages that each stage has yet to take."""

    def ends(self) -> Mapping[tuple[str, int], int]:
        """The offset at which each lane's topic ends, where there are topics."""

    def drain(self, at_most: int = 0) -> None:
        """Wait until the backlog has fallen this far."""
