"""What a population's results depend on besides its records: its profile, model versions and reference data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ethostream.streams.core.grouping import Membership


@dataclass(frozen=True)
class ModelVersion:
    """A learned model of one stage, as JSON. From `applies_from` on it takes the place of all earlier versions."""

    number: int
    applies_from: int
    model: str


class StoredZone(NamedTuple):
    """One polygon of a zone, which holds from `start` until just before `end`."""

    name: str
    start: int
    end: int
    keep_out: bool
    group: str | None
    shape: bytes
    """WKB."""
    use: str | None = None
    """`shared`, `housing` or `water`, for a zone that is neither a paddock nor to be kept out of."""

    @property
    def kind(self) -> str:
        return self.use or ("keep-out" if self.keep_out else "keep-in")


class StoredMove(NamedTuple):
    """A group's move to some zones. The group may be anywhere from `start` until it has `settled`."""

    group: str
    """Empty for all animals."""
    start: int
    settled: int
    zones: tuple[str, ...]
    """With none, it ends the group's last move."""


class Absence(NamedTuple):
    """A time for which an animal is in `transit`, or its collar is in `store`."""

    animal: int
    kind: str
    start: int
    end: int


@dataclass(frozen=True)
class ReferenceData:
    """Dated facts that stages look up. The store recomputes those stages from the date of any change."""

    zones: Sequence[StoredZone] = ()
    moves: Sequence[StoredMove] = ()
    memberships: Sequence[Membership] = ()


@dataclass(frozen=True)
class PopulationConfig:
    """All that is needed to build a population's stages."""

    id: int
    name: str
    profile: str
    """As JSON."""
    versions: Mapping[str, Sequence[ModelVersion]]
    """For each stage, oldest first."""
    reference_data: ReferenceData = ReferenceData()
    """It can be large, so it is loaded only for the stages that read it."""
