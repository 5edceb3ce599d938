"""Tells the stages the time, and mends what a wrong clock has left."""

import time

from ethostream.models.parameters import MINUTE
from ethostream.services.base import clock
from ethostream.services.inputs.records.arrivals import CLOCK_SLACK
from ethostream.services.pipeline.topology import plan_for
from ethostream.streams.core.messages import Envelope
from ethostream.streams.core.records import RECORD_STREAMS
from ethostream.streams.core.rows import LATEST, key_of
from ethostream.streams.engines.engine import Engine
from ethostream.streams.runtime import routing
from ethostream.streams.store.database import PopulationHandle, Store
from ethostream.streams.store.write_locks import WriteLock

TICK_S, LOOK_S = 15.0, 1.0
LEAST_STEP = MINUTE


class Ticker:
    """The service's watch on its clock, as a periodic task."""

    def __init__(self, store: Store, engine: Engine) -> None:
        self.store, self.engine = store, engine
        # Nobody knows what the clock read before the start, so that counts as a step back.
        self.last_reading, self.ticked = LATEST, 0.0
        self.known: set[int] = set()

    def step(self) -> float:
        now = clock.now()
        if now < self.last_reading - LEAST_STEP:
            with self.store.writing() as db:
                for population in db.populations():
                    population.forget_future(clock.now())
        stepped = abs(now - self.last_reading) > LEAST_STEP
        with self.store.reading() as db:
            known, self.known = self.known, set(db.population_ids().values())
        # A new population has no alerts or patterns before its first tick.
        if stepped or self.known - known or time.monotonic() - self.ticked >= TICK_S:
            self._tick(now, everyone=stepped)
            self.ticked = time.monotonic()
        self.last_reading = now
        return LOOK_S

    def _tick(self, now: int, everyone: bool) -> None:
        """Tick the populations that are due, so that one with no traffic costs nothing."""
        with self.store.reading() as db:
            due = db.population_ids().values() if everyone else db.due_for_a_tick(now)
            populations = [db.population(each).config(versions_of=()) for each in due]
            holding = db.with_held_records(now + CLOCK_SLACK)
        for population in holding:
            self._release(self.store.handle(population), now)
        if not populations:
            return
        partitions = self.store.partitions
        self.engine.submit(
            [tick for each in populations for tick in routing.ticks(each.id, plan_for(each), now, partitions)]
        )

    def _release(self, handle: PopulationHandle, now: int) -> None:
        """Send on the held records that the clock has reached. After a crash some go twice, which does no harm."""
        while True:
            with handle.reading() as population:
                if not (due := population.held.due(now + CLOCK_SLACK)):
                    return
            envelopes: list[Envelope] = []
            for each in due.values():
                stream, names = RECORD_STREAMS[each.stream], {key_of(name): name for name in each.names}
                envelopes += routing.deliveries(handle.id, stream, each.rows, names, self.store.partitions)
            self.engine.submit(envelopes)
            with handle.writing(WriteLock.BESIDE_LANES) as population:
                population.held.remove(list(due))
