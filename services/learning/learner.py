"""What a learner is, and what it gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from sqlalchemy import Connection

from ethostream.streams.core.rows import Rows
from ethostream.streams.core.stage import Population
from ethostream.streams.store import catalogue
from ethostream.streams.store.database import Store


@dataclass(frozen=True)
class Training:
    model: str | None = None
    """The JSON of a new model version, or None to keep what there is."""
    notes: Sequence[str] = ()
    """For the user."""


class Learner(Protocol):
    @property
    def stage(self) -> str: ...

    def from_records(self, population: Population, records: Mapping[str, Rows]) -> Training:
        """From every kind of record, settled. The population has the versions of the learners before this one."""

    @property
    def every(self) -> int:
        """How often the service calls `refresh`."""

    def refresh(self, store: Store, population: int, now: int) -> None:
        """Learn from the store, and add a version that applies from `now` if there is anything new."""


def is_outdated(db: Connection, learned_for: Population) -> bool:
    """Whether the profile changed during the learning. Ask in the transaction that would store what was learned."""
    return catalogue.load_population(db, learned_for.id, versions_of=()).profile != learned_for.profile
