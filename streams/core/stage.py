"""The contract between the machinery and a stage. A stage knows nothing of late records, restarts or Kafka."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

from ethostream.streams.core.grouping import Membership
from ethostream.streams.core.job import Job, TableJob
from ethostream.streams.core.rows import Column, Rows, Stream

INTAKE = "intake"


@dataclass(frozen=True)
class Batch:
    animals: Column
    rows: Rows
    """The next rows of the stage's source. All of an animal's rows of one time come in one batch."""
    context: Mapping[str, Rows] = field(default_factory=dict)
    """For each context stream, at least the rows that overlap the time from an animal's last output to its last row."""
    ends: bool = False
    """The tracks stop after these rows: give all that is still held back. The state is not used again."""


class Stage(Protocol):
    """A deterministic function of each animal's state and its next rows.

    It reads no clock, and its random numbers depend on the seed, the animal and the step alone.
    """

    @property
    def source(self) -> Stream: ...

    @property
    def context(self) -> Sequence[Stream]:
        """Streams of spans to look up. Unless the track ends, only those that start before its last row may count."""

    @property
    def output(self) -> Stream: ...

    @property
    def layout(self) -> Sequence[np.dtype[Any]]:
        """An animal's state is one element of each. All zeros is an animal that has had no row."""

    @property
    def signature(self) -> str:
        """Changes whenever a saved state would mean something else: with the parameters, and with the algorithm."""

    def advance(self, state: Sequence[Rows], batch: Batch) -> Rows:
        """Update the state in place and give the rows that became final, all later than those given before."""

    def latest(self, state: Sequence[Rows], animals: Column) -> Rows:
        """At most one provisional row an animal. The state is left as it is."""


@dataclass(frozen=True)
class Plan:
    """What runs for one population."""

    stages: Mapping[str, Stage]
    jobs: Mapping[str, Job]
    table_jobs: Mapping[str, TableJob]
    quiet_after: int
    """A tick ends the track of an animal that has sent no fix for this long."""
    outlet: str | None = None
    """A further reader of every stage's output."""
    surrounded: Collection[str] = ()
    """The stages that look up the population's surroundings."""

    @property
    def job_names(self) -> list[str]:
        return [*self.jobs, *self.table_jobs]

    def readers(self, stream: str) -> list[str]:
        inputs = {name: (stage.source, *stage.context) for name, stage in self.stages.items()}
        inputs |= {name: (job.source,) for name, job in self.jobs.items()}
        inputs |= {name: tuple(keeper.sources) for name, keeper in self.table_jobs.items()}
        return [name for name, streams in inputs.items() if any(stream == each.name for each in streams)]


@dataclass(frozen=True)
class ModelVersion:
    number: int
    applies_from: int
    model: str


class StoredZone(NamedTuple):
    name: str
    start: int
    end: int
    keep_out: bool
    group: str | None
    shape: bytes
    """WKB."""


class StoredMove(NamedTuple):
    group: str
    """Empty for all animals."""
    start: int
    settled: int
    zone: str


@dataclass(frozen=True)
class ReferenceData:
    """Dated facts that stages look up. Whoever changes one marks the animals dirty from its date."""

    zones: Sequence[StoredZone] = ()
    moves: Sequence[StoredMove] = ()
    memberships: Sequence[Membership] = ()


@dataclass(frozen=True)
class Population:
    id: int
    name: str
    profile: str
    versions: Mapping[str, Sequence[ModelVersion]]
    """For each stage, oldest first."""
    reference_data: ReferenceData = ReferenceData()
    """They can be large, so they are loaded only for the stages that need them."""


Planner = Callable[[Population], Plan]


def run_whole(stage: Stage, rows: Rows, context: Mapping[str, Rows] | None = None) -> Rows:
    """A stage's output for whole tracks, in memory."""
    animals = np.unique(rows["animal"])
    given = context or {}
    spans = {stream.name: given.get(stream.name, stream.blank()) for stream in stage.context}
    own = {name: found[np.isin(found["animal"], animals)] for name, found in spans.items()}
    state = [np.zeros(len(animals), dtype) for dtype in stage.layout]
    return stage.advance(state, Batch(animals, rows, own, ends=True))
