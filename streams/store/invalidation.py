"""Marks what a change makes stale, so that the stages compute it again.

The owner of each table calls this as it writes, so no caller can forget to. What must move records is a message to
the intake, left in the queue, where it takes its place among the records that are arriving.
"""

from collections.abc import Iterable, Sequence

from sqlalchemy import select, update

from ethostream.streams.core.messages import Envelope, Recompute, Review, Withdrawal, encode
from ethostream.streams.core.rows import EARLIEST, LATEST
from ethostream.streams.core.stage import INTAKE
from ethostream.streams.store.clocks import make_due
from ethostream.streams.store.counters import Counters
from ethostream.streams.store.progress import Progress
from ethostream.streams.store.queue import Queue
from ethostream.streams.store.retention import RetentionSettings
from ethostream.streams.store.schema.populations import populations
from ethostream.streams.store.schema.rows import lanes
from ethostream.streams.store.scope import PopulationScope


class Invalidation(PopulationScope):
    """The ways in which a population's stored results go stale. Each needs an exclusive transaction."""

    def plan_changed(self) -> None:
        """Make the lanes build the population's stages again, and drop what they have cached."""
        own = update(populations).where(populations.c.id == self.population)
        self.db.execute(own.values(generation=populations.c.generation + 1))
        # A tick makes the jobs run, also where no stage has anything to change.
        make_due(self.db, self.population)

    def stage_changed(self, stage: str, since: int = EARLIEST) -> None:
        """Recompute one stage, whose model or parameters differ from this time on."""
        Progress(self.db, self.population, stage).mark_dirty(self._after_horizon(since))

    def reference_data_changed(self, since: int, animals: Sequence[int] | None = None) -> None:
        """Recompute the stages that look up zones, moves and groups, for these animals or for all."""
        self.plan_changed()
        for stage in self.db.scalars(select(lanes.c.stage).where(lanes.c.reads_reference_data).distinct()).all():
            Progress(self.db, self.population, stage).mark_dirty(self._after_horizon(since), animals)

    def assignment_changed(self, animals: Iterable[int]) -> None:
        """Have the intake decide again whose these animals' stored records are."""
        self.plan_changed()
        Queue(self.db).send_to_intake(Review(self.population, animal) for animal in animals)

    def records_withdrawn(self, stream: str, animal: int, since: int = EARLIEST, until: int = LATEST) -> None:
        Queue(self.db).send_to_intake([Withdrawal(self.population, stream, animal, since, until)])

    def everything_changed(self) -> None:
        """Send every animal's records down the chain again."""
        payload, partitions = (
            encode(Recompute(self.population, self._after_horizon(EARLIEST))),
            Counters(self.db).partitions(),
        )
        Queue(self.db).put(Envelope(INTAKE, partition, payload) for partition in range(partitions))

    def _after_horizon(self, since: int) -> int:
        """Results from before retention's horizon stay as they are, and so do the anchors."""
        return max(since, self._sibling(RetentionSettings).horizon().frozen_before)
