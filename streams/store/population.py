"""One population's part of the store, which is all that services see of it."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, func, select, update

from ethostream.streams.core.assignment import Assigner, Deployment, is_eui
from ethostream.streams.core.population import PopulationConfig, ReferenceData
from ethostream.streams.core.records import LONGEST_SPAN, RECORD_STREAMS
from ethostream.streams.core.rows import EARLIEST, Column, Rows, Stream, in_order, join, key_of
from ethostream.streams.core.stage import INTAKE, Stage
from ethostream.streams.store.alerts import Alerts
from ethostream.streams.store.animals import Animals
from ethostream.streams.store.checkpoints import Checkpoints, drop_checkpoints
from ethostream.streams.store.clocks import Clocks
from ethostream.streams.store.counters import Counters
from ethostream.streams.store.deployments import Deployments
from ethostream.streams.store.errors import database_errors
from ethostream.streams.store.events import Events
from ethostream.streams.store.feed_cursors import FeedCursors
from ethostream.streams.store.future_times import forget_future
from ethostream.streams.store.held import HeldRecords
from ethostream.streams.store.imports import Imports
from ethostream.streams.store.invalidation import Invalidation
from ethostream.streams.store.job_results import JobResults
from ethostream.streams.store.lanes import Lanes
from ethostream.streams.store.models import Models
from ethostream.streams.store.names import Names
from ethostream.streams.store.notified import Notified
from ethostream.streams.store.outbox import PopulationOutbox
from ethostream.streams.store.postgres import steady_view
from ethostream.streams.store.progress import LaneProgress, Progress, ProgressCache, drop_progress
from ethostream.streams.store.rejections import Rejections
from ethostream.streams.store.retention import RetentionSettings
from ethostream.streams.store.schema.populations import model_versions, populations
from ethostream.streams.store.series import Series, drop_rows
from ethostream.streams.store.zones import Zones

_VERSIONS = select(func.count()).where(model_versions.c.population == bindparam("population"))
_NEWEST_VERSION = _VERSIONS.with_only_columns(func.max(model_versions.c.number))
_GENERATION, _GENERATION_OF_STAGE = (
    select(populations.c.generation, versions.scalar_subquery()).where(populations.c.id == bindparam("population"))
    for versions in (_VERSIONS, _NEWEST_VERSION.where(model_versions.c.stage == bindparam("stage")))
)


class Generation(NamedTuple):
    """A value that changes whenever a population's stages must be built again."""

    changes: int
    versions: int | None


class PopulationStore:
    """One population's records, results and settings, within one transaction.

    Every change that is made through it also invalidates the results that it makes stale.
    """

    def __init__(self, db: Connection, population: int) -> None:
        self._db, self.id = db, population
        self._invalidation = Invalidation(db, population)
        self.names = Names(db, population)
        self.animals = Animals(db, population)
        self.deployments = Deployments(db, population)
        self.zones = Zones(db, population)
        self.models = Models(db, population)
        self.alerts = Alerts(db, population)
        self.notified = Notified(db, population)
        self.outbox = PopulationOutbox(db, population)
        self.events = Events(db, population)
        self.rejections = Rejections(db, population)
        self.jobs = JobResults(db, population)
        self.clocks = Clocks(db, population)
        self.retention = RetentionSettings(db, population)
        self.feeds = FeedCursors(db, population)
        self.imports = Imports(db, population)
        self.held = HeldRecords(db, population)

    @property
    def name(self) -> str:
        return str(self._db.scalar(select(populations.c.name).where(populations.c.id == self.id)))

    @property
    def profile(self) -> str:
        """The profile, as JSON."""
        return str(self._db.scalar(select(populations.c.profile).where(populations.c.id == self.id)))

    def config(self, versions_of: Collection[str] | None = None, reference_data: bool = False) -> PopulationConfig:
        """What the stages are built from. Model versions pile up, so name the stages whose versions are needed."""
        config = PopulationConfig(self.id, self.name, self.profile, self.models.versions(versions_of))
        if not reference_data:
            return config
        looked_up = ReferenceData(self.zones.all(), self.zones.moves(), self.animals.memberships())
        return replace(config, reference_data=looked_up)

    def generation(self, stage: str | None = None) -> Generation:
        """The present generation. For one stage, other stages' model versions do not count."""
        query = _GENERATION_OF_STAGE if stage else _GENERATION
        return Generation(*self._db.execute(query, {"population": self.id, "stage": stage}).one())

    def assigner(self, deployments: Sequence[Deployment] | None = None) -> Assigner:
        """The present rules, or those that would hold with these deployments."""
        fates = {animal: fate.time for animal, fate in self.animals.fates().items()}
        renames = {key_of(former): key_of(present) for former, present in self.animals.renames().items()}
        stated = self.deployments.all() if deployments is None else deployments
        worn = [(key_of(each.device), each.start, each.end, key_of(each.animal)) for each in stated]
        euis = [key_of(each.device) for each in stated if is_eui(each.device)]
        return Assigner(worn, fates, self.animals.deletions(), renames, euis)

    def series(self, stream: Stream) -> Series:
        return Series(self._db, self.id, stream)

    def rows(self, stream: Stream, after: int = EARLIEST, animals: Column | None = None) -> Rows:
        """A stream's final rows that reach beyond `after`, of these animals or of all."""
        return self.series(stream).everything(after, animals)

    def latest(self, stage: str, stream: Stream, animals: Sequence[int] | None = None) -> Rows:
        """A stage's provisional row for each of these animals that has one, or for all."""
        return self.progress(stage).latest(stream, animals)

    def progress(self, stage: str) -> Progress:
        return Progress(self._db, self.id, stage)

    def lane_progress(self, stage: str, cache: ProgressCache) -> LaneProgress:
        return LaneProgress(self._db, self.id, stage, cache)

    def checkpoints(self, name: str, stage: Stage) -> Checkpoints:
        return Checkpoints(self._db, self.id, name, stage)

    def sequence(self) -> int:
        """The number to give `changed_animals` next time."""
        return Counters(self._db).sequence()

    def changed_animals(self, after: int) -> list[int]:
        """The animals that have had a new provisional row, in any stage, since this sequence number."""
        stages = Lanes(self._db).stages() if self.sequence() > after else []
        return sorted({key for stage in stages for key in self.progress(stage).changed_after(after)["animal"].tolist()})

    @contextmanager
    def steady(self) -> Iterator["PopulationStore"]:
        """A view in which a lane can read another lane's rows while that one writes."""
        with steady_view(self._db) as db:
            yield self if db is self._db else PopulationStore(db, self.id)

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """A part of the transaction that an exception undoes alone."""
        with database_errors(), self._db.begin_nested():
            yield

    def withdraw(self, stream: Stream, animal: str, since: int, until: int) -> None:
        """Take back an animal's records from `since` to `until`, both included."""
        self._invalidation.records_withdrawn(stream.name, key_of(animal), since, until)

    def rename_animal(self, old: str, new: str, now: int) -> None:
        """Give an animal a name that is no other's. Its records follow, and its results are computed again."""
        self.animals.rename(old, new, now)
        for owner in (self.alerts, self.deployments, self.rejections):
            owner.rename_animal(key_of(old), key_of(new))
        self._invalidation.assignment_changed([key_of(old)])

    def delete_animal(self, name: str, now: int) -> None:
        """Delete an animal with its records, also those that are still on their way, and so with its results."""
        animal = key_of(name)
        for stream in RECORD_STREAMS:
            self._invalidation.records_withdrawn(stream, animal)
        # No rewind erases results from before the horizon.
        drop_rows(self._db, self.id, RECORD_STREAMS, animal=animal)
        self.alerts.forget_animal(animal)
        self.rejections.forget_animal(animal)
        self.deployments.forget_animal(animal, now)
        for called in self.animals.forget(name, now):
            self.events.forget_animal(called)
        self._invalidation.plan_changed()

    def reprocess(self, profile: str, outputs: Mapping[str, Stream]) -> None:
        """Compute the results again under this profile, whose stages write these `outputs`.

        The stored results stand until they are replaced. Parameters change in no other way, so no checkpoint outlives
        the parameters that it was made with.
        """
        if json.loads(profile) != json.loads(self.profile):
            drop_checkpoints(self._db, self.id)
        self._db.execute(update(populations).where(populations.c.id == self.id).values(profile=profile))
        written = [*RECORD_STREAMS, *(stream.name for stream in outputs.values())]
        drop_rows(self._db, self.id, written, since=self.retention.horizon().frozen_before)
        drop_progress(self._db, self.id, kept=[INTAKE, *outputs])
        self._invalidation.plan_changed()
        for stage in outputs:
            self._invalidation.stage_changed(stage)
        self.recompute()

    def set_time_zone(self, zone: str) -> None:
        """Change the one setting of the profile on which no result depends."""
        profile = json.dumps(json.loads(self.profile) | {"time_zone": zone})
        self._db.execute(update(populations).where(populations.c.id == self.id).values(profile=profile))
        self._invalidation.plan_changed()

    def recompute(self) -> None:
        """Compute every animal's results again, back to retention's horizon."""
        self._invalidation.everything_changed()

    def hand_over(self, stream: Stream, old: int, new: int, since: int, until: int) -> None:
        """Give another animal the results that cannot be computed again, where it has none of its own."""
        series, last = self.series(stream), min(until, self.retention.horizon().frozen_before) - 1
        rows = series.read(old, since, last) if since <= last else stream.blank()
        if len(rows) and not len(series.read(new, int(rows["time"][0]), last, limit=1)):
            extent, rows["animal"] = (int(rows["time"][0]), last), new
            series.write(series.erase(old, *extent))
            series.write(in_order(join([rows, series.erase(new, *extent)])))
            for animal in (old, new):
                drop_checkpoints(self._db, self.id, animal)

    def drop_logs(self, before: int) -> None:
        """Drop the alerts, events, rejections, notifications and model versions that were over before this time."""
        self.alerts.drop_closed(before)
        self.events.drop(before)
        self.rejections.drop(before)
        self.outbox.drop_sent(before)
        self.imports.drop(before)
        # An anchor may hold rows from well before the horizon that it has yet to give out.
        self.models.drop_superseded(before - LONGEST_SPAN)

    def forget_future(self, now: int) -> None:
        """Bring back the times that a clock which ran ahead has left, and that would hold up work until they came."""
        if max(self.animals.deletions().values(), default=now) > now:
            self._invalidation.plan_changed()
        forget_future(self._db, self.id, now)
