"""One population in a store, with ways to feed it and to see all that it holds."""

import json

import numpy as np

from ethostream.services.pipeline.topology import TOPOLOGY, plan_for
from ethostream.services.populations import alerts
from ethostream.streams.core.records import RECORD_STREAMS
from ethostream.streams.core.rows import LATEST, key_of
from ethostream.streams.engines.embedded import EmbeddedEngine
from ethostream.streams.runtime import routing
from ethostream.streams.store.database import Store


class Pipeline:
    def __init__(self, path, profile, names=("a",), partitions=1, engine=None):
        """`path` is that of a SQLite file, or any store's URL."""
        self.store = Store(path if "://" in str(path) else f"sqlite:///{path}", partitions=partitions, durable=False)
        self.names = {key_of(name): name for name in names}
        with self.store.writing() as db:
            self.population = db.add_population("test", profile.model_dump_json()).id
            self.plan = plan_for(db.population(self.population).config())
        self.handle = self.store.handle(self.population)
        self.engine = engine(self.store) if engine else EmbeddedEngine(self.store, TOPOLOGY)

    def restart(self):
        self.engine = EmbeddedEngine(self.store, TOPOLOGY)

    def submit(self, stream, rows):
        envelopes = routing.deliveries(self.population, RECORD_STREAMS[stream], rows, self.names, self.store.partitions)
        self.engine.submit(envelopes)

    def tick(self, as_of=LATEST):
        self.engine.submit(routing.ticks(self.population, self.plan, as_of, self.store.partitions))

    def feed(self, records, as_of=LATEST):
        for stream, rows in records.items():
            self.submit(stream, rows)
        self.tick(as_of)
        self.engine.drain()
        return self

    def rows(self, stream):
        with self.store.reading() as db:
            return db.population(self.population).rows(stream)

    def latest(self, stage):
        with self.store.reading() as db:
            return db.population(self.population).progress(stage).latest(self.plan.stages[stage].output)

    def results(self):
        found = {name: self.rows(stage.output) for name, stage in self.plan.stages.items()}
        found |= {f"latest of {name}": self.latest(name) for name in self.plan.stages}
        with self.store.reading() as db:
            found["alerts"] = sorted(
                str(each | {"id": 0}) for each in alerts.listed(db.population(self.population), False)
            )
            return found | {
                job: without_ids(db.population(self.population).jobs.document(job)) for job in self.plan.jobs
            }


def without_ids(document):
    """Ids alone depend on what was found before."""
    return document and json.loads(
        document, object_hook=lambda found: {key: found[key] for key in found if key not in ("id", "last_id")}
    )


def assert_same(found, expected):
    """To the last bit."""
    assert found.keys() == expected.keys()
    for name, rows in expected.items():
        if isinstance(rows, np.ndarray):
            assert len(found[name]) == len(rows), name
            differing = np.flatnonzero(found[name].view(f"V{rows.itemsize}") != rows.view(f"V{rows.itemsize}"))
            assert not len(differing), (name, found[name][differing[0]], rows[differing[0]])
        else:
            assert found[name] == rows, name


def disordered(records, rng, pieces):
    """Deliveries that are roughly in time order, with some rows very late or early, and some twice."""
    deliveries = []
    for stream, rows in records.items():
        rows = np.concatenate([rows, rng.choice(rows, len(rows) // 10)])
        arrives_in = np.argsort(np.argsort(rows["time"])) * pieces // len(rows)
        astray = rng.random(len(rows)) < 0.03
        arrives_in[astray] = rng.integers(pieces, size=astray.sum())
        deliveries += [(piece, stream, rng.permutation(rows[arrives_in == piece])) for piece in range(pieces)]
    return [(stream, rows) for _, stream, rows in sorted(deliveries, key=lambda each: each[0] + rng.normal(0, 1.5))]
