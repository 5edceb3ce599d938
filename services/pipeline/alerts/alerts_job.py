"""The quick job that makes alerts of the watch's transitions."""

from ethostream.models.alerts.confirmation import episodes_of
from ethostream.models.alerts.parameters import AlertParameters
from ethostream.services.pipeline.alerts.alert_sync import being_recomputed, sync_alerts
from ethostream.services.pipeline.alerts.changed_animals import ChangedAnimals
from ethostream.services.pipeline.alerts.deployment_periods import DeploymentPeriods
from ethostream.services.pipeline.declaration import JobDeclaration
from ethostream.services.pipeline.watch import TRANSITIONS, WATCH
from ethostream.streams.core.grouping import Grouping
from ethostream.streams.core.rows import EARLIEST, LATEST, in_order, join, key_of, take
from ethostream.streams.runtime.plan import TableJob, Write
from ethostream.streams.store.database import PopulationHandle

ALERTS = "alerts"


class AlertsJob(TableJob):
    """Confirms each animal's signals against its group, and stores the alerts. It reads only animals with news."""

    sources, reads_latest, urgent = (TRANSITIONS,), True, True

    def __init__(self, parameters: AlertParameters) -> None:
        self.parameters = parameters
        self.memory: tuple[DeploymentPeriods, ChangedAnimals] | None = None

    def review(self, handle: PopulationHandle, as_of: int) -> Write:
        # When all tracks are over for good, their ends are no silences.
        due_by = EARLIEST if as_of == LATEST else as_of
        with handle.reading() as population:
            if not self.memory:
                periods = DeploymentPeriods(population)
                self.memory = periods, ChangedAnimals(Grouping(population.animals.memberships()), periods.taken_off)
            periods, changed = self.memory
            if not len(animals := changed.animals(population, due_by)):
                return lambda _: None
            silences = population.latest(WATCH, TRANSITIONS, animals.tolist())
            due = periods.deployed(take(silences, silences["time"] <= due_by))
            transitions = in_order(join([population.rows(TRANSITIONS, animals=animals), due]))
            zones = {key_of(name): name for name in population.zones.names()}
            episodes = episodes_of(transitions, changed.grouping.of(transitions), changed.sizes, zones, self.parameters)
            tracked = list(periods.while_tracked(population, episodes))
            waiting = being_recomputed(population, animals, [WATCH])
        changed.put_off |= waiting
        return lambda population: sync_alerts(population, ALERTS, tracked, EARLIEST, set(animals.tolist()) - waiting)


DECLARATION = JobDeclaration(ALERTS, lambda profile: AlertsJob(profile.alerts) if profile.alerts else None, slow=False)
