"""What all feeds share. A feed notes how far it has read only after that much is stored."""

from abc import ABC, abstractmethod

from ethostream.services.inputs.records.gateway import Gateway, Submission
from ethostream.streams.store import catalogue
from ethostream.streams.store.write_locks import WriteLock


class Feed(ABC):
    def __init__(self, name: str, gateway: Gateway, population: int) -> None:
        self.name, self.gateway, self.population = name, gateway, population

    @abstractmethod
    def poll(self) -> float:
        """Take in what is new, and give the seconds to wait before the next call."""

    def close(self) -> None:  # noqa: B027 (most feeds hold nothing)
        pass

    def accept(self, load: Submission) -> None:
        if load.records or load.rejections:
            self.gateway.accept(self.population, load)

    def recall(self, what: str) -> str | None:
        with self.gateway.store.reading() as db:
            return catalogue.load_memo(db, self.population, f"{self.name}: {what}")

    def remember(self, what: str, value: object) -> None:
        with self.gateway.store.writing(WriteLock.BESIDE_LANES) as db:
            catalogue.save_memo(db, self.population, f"{self.name}: {what}", str(value))
