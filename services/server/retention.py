"""Drops what is older than a population's retention, a slice at a time beside the live work."""

import logging
import time
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from ethostream.models.parameters import DAY, HOUR
from ethostream.services.base import clock
from ethostream.services.learning.examples import labelled_days_of
from ethostream.services.pipeline.motion import WINDOWS
from ethostream.services.pipeline.smoother import POSITIONS
from ethostream.services.pipeline.topology import RETAINERS, STAGE_DECLARATIONS, plan_for
from ethostream.services.populations.collars import newest_fixes
from ethostream.services.profiles import Profile
from ethostream.streams.core.records import FIXES, LABELS, SPAN_STREAMS
from ethostream.streams.core.rows import LATEST, Column, Rows, Stream
from ethostream.streams.core.stage import INTAKE
from ethostream.streams.engines.engine import Engine
from ethostream.streams.runtime.expiry import Expiry
from ethostream.streams.store.database import PopulationHandle, Store
from ethostream.streams.store.population import PopulationStore
from ethostream.streams.store.write_locks import WriteLock

LOOK_S, WAIT_S, BETWEEN_SLICES_S = 60.0, 0.5, 0.01

log = logging.getLogger(__name__)


class Needs:
    """What later results are made from, however old it is."""

    def __init__(self, population: PopulationStore, now: int) -> None:
        self.generation, self.now, config = population.generation(), now, population.config(reference_data=True)
        self.plan, self.profile = plan_for(config), Profile.model_validate_json(config.profile)
        self.labelled: dict[int, list[tuple[int, int]]] = defaultdict(list)
        if self.profile.classifier:
            for day in labelled_days_of(population.rows(LABELS), self.profile.classifier):
                self.labelled[day.animal].append((day.since, day.until))

    def spared(self, stream: Stream, rows: Rows) -> Column:
        """Which of one animal's rows a job, a stage or a learner still needs."""
        spared = np.full(len(rows), stream is LABELS)
        for job in self.plan.jobs.values():
            if job.source is stream:
                # A job's clock is a little behind.
                spared |= rows["end"] > job.window_start(self.now - DAY)
        for retains in RETAINERS:
            spared |= retains(self.profile, stream, rows, self.now)
        if stream is FIXES:
            # From these an animal that is no longer heard can have its last position again, under any name.
            spared[-1:] = spared[np.flatnonzero(~np.isnan(rows["lon"]))[-1:]] = True
        if stream in (FIXES, POSITIONS, WINDOWS) and len(rows):
            for since, until in self.labelled.get(int(rows["animal"][0]), ()):
                spared[np.searchsorted(rows["time"], since) : np.searchsorted(rows["time"], until, "right")] = True
        return spared


class Retention:
    """The sweeps of all populations, as a periodic task that takes one small step at a time."""

    def __init__(self, store: Store, engine: Engine) -> None:
        self.store, self.engine = store, engine
        self.steps: Iterator[float] = iter(())
        self.looked: dict[int, int] = {}
        """When each population was last looked at, by the monotonic clock."""

    def step(self) -> float:
        """Take the next step, and give the seconds to wait before the one after."""
        if (wait_s := next(self.steps, None)) is None:
            self.steps = self._round()
            return next(self.steps)
        return wait_s

    def _round(self) -> Iterator[float]:
        with self.store.reading() as db:
            limited = db.with_retention()
        for handle in map(self.store.handle, limited):
            yield from self.sweep(handle, clock.now())
        yield LOOK_S

    def sweep(self, handle: PopulationHandle, now: int) -> Iterator[float]:
        """Move a population's horizon, once a day, and drop what is behind it. A sweep cut short is made again."""
        with handle.reading() as population:
            found = population.retention.horizon()
        if not found.keep:
            return
        now = self._reached(handle, now)
        if (horizon := horizon_for(found.keep, now)) <= max(found.dropped_before, 0):
            return
        with handle.writing() as population:
            population.retention.change(closed_before=max(horizon, found.closed_before))
        yield from self._wait_for_stages(handle, horizon)

        with handle.writing() as population:
            population.retention.change(frozen_before=max(horizon, found.frozen_before))
        with handle.reading() as population:
            needs, animals = Needs(population, now), _animals(population).tolist()
        while animals:
            with handle.writing() as population:
                if population.retention.horizon().keep != found.keep:
                    return
                if population.generation() != needs.generation:
                    needs = Needs(population, now)
                if not Expiry(population, needs.plan, needs.spared).drop_slice(animals[-1], horizon):
                    animals.pop()
            yield BETWEEN_SLICES_S
        with handle.writing() as population:
            population.drop_logs(horizon)
            population.retention.change(dropped_before=horizon)
            name = population.name
        log.info("retention: dropped what %s had from before %s", name, clock.format_time(horizon))

    def _reached(self, handle: PopulationHandle, now: int) -> int:
        """The clock's time, as far as it is borne out: by a person, by a device, or by how long the service has run."""
        looked = time.monotonic_ns() // 1000
        passed = looked - self.looked.get(handle.id, looked)
        with handle.writing(WriteLock.BESIDE_LANES) as population:
            known = (population.retention.horizon().reached or 0) + passed
            newest = newest_fixes(population) if known < now - HOUR else FIXES.blank()
            # Where a message has no time of its own, its fix has that of our clock.
            known = min(int(newest["time"][newest["time"] != newest["received"]].max(initial=known)), now)
            population.retention.change(reached=known)
        self.looked[handle.id] = looked
        return known

    def _wait_for_stages(self, handle: PopulationHandle, horizon: int) -> Iterator[float]:
        """Wait until each stage has been seen with nothing to take, so that no older change is still on its way."""
        for stage in STAGE_DECLARATIONS:
            while self.engine.waiting()[stage.name] or _is_rewinding(handle, stage.name, horizon):
                yield WAIT_S


def _is_rewinding(handle: PopulationHandle, stage: str, horizon: int) -> bool:
    with handle.reading() as population:
        return bool(population.progress(stage).dirty()["dirty_from"].min(initial=LATEST) < horizon)


def horizon_for(keep: int, now: int) -> int:
    return (now - keep) // DAY * DAY


def _animals(population: PopulationStore) -> Column:
    others = [population.series(stream).animals() for stream in SPAN_STREAMS]
    return np.unique(np.concatenate([population.progress(INTAKE).everyone()["animal"], *others]))
