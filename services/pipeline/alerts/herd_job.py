"""The slower job that makes alerts by comparing each animal with its group and with the population's routes."""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from ethostream.models.alerts.episodes import Episode
from ethostream.models.alerts.herd import MEMORY, herd_episodes
from ethostream.models.alerts.motion_diary import with_sensed
from ethostream.models.alerts.parameters import AlertParameters
from ethostream.models.alerts.routes import STAGE, route_episodes
from ethostream.models.parameters import DAY
from ethostream.services.pipeline.alerts.alert_sync import being_recomputed, sync_alerts
from ethostream.services.pipeline.alerts.deployment_periods import DeploymentPeriods
from ethostream.services.pipeline.classifier import CLASSIFIER
from ethostream.services.pipeline.declaration import JobDeclaration
from ethostream.services.pipeline.diary import DIARY, HOURS, keeps_diary
from ethostream.services.pipeline.fencing import fences_of
from ethostream.services.pipeline.motion import MOTION_SENSOR
from ethostream.services.pipeline.motion_diary import MOTION_DIARY, SENSED_HOURS
from ethostream.services.pipeline.patterns.pattern_set import parse
from ethostream.services.pipeline.patterns.patterns_job import PATTERNS, PatternsJob, patterns_job_of
from ethostream.services.pipeline.smoother import SMOOTHER
from ethostream.services.pipeline.spots import SPOT_FINDER
from ethostream.services.profiles import Profile
from ethostream.streams.core.grouping import Grouping
from ethostream.streams.core.rows import EARLIEST, LATEST, Column, Rows, Stream
from ethostream.streams.core.stage import INTAKE
from ethostream.streams.runtime.jobs import window_snapshot
from ethostream.streams.runtime.plan import TableJob, Write
from ethostream.streams.store.database import PopulationHandle
from ethostream.streams.store.population import PopulationStore

HERD = "herd"
ANIMALS_A_TABLE = 2000


class HerdJob(TableJob):
    """Finds unusual activity, separation and departures from routes in a window of time, and stores the alerts."""

    sources = (HOURS, SENSED_HOURS)

    def __init__(self, parameters: AlertParameters, upstream: Sequence[str], patterns: PatternsJob | None) -> None:
        """Wait for the `upstream` stages. Without `patterns`, no animal is held against the routes."""
        self.parameters, self.upstream, self.patterns = parameters, upstream, patterns

    def review(self, handle: PopulationHandle, as_of: int) -> Write:
        since = EARLIEST if as_of == LATEST else as_of - self.parameters.window
        with handle.reading() as population:
            periods, grouping = DeploymentPeriods(population), Grouping(population.animals.memberships())
            everyone = population.progress(INTAKE).everyone()["animal"]
            listed = population.alerts.animals_of_job(HERD, since)
        off_pattern = list(self._off_pattern(handle, as_of))
        episodes, up_to_date, waits = list[Episode](), set[int](), False
        # A snapshot for each table, since SQLite's log grows for as long as one is open.
        for animals in _tables(np.union1d(everyone, np.array(list(listed), np.int64)), grouping):
            with handle.reading() as population:
                own, sensed = (population.rows(stream, since - MEMORY, animals) for stream in self.sources)
                hours = periods.absences.present(population, with_sensed(own, sensed))
                # No stage after the smoother knows an animal that has only a motion sensor.
                placed = np.setdiff1d(animals, np.setdiff1d(sensed["animal"], own["animal"]))
                waiting = being_recomputed(population, placed, self.upstream)
                waiting |= being_recomputed(population, np.unique(sensed["animal"]), (MOTION_SENSOR, MOTION_DIARY))
                waits = waits or any(population.progress(stage).any_dirty() for stage in self.upstream)
            episodes += herd_episodes(hours, grouping.of(hours), self.parameters)
            up_to_date.update(set(animals.tolist()) - waiting)
        with handle.reading() as population:
            outdoors = _outdoors(population, [*episodes, *off_pattern], grouping)
            tracked = list(periods.while_tracked(population, outdoors, as_of))
        concerned = up_to_date & (listed | {episode.animal for episode in tracked})

        def write(population: PopulationStore) -> None:
            sync_alerts(population, HERD, tracked, since, concerned)
            if waits:
                population.jobs.mark_stale(HERD)

        return write

    def _off_pattern(self, handle: PopulationHandle, as_of: int) -> Iterator[Episode]:
        if not self.parameters.off_pattern or not self.patterns:
            return
        with handle.reading() as population:
            if not (document := population.jobs.document(PATTERNS)):
                return
            spots = window_snapshot(population, self.patterns, SPOT_FINDER, as_of).rows
        found = parse(document)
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


def _outdoors(population: PopulationStore, episodes: list[Episode], grouping: Grouping) -> list[Episode]:
    """Leave out the episodes that open in housing, where an animal is as quiet or as apart as it is kept."""
    housing = fences_of([zone for zone in population.zones.all() if zone.kind == "housing"])
    fields = [("animal", "i8"), ("time", "i8"), ("lon", "f8"), ("lat", "f8")]
    places = np.array([(each.animal, each.opened, each.lon, each.lat) for each in episodes], fields)
    housed = housing.breaches(places["lon"], places["lat"], places["time"], grouping.of(places)).housed
    return list(compress(episodes, ~housed))


def _tables(animals: Column, grouping: Grouping) -> list[Column]:
    """Split animals into sets of a bearable size, with all animals that have shared a group in one."""
    components = grouping.components_of(animals)
    order = np.argsort(components, kind="stable")
    ordered = components[order]
    cuts = np.unique(np.searchsorted(ordered, ordered[ANIMALS_A_TABLE::ANIMALS_A_TABLE]))
    return [np.sort(animals[part]) for part in np.split(order, cuts[cuts > 0])]


def _build(profile: Profile) -> HerdJob | None:
    alerts, patterns = profile.alerts, patterns_job_of(profile)
    if not alerts or not (keeps_diary(profile) or (alerts.off_pattern and patterns)):
        return None
    chain = {SMOOTHER: True, CLASSIFIER: profile.classifier, DIARY: keeps_diary(profile)}
    return HerdJob(alerts, [stage for stage, is_on in chain.items() if is_on], patterns)


def _still_compared(profile: Profile, stream: Stream, rows: Rows, now: int) -> Column | bool:
    # The job's clock is a little behind.
    return (
        stream in HerdJob.sources
        and profile.alerts is not None
        and rows["end"] > now - DAY - profile.alerts.window - MEMORY
    )


DECLARATION = JobDeclaration(HERD, _build, retains=_still_compared)
