"""How a stage or a job is declared. Its lanes, topic, routes, export and retention follow from that."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ethostream.services.base.columns import Cells
from ethostream.services.profiles import Profile
from ethostream.streams.core.job import Job
from ethostream.streams.core.population import PopulationConfig
from ethostream.streams.core.rows import Column, Rows, Stream
from ethostream.streams.core.stage import Stage
from ethostream.streams.runtime.plan import TableJob

Retains = Callable[[Profile, Stream, Rows, int], Column | bool]
"""Given one animal's old rows of a stream and the present time, says which of them retention must leave."""


@dataclass(frozen=True)
class ResultTable:
    """A stage's output as users get it: a file of the export, a route of the API, and a topic on Kafka."""

    stream: Stream
    """The table has its name."""
    columns: Callable[[Rows, Profile], dict[str, Cells]]
    """Those that follow `animal`. The first is the time at which a row starts."""
    latest_as: str | None = None
    """The key under which `/animals` gives each animal's newest row."""
    categories: Sequence[str] = ()
    """What the rows' `chances` are of. A table that has them gets time budgets."""
    shown: Callable[[Rows], Rows] = lambda rows: rows
    """Leaves out the rows that are only for later stages."""
    optional: bool = False
    """Whether a population has the table only once one of its animals has the sensor for it."""


@dataclass(frozen=True)
class StageDeclaration:
    """A stage, as the rest of the product knows it."""

    name: str
    """It is stored, and names the stage's topic."""
    build: Callable[[Profile, PopulationConfig], Stage | None]
    """Gives None where the profile turns the stage off."""
    table: ResultTable | None = None
    reads_reference_data: bool = False
    retains: Retains | None = None


@dataclass(frozen=True)
class JobDeclaration:
    """A job, as the rest of the product knows it."""

    name: str
    build: Callable[[Profile], Job | TableJob | None]
    """Gives None where the profile turns the job off."""
    slow: bool = True
    """Whether the embedded service leaves it to its background process."""
    retains: Retains | None = None
