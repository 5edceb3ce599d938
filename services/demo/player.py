"""Puts the scenes' past into a store, and then sends their records as their times come."""

from collections.abc import Sequence

from ethostream.services.base import clock
from ethostream.services.demo.scene import LENGTH, Scene
from ethostream.services.inputs.records.gateway import Gateway, Submission
from ethostream.services.pipeline.topology import TOPOLOGY, plan_for
from ethostream.services.populations import animals, zones
from ethostream.streams.core.records import RECORD_STREAMS
from ethostream.streams.core.rows import EARLIEST
from ethostream.streams.engines.embedded import EmbeddedEngine
from ethostream.streams.runtime import routing
from ethostream.streams.store.database import Store


class Player:
    def __init__(self, store: Store, scenes: Sequence[Scene], opening: int) -> None:
        self.store, self.opening, self.sent_until = store, opening, opening
        self.scenes: dict[int, Scene] = {}
        with store.writing() as db:
            for scene in scenes:
                population = db.add_population(scene.name, scene.profile.model_dump_json())
                animals.change(population, scene.animals)
                zones.add(population, scene.zones, EARLIEST)
                self.scenes[population.id] = scene

    @property
    def over(self) -> bool:
        return self.sent_until >= self.opening + LENGTH

    def work_through_the_past(self) -> None:
        engine, partitions = EmbeddedEngine(self.store, TOPOLOGY), self.store.partitions
        for population, scene in self.scenes.items():
            for stream, rows in scene.sent(self.opening, EARLIEST, self.opening).items():
                engine.submit(routing.deliveries(population, RECORD_STREAMS[stream], rows, scene.names, partitions))
            engine.drain()
            with self.store.reading() as db:
                plan = plan_for(db.population(population).config())
            engine.submit(routing.ticks(population, plan, self.opening, partitions))
            engine.drain()

    def send_what_is_due(self, gateway: Gateway) -> None:
        now = clock.now()
        for population, scene in self.scenes.items():
            if records := scene.sent(self.opening, self.sent_until, now):
                gateway.accept(population, Submission(records, scene.names, ()))
        self.sent_until = now
