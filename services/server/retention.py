"""Drops what is older than a population's retention, a slice at a time beside the live work."""

import logging
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from sqlalchemy import Connection, delete, select

from ethostream.models.alerts.herd import MEMORY
from ethostream.models.parameters import DAY
from ethostream.services.base import clock
from ethostream.services.learning.examples import labelled_days_of
from ethostream.services.pipeline.diary import HOURS
from ethostream.services.pipeline.names import JOBS, STAGES
from ethostream.services.pipeline.plan import plan_for
from ethostream.services.pipeline.smoother import POSITIONS
from ethostream.services.pipeline.watch import TRANSITIONS
from ethostream.services.profiles import Profile
from ethostream.streams.core.records import FIXES, LABELS, RECORD_STREAMS
from ethostream.streams.core.rows import LATEST, Column, Rows, Stream
from ethostream.streams.core.stage import INTAKE
from ethostream.streams.engines.engine import Engine
from ethostream.streams.runtime.expiry import Expiry
from ethostream.streams.runtime.lane import surrounded
from ethostream.streams.store import catalogue, retention, schema
from ethostream.streams.store.alert_tables import alerts, letters, told
from ethostream.streams.store.database import Store
from ethostream.streams.store.progress import Progress
from ethostream.streams.store.series import Series

LOOK_S, WAIT_S, BETWEEN_SLICES_S = 60.0, 0.5, 0.01

log = logging.getLogger(__name__)


class Needs:
    """What later results are made from, however old it is."""

    def __init__(self, db: Connection, population: int, now: int) -> None:
        self.generation, known = catalogue.generation(db, population), surrounded(db, population)
        self.plan, profile = plan_for(known), Profile.model_validate_json(known.profile)
        # The jobs' clocks are a little behind.
        self.window_starts = {job.source.name: job.window_start(now - DAY) for job in self.plan.jobs.values()}
        if profile.alerts:
            self.window_starts[HOURS.name] = now - DAY - profile.alerts.window - MEMORY
        self.labelled: dict[int, list[tuple[int, int]]] = defaultdict(list)
        if profile.classifier:
            for watch in labelled_days_of(Series(db, population, LABELS).everything(), profile.classifier):
                self.labelled[watch.animal].append((watch.since, watch.until))

    def spared(self, stream: Stream, rows: Rows) -> Column:
        spared = np.zeros(len(rows), bool)
        if stream.name in self.window_starts:
            spared |= rows["end"] > self.window_starts[stream.name]
        elif stream is LABELS:
            spared[:] = True
        elif stream is TRANSITIONS:
            newest = len(rows) - 1 - np.unique(rows["signal"][::-1], return_index=True)[1]
            spared[newest] = rows["opens"][newest]
        elif stream in (FIXES, POSITIONS) and len(rows):
            for since, until in self.labelled.get(int(rows["animal"][0]), ()):
                spared[np.searchsorted(rows["time"], since) : np.searchsorted(rows["time"], until, "right")] = True
        return spared


class Retention:
    def __init__(self, store: Store, engine: Engine) -> None:
        self.store, self.engine = store, engine
        self.steps: Iterator[float] = iter(())

    def step(self) -> float:
        """Gives the seconds to wait before the next."""
        if (wait_s := next(self.steps, None)) is None:
            self.steps = self._round()
            return next(self.steps)
        return wait_s

    def _round(self) -> Iterator[float]:
        with self.store.reading() as db:
            populations = catalogue.population_ids(db).values()
        for population in populations:
            yield from self.sweep(population, clock.now())
        yield LOOK_S

    def sweep(self, population: int, now: int) -> Iterator[float]:
        """The horizon moves once a day. A sweep that is cut short is made again."""
        with self.store.reading() as db:
            found = retention.load(db, population)
        if not found.keep or (horizon := horizon_for(found.keep, now)) <= found.dropped_before:
            return
        with self.store.writing() as db:
            retention.change(db, population, closed_before=max(horizon, found.closed_before))
        yield from self._wait_for_stages(population, horizon)

        with self.store.reading() as db:
            needs, animals = Needs(db, population, now), _animals(db, population).tolist()
        while animals:
            with self.store.writing() as db:
                if retention.load(db, population).keep != found.keep:
                    return
                if catalogue.generation(db, population) != needs.generation:
                    needs = Needs(db, population, now)
                if not Expiry(db, population, needs.plan, needs.spared).drop_slice(animals[-1], horizon):
                    animals.pop()
            yield BETWEEN_SLICES_S
        with self.store.writing() as db:
            _drop_logs(db, population, horizon)
            retention.change(db, population, dropped_before=horizon)
            name = catalogue.load_population(db, population).name
        log.info("retention: dropped what %s had from before %s", name, clock.format_time(horizon))

    def _wait_for_stages(self, population: int, horizon: int) -> Iterator[float]:
        """Until each in turn has been seen with nothing to take, so that no older change is still on its way."""
        for stage in (name for name in STAGES if name not in (INTAKE, *JOBS)):
            while self.engine.waiting()[stage] or self._is_rewinding(population, stage, horizon):
                yield WAIT_S

    def _is_rewinding(self, population: int, stage: str, horizon: int) -> bool:
        with self.store.reading() as db:
            return bool(Progress(db, population, stage).everyone()["dirty_from"].min(initial=LATEST) < horizon)


def horizon_for(keep: int, now: int) -> int:
    return (now - keep) // DAY * DAY


def _animals(db: Connection, population: int) -> Column:
    others = [Series(db, population, stream).animals() for stream in RECORD_STREAMS.values() if stream is not FIXES]
    return np.unique(np.concatenate([Progress(db, population, INTAKE).everyone()["animal"], *others]))


def _drop_logs(db: Connection, population: int, horizon: int) -> None:
    over = (alerts.c.population == population, alerts.c.closed < horizon)
    db.execute(delete(told).where(told.c.alert.in_(select(alerts.c.id).where(*over))))
    db.execute(delete(alerts).where(*over))
    for time in (schema.events.c.time, schema.rejections.c.received):
        db.execute(delete(time.table).where(time.table.c.population == population, time < horizon))
    sent = (letters.c.written < horizon, letters.c.next_attempt.is_(None))
    db.execute(delete(letters).where(letters.c.population == population, *sent))
