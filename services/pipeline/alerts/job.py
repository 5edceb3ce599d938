"""The two jobs that make alerts: a quick one from the watch's transitions, and a slower one from the whole herd."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from sqlalchemy import Connection

from ethostream.models.alerts.confirmation import episodes_of
from ethostream.models.alerts.episodes import Episode
from ethostream.models.alerts.herd import MEMORY, herd_episodes
from ethostream.models.alerts.parameters import AlertParameters
from ethostream.models.alerts.routes import STAGE, route_episodes
from ethostream.services.pipeline.alerts.alert_sync import animals_in_ledger, sync_alerts
from ethostream.services.pipeline.alerts.changed_animals import ChangedAnimals
from ethostream.services.pipeline.alerts.deployment_periods import DeploymentPeriods
from ethostream.services.pipeline.diary import HOURS
from ethostream.services.pipeline.names import ALERTS, CLASSIFIER, DIARY, HERD, PATTERNS, SMOOTHER, WATCH
from ethostream.services.pipeline.patterns.job import PatternsJob
from ethostream.services.pipeline.patterns.pattern_set import parse
from ethostream.services.pipeline.watch import TRANSITIONS
from ethostream.streams.core.grouping import Grouping
from ethostream.streams.core.job import TableJob
from ethostream.streams.core.rows import EARLIEST, LATEST, Column, Stream, in_order, join, key_of, take
from ethostream.streams.core.stage import INTAKE, Plan
from ethostream.streams.runtime import jobs
from ethostream.streams.store import job_results, registry, zones
from ethostream.streams.store.database import Store
from ethostream.streams.store.progress import CLEAN, Progress
from ethostream.streams.store.series import Series

ANIMALS_A_TABLE = 2000


class AlertsJob(TableJob):
    sources, reads_latest, urgent = (TRANSITIONS,), True, True

    def __init__(self, parameters: AlertParameters) -> None:
        self.parameters = parameters
        self.memory: tuple[DeploymentPeriods, ChangedAnimals] | None = None

    def review(self, store: Store, population: int, plan: Plan, as_of: int) -> Callable[[Connection], None]:
        # When all tracks are over for good, their ends are no silences.
        due_by = EARLIEST if as_of == LATEST else as_of
        with store.reading() as db:
            if not self.memory:
                tracking, grouping = (
                    DeploymentPeriods(db, population),
                    Grouping(registry.load_memberships(db, population)),
                )
                self.memory = tracking, ChangedAnimals(population, grouping, tracking.taken_off)
            tracking, news = self.memory
            if not len(animals := news.animals(db, due_by)):
                return lambda db: None
            silences = Progress(db, population, WATCH).latest(TRANSITIONS, animals.tolist())
            due = tracking.deployed(take(silences, silences["time"] <= due_by))
            transitions = in_order(join([Series(db, population, TRANSITIONS).everything(animals=animals), due]))
            names = {key_of(name): name for name in zones.load_names(db, population)}
            episodes = episodes_of(transitions, news.grouping.of(transitions), news.sizes, names, self.parameters)
            tracked, unsettled = (
                list(tracking.while_tracked(db, episodes)),
                _unsettled(db, population, animals, [WATCH]),
            )
        news.put_off |= unsettled
        return lambda db: sync_alerts(db, population, ALERTS, tracked, EARLIEST, set(animals.tolist()) - unsettled)


def _unsettled(db: Connection, population: int, animals: Column, stages: Sequence[str]) -> set[int]:
    """In a rewind an animal has only its earlier rows, and just after `reprocess` none. Its alerts wait."""
    heard, unsettled = Progress(db, population, INTAKE).known(animals), set()
    for stage in stages:
        heads = Progress(db, population, stage).known(animals)
        unsettled.update(heads["animal"][heads["dirty_from"] != CLEAN].tolist())
        unsettled.update(np.setdiff1d(heard["animal"][heard["until"] > EARLIEST], heads["animal"]).tolist())
    return unsettled


class HerdJob(TableJob):
    def __init__(self, parameters: AlertParameters, patterns: PatternsJob | None) -> None:
        self.parameters, self.patterns = parameters, patterns
        self.sources: tuple[Stream, ...] = (HOURS,)

    def review(self, store: Store, population: int, plan: Plan, as_of: int) -> Callable[[Connection], None]:
        since = EARLIEST if as_of == LATEST else as_of - self.parameters.window
        upstream = [name for name in (SMOOTHER, CLASSIFIER, DIARY) if name in plan.stages]
        with store.reading() as db:
            tracking, grouping = DeploymentPeriods(db, population), Grouping(registry.load_memberships(db, population))
            everyone, listed = (
                Progress(db, population, INTAKE).everyone()["animal"],
                animals_in_ledger(db, population, HERD, since),
            )
        off_pattern = list(self._off_pattern(store, population, plan, as_of))
        episodes, settled, waits = list[Episode](), set[int](), False
        # A snapshot for each table, since SQLite's log grows for as long as one is open.
        for animals in _tables(np.union1d(everyone, np.array(list(listed), np.int64)), grouping):
            with store.reading() as db:
                hours = Series(db, population, HOURS).everything(since - MEMORY, animals)
                unsettled = _unsettled(db, population, animals, upstream)
                waits = waits or any(Progress(db, population, stage).any_dirty() for stage in upstream)
            episodes += herd_episodes(hours, grouping.of(hours), self.parameters)
            settled.update(set(animals.tolist()) - unsettled)
        with store.reading() as db:
            tracked = list(tracking.while_tracked(db, [*episodes, *off_pattern]))
        concerned = settled & (listed | {episode.animal for episode in tracked})

        def write(db: Connection) -> None:
            sync_alerts(db, population, HERD, tracked, since, concerned)
            if waits:
                job_results.mark_stale(db, population, HERD)

        return write

    def _off_pattern(self, store: Store, population: int, plan: Plan, as_of: int) -> Iterator[Episode]:
        if not self.parameters.off_pattern or not self.patterns:
            return
        with store.reading() as db:
            if not (finding := job_results.load(db, population, PATTERNS)):
                return
            spots = jobs.snapshot_of(db, population, plan, PATTERNS, as_of).rows
        found = parse(finding)
        centres = [
            (pattern.id, stage.properties["lon"], stage.properties["lat"])
            for pattern in found.patterns
            for stage in found.stages_of(pattern)
        ]
        yield from route_episodes(
            spots,
            np.array(centres, STAGE),
            self.parameters.off_pattern.ratio,
            self.patterns.spots.shortest_stay,
            self.patterns.parameters,
        )


def _tables(animals: Column, grouping: Grouping) -> list[Column]:
    """Sets of a bearable size, with all animals that have shared a group in one."""
    circles = grouping.circles_of(animals)
    order = np.argsort(circles, kind="stable")
    ordered = circles[order]
    cuts = np.unique(np.searchsorted(ordered, ordered[ANIMALS_A_TABLE::ANIMALS_A_TABLE]))
    return [np.sort(animals[part]) for part in np.split(order, cuts[cuts > 0])]
