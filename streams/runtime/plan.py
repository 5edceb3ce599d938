"""What the machinery is given to run: the topology of a deployment, and the plan of each population."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from ethostream.streams.core.job import Job
from ethostream.streams.core.population import PopulationConfig
from ethostream.streams.core.rows import LATEST, Stream
from ethostream.streams.core.stage import Stage
from ethostream.streams.store.database import PopulationHandle
from ethostream.streams.store.population import PopulationStore

Write = Callable[[PopulationStore], None]


class TableJob(ABC):
    """A job that keeps a table of its own in step with its sources, and with the other jobs' documents.

    It may remember what it has seen. It is used again only if its last changes were written, no other's since, and
    the population's generation is the same.
    """

    sources: Sequence[Stream]
    reads_latest = False
    """Whether its sources' provisional rows count too."""
    urgent = False
    """Whether it runs again at once, where other jobs rest."""

    @abstractmethod
    def review(self, handle: PopulationHandle, as_of: int) -> Write:
        """Work from snapshots, and give what then writes the changes."""

    def next_due(self) -> int:
        """The time from which the last review may be out of date, though its sources stay as they are."""
        return LATEST


@dataclass(frozen=True)
class Plan:
    """The stages and jobs that run for one population, by name. The stages are in the order of the chain."""

    stages: Mapping[str, Stage]
    jobs: Mapping[str, Job]
    table_jobs: Mapping[str, TableJob]
    quiet_after: int
    """A tick ends the track of an animal that has sent no fix for this long."""

    @property
    def job_names(self) -> list[str]:
        return [*self.jobs, *self.table_jobs]

    @property
    def outputs(self) -> dict[str, Stream]:
        return {name: stage.output for name, stage in self.stages.items()}

    def readers(self, stream: str) -> list[str]:
        """The stages and jobs that read a stream."""
        inputs = {name: (stage.source, *stage.context) for name, stage in self.stages.items()}
        inputs |= {name: (job.source,) for name, job in self.jobs.items()}
        inputs |= {name: tuple(job.sources) for name, job in self.table_jobs.items()}
        return [name for name, streams in inputs.items() if any(stream == each.name for each in streams)]

    def writer(self, stream: str) -> str | None:
        """The stage that writes a stream, if any does."""
        return next((name for name, stage in self.stages.items() if stage.output.name == stream), None)

    def leading_to(self, *streams: Stream) -> "Plan":
        """The plan of only those stages through which these streams' rows come."""
        wanted = {stream.name for stream in streams}
        for stage in reversed(list(self.stages.values())):
            if stage.output.name in wanted:
                wanted.add(stage.source.name)
        stages = {name: stage for name, stage in self.stages.items() if stage.output.name in wanted}
        return Plan(stages, {}, {}, self.quiet_after)


@dataclass(frozen=True)
class Topology:
    """Every stage and job that any population may use, and how a population's plan is made of them."""

    names: Sequence[str]
    """Of the intake, the stages and the jobs, in the order of the chain. Each has its lanes, and on Kafka its topic."""
    jobs: Collection[str]
    reference_readers: Collection[str]
    """The stages that look up reference data."""
    plan_for: Callable[[PopulationConfig], Plan]
    outlet: str | None = None
    """A further reader of every stage's output."""
