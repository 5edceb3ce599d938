"""What a learner is, and what it gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from ethostream.streams.core.population import PopulationConfig
from ethostream.streams.core.rows import Rows
from ethostream.streams.store.database import PopulationHandle
from ethostream.streams.store.population import PopulationStore


@dataclass(frozen=True)
class Training:
    model: str | None = None
    """The JSON of a new model version, or None to keep what there is."""
    notes: Sequence[str] = ()
    """For the user."""


class Learner(Protocol):
    @property
    def stage(self) -> str: ...

    def from_records(self, config: PopulationConfig, records: Mapping[str, Rows]) -> Training:
        """From the records and a sensor's windows. The population has the versions of the learners before this one."""

    @property
    def every(self) -> int:
        """How often the service calls `refresh`."""

    def refresh(self, handle: PopulationHandle, now: int) -> None:
        """Learn from the store, and add a version that applies from `now` if there is anything new."""


def is_outdated(population: PopulationStore, learned_for: PopulationConfig) -> bool:
    """Whether the profile changed during the learning. Ask in the transaction that would store what was learned."""
    return population.profile != learned_for.profile
