"""What a program that feeds the stages needs of an engine."""

from collections import Counter
from collections.abc import Iterable
from typing import Protocol

from ethostream.streams.core.messages import Envelope


class Engine(Protocol):
    def submit(self, envelopes: Iterable[Envelope]) -> None:
        """Returns once the parcels are in the engine's durable queue."""

    def backlog(self) -> int:
        """0 once no accepted record, unpublished message, dirty animal or waiting job is left."""

    def waiting(self) -> Counter[str]:
        """The messages that each stage has yet to take."""

    def settle(self, at_most: int = 0) -> None:
        """Returns once the backlog has fallen this far."""
