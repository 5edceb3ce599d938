"""The quick job that makes alerts of the watch's transitions."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ethostream.models.alerts.confirmation import HINTS, HINTS_TOGETHER, TOGETHER_WITHIN, Signals
from ethostream.models.alerts.episodes import Episode, closings_of
from ethostream.models.alerts.kinds import CONFINED, FENCE, HIGH_ACTIVITY, IMMOBILE, KIND_NAMES
from ethostream.models.alerts.movement import AGAIN_WITHIN
from ethostream.models.alerts.parameters import AlertParameters
from ethostream.models.fix_error import ErrorParameters
from ethostream.models.parameters import DAY
from ethostream.services.pipeline.alerts.alert_sync import SLACK, being_recomputed, sync_alerts
from ethostream.services.pipeline.alerts.changed_animals import ChangedAnimals
from ethostream.services.pipeline.alerts.deployment_periods import DeploymentPeriods
from ethostream.services.pipeline.declaration import JobDeclaration
from ethostream.services.pipeline.watch import TRANSITIONS, WATCH, WatchStage
from ethostream.services.profiles import Profile
from ethostream.streams.core.grouping import Grouping
from ethostream.streams.core.rows import EARLIEST, LATEST, Column, in_order, join, key_of, take
from ethostream.streams.runtime.plan import TableJob, Write
from ethostream.streams.runtime.replay import far_behind, replay_newest
from ethostream.streams.store.database import PopulationHandle
from ethostream.streams.store.population import PopulationStore

ALERTS = "alerts"
REACH_BACK = AGAIN_WITHIN + 2 * SLACK
"""A transition can reopen or extend an alert that closed so long before it."""
CANNOT_WAIT = (FENCE, HIGH_ACTIVITY)
"""The kinds for which minutes count, and which need no long history."""


class Review(NamedTuple):
    """Some animals' episodes from a time on, as `sync_alerts` takes them."""

    episodes: list[Episode]
    since: int
    animals: set[int]
    undecided: Collection[tuple[int, str]] = ()
    only_new: bool = False


class AlertsJob(TableJob):
    """Confirms each animal's signals against its group, and stores the alerts. It reads only animals with news."""

    sources, reads_latest, urgent = (TRANSITIONS,), True, True

    def __init__(self, parameters: AlertParameters, errors: ErrorParameters, quiet_after: int) -> None:
        self.parameters, self.errors, self.quiet_after = parameters, errors, quiet_after
        self.memory: tuple[DeploymentPeriods, ChangedAnimals] | None = None

    def review(self, handle: PopulationHandle, as_of: int) -> Write:
        # When all tracks are over for good, their ends are no silences.
        due_by = EARLIEST if as_of == LATEST else as_of
        with handle.reading() as population:
            if not self.memory:
                periods, grouping = DeploymentPeriods(population), Grouping(population.animals.memberships())
                self.memory = periods, ChangedAnimals(grouping, periods.taken_off, periods.alarms())
            news = self.memory[1].since(population, due_by)
            # Apart, so that one animal that is computed afresh does not have the others' whole past judged again.
            afresh = {animal: since for animal, since in news.items() if since == EARLIEST}
            recent = {animal: since - REACH_BACK for animal, since in news.items() if since > EARLIEST}
            reviews = [self._review(population, each, due_by, as_of) for each in (afresh, recent) if each]
            reviews += self._stand_in(population, np.array(sorted(afresh), np.int64), as_of) if afresh else []

        def write(population: PopulationStore) -> None:
            for review in reviews:
                sync_alerts(population, ALERTS, *review)

        return write

    def next_due(self) -> int:
        return self.memory[1].next_due if self.memory else LATEST

    def _review(self, population: PopulationStore, news: dict[int, int], due_by: int, as_of: int) -> Review:
        assert self.memory
        (periods, changed), animals, since = self.memory, np.array(sorted(news), np.int64), min(news.values())
        own = population.rows(TRANSITIONS, animals=animals)
        hints = own[own["opens"] & np.isin(own["signal"], HINTS) & (closings_of(own) >= since)]
        mates = np.setdiff1d(changed.mates_of(hints["animal"]), animals) if len(hints) else animals[:0]
        look_back = np.where(np.isin(hints["signal"], HINTS_TOGETHER), TOGETHER_WITHIN, self.parameters.window)
        witnessed = population.rows(TRANSITIONS, int((hints["time"] - look_back).min(initial=LATEST)) - 1, mates)
        everyone = np.union1d(animals, mates)
        standings = changed.standings_of(everyone)
        due = periods.deployed(take(standings, (standings["time"] <= due_by) & np.isin(standings["animal"], animals)))
        rows = in_order(join([own, witnessed, due]))
        # An animal on a lorry is no witness of a break-out or a stampede.
        rows = periods.absences.present(population, rows, ~(rows["opens"] & np.isin(rows["signal"], HINTS_TOGETHER)))

        zones = {key_of(name): name for name in population.zones.names()}
        signals = Signals(rows, changed.grouping.of(rows), standings, changed.sizes, zones, self.parameters)
        episodes = list(periods.while_tracked(population, signals.episodes(news, since), as_of))
        waiting = being_recomputed(population, everyone, [WATCH])
        changed.put_off |= waiting
        unwitnessed = _beside_one_recomputed(population, hints["animal"], waiting, changed.grouping)
        undecided = {(animal, KIND_NAMES[kind]) for animal in unwitnessed for kind in (IMMOBILE, CONFINED)}
        return Review(episodes, since, news.keys() - waiting, undecided)

    def _stand_in(self, population: PopulationStore, animals: Column, as_of: int) -> list[Review]:
        """Judge by their newest fixes alone the live animals that the watch is far behind with."""
        assert self.memory
        (periods, changed), progress = self.memory, population.progress(WATCH)
        behind = far_behind(progress.known(progress.dirty(animals)["animal"]), self.quiet_after)
        if not len(behind):
            return []
        watch = WatchStage(self.parameters, self.errors, population.config((), reference_data=True).reference_data)
        states, rows = replay_newest(population, watch, behind, self.quiet_after)
        zones, standings = (
            {key_of(name): name for name in population.zones.names()},
            watch.latest(states.parts, states.animals),
        )
        signals = Signals(rows, changed.grouping.of(rows), standings, changed.sizes, zones, self.parameters)
        newest = dict(behind[["animal", "until"]].tolist())
        found = periods.while_tracked(population, signals.episodes(newest.keys(), EARLIEST), as_of)
        going_on = [each for each in found if each.kind in CANNOT_WAIT and each.closed > newest[each.animal]]
        return [Review(going_on, min(newest.values()) - self.quiet_after, set(newest), only_new=True)]


def _beside_one_recomputed(
    population: PopulationStore, animals: Column, waiting: set[int], grouping: Grouping
) -> set[int]:
    """The animals whose group lacks days of one member's rests, without which their own would seem unusual."""
    progress = population.progress(WATCH).load(np.array(sorted(waiting), np.int64))
    lacking = progress["animal"][progress["dirty_from"] < progress["until"] - DAY]
    return set(animals[np.isin(grouping.components_of(animals), grouping.components_of(lacking))].tolist())


def _build(profile: Profile) -> AlertsJob | None:
    return AlertsJob(profile.alerts, profile.smoother.errors, profile.quiet_after) if profile.alerts else None


DECLARATION = JobDeclaration(ALERTS, _build, slow=False)
