"""The contracts between the machinery and a job."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from sqlalchemy import Connection

from ethostream.streams.core.rows import Rows, Stream

if TYPE_CHECKING:
    from ethostream.streams.core.stage import Plan
    from ethostream.streams.store.database import Store


class Snapshot(NamedTuple):
    rows: Rows
    """Those that end after the window's start, with each animal's provisional one. The field `final` tells which."""
    groups: Mapping[int, str]
    """The value of the job's attribute, for the animals that have it."""


class JobResult(NamedTuple):
    finding: str
    events: Sequence[tuple[str, Mapping[str, Any]]]
    """The kind and the details of each difference from the previous finding."""


class Job(Protocol):
    """A function of a whole population's spans in a window of time."""

    @property
    def source(self) -> Stream:
        """A stage's output."""

    @property
    def attribute(self) -> str | None: ...

    @property
    def signature(self) -> str:
        """Changes whenever the same snapshot would give another finding."""

    def window_start(self, as_of: int) -> int: ...

    def run(self, snapshot: Snapshot, previous: str | None) -> JobResult:
        """The previous finding may decide the ids in the new one, and the events, but nothing else."""


class TableJob(ABC):
    """A job that keeps a table of its own in step with its sources, and with the other jobs' findings.

    It may remember what it has seen. It is used again only if its last changes were written, no other's since, and
    the population's generation is the same.
    """

    sources: Sequence[Stream]
    reads_latest = False
    """Whether its sources' provisional rows count too."""
    urgent = False
    """Whether it runs again at once, where other jobs rest."""

    @abstractmethod
    def review(self, store: "Store", population: int, plan: "Plan", as_of: int) -> Callable[[Connection], None]:
        """Work from snapshots, and give what then writes the changes."""
