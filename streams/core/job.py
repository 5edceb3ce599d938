"""The contract between the machinery and a job, which looks at a whole population at once."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from ethostream.streams.core.rows import Rows, Stream


class Snapshot(NamedTuple):
    """A job's input, read at one moment."""

    rows: Rows
    """Those that end after the window's start, with each animal's provisional one. The field `final` tells which."""
    groups: Mapping[int, str]
    """The value of the job's attribute, for the animals that have it."""


class JobResult(NamedTuple):
    """A job's output: the document that is stored, and how it differs from the previous one."""

    document: str
    events: Sequence[tuple[str, Mapping[str, Any]]]
    """The kind and the details of each difference."""


class Job(Protocol):
    """A function of a whole population's spans in a window of time."""

    @property
    def source(self) -> Stream:
        """The output of the stage that it reads."""

    @property
    def attribute(self) -> str | None:
        """The attribute of the animals, such as their sex, by which it tells groups apart."""

    @property
    def version(self) -> int:
        """A literal number, raised whenever the same snapshot and profile would give another document."""

    def window_start(self, newest: int) -> int:
        """The time before which no span counts, given the newest's end, or LATEST once all tracks are over."""

    def run(self, snapshot: Snapshot, previous: str | None) -> JobResult:
        """Make the document. The previous one may decide the ids in it, and the events, but nothing else."""
