"""The contract between the machinery and a stage. A stage knows nothing of late records, restarts or Kafka."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

import numpy as np

from ethostream.streams.core.rows import Column, Rows, Stream

INTAKE = "intake"
"""The first stage, which stores the records. It is part of the machinery."""


@dataclass(frozen=True)
class Batch:
    """The input of one call of a stage: the next rows of many animals."""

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
    def source(self) -> Stream:
        """The stream whose rows drive it."""

    @property
    def context(self) -> Sequence[Stream]:
        """Streams of spans to look up. Unless the track ends, only those that start before its last row may count."""

    @property
    def output(self) -> Stream:
        """The stream that it alone writes."""

    @property
    def layout(self) -> Sequence[np.dtype[Any]]:
        """The types of the state's parts. An animal has one element of each, all zeros until its first row."""

    @property
    def state_version(self) -> int:
        """A literal number, raised whenever a saved state would mean something else, as when the layout changes.

        A part that is added at the end needs no new number, if all zeros is right for a track that is under way.
        """

    def advance(self, state: Sequence[Rows], batch: Batch) -> Rows:
        """Update the state in place and give the rows that became final, all later than those given before."""

    def latest(self, state: Sequence[Rows], animals: Column) -> Rows:
        """Give at most one provisional row an animal. The state is left as it is."""


@runtime_checkable
class Upgrading(Protocol):
    """A stage that can go on from states of earlier versions, so that it keeps its anchors."""

    upgrades: Mapping[int, Callable[[bytes], bytes]]
    """For each such `state_version`, a function from one animal's parts, joined, to those of the present layout."""


def run_whole(stage: Stage, rows: Rows, context: Mapping[str, Rows] | None = None) -> Rows:
    """Run a stage over whole tracks in memory, and give its output."""
    animals = np.unique(rows["animal"])
    given = context or {}
    spans = {stream.name: given.get(stream.name, stream.blank()) for stream in stage.context}
    own = {name: found[np.isin(found["animal"], animals)] for name, found in spans.items()}
    state = [np.zeros(len(animals), dtype) for dtype in stage.layout]
    return stage.advance(state, Batch(animals, rows, own, ends=True))
