"""Copies final results to JSON topics for other programs. A record may come twice, which its revision shows."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

from kafka.errors import CommitFailedError, RebalanceInProgressError

from ethostream.services.base import clock
from ethostream.services.base.formats import to_json_lines
from ethostream.services.pipeline.topology import PUBLISHER, RESULT_TABLES
from ethostream.services.profiles import Profile
from ethostream.services.results.events import event_json
from ethostream.services.results.stage_tables import stage_frame
from ethostream.streams.core.messages import Change, decode
from ethostream.streams.core.rows import join
from ethostream.streams.engines.kafka.cluster import Cluster
from ethostream.streams.store.database import Store
from ethostream.streams.store.population import PopulationStore
from ethostream.streams.store.write_locks import WriteLock

TOPICS = (*RESULT_TABLES, "events")
ROWS_A_RECORD = 500


class Publisher:
    def __init__(self, store: Store, cluster: Cluster) -> None:
        self.store, self.cluster = store, cluster
        cluster.ensure_topics([cluster.result_topic(name) for name in TOPICS], store.partitions)
        self.producer = cluster.producer(linger_ms=1000, batch_size=500_000)
        self.consumer = cluster.consumer(cluster.topic(PUBLISHER), cluster.topic(PUBLISHER))
        self.revisions: dict[bytes, int] = {}

    def step(self) -> None:
        batches = self.consumer.poll(timeout_ms=500, max_records=16)
        for record in (record for batch in batches.values() for record in batch):
            sender, _, revision = record.key.partition(b" ")
            change = decode(record.value)
            if isinstance(change, Change) and int(revision) > self.revisions.get(sender, 0):
                with self.store.handle(change.population).reading() as population:
                    self._send(change.stream, list(_replacements(population, change, int(revision))))
                self.revisions[sender] = int(revision)
        if batches:
            # In a rebalance it fails, and these records come again.
            with suppress(CommitFailedError, RebalanceInProgressError):
                self.consumer.commit()
        self._publish_events()

    def _publish_events(self) -> None:
        with self.store.reading() as db:
            fresh = {(each.name, each.id): each.events.unpublished() for each in db.populations()}
        for (name, key), found in fresh.items():
            if found:
                self._send("events", [(name, json.dumps({"population": name, **event_json(each)})) for each in found])
                with self.store.handle(key).writing(WriteLock.BESIDE_LANES) as population:
                    population.events.note_published(found[-1].id)

    def _send(self, kind: str, records: list[tuple[str, str]]) -> None:
        topic = self.cluster.result_topic(kind)
        sent = [self.producer.send(topic, value.encode(), key.encode()) for key, value in records]
        self.producer.flush()
        for acknowledgement in sent:
            acknowledgement.get()


def _replacements(population: PopulationStore, change: Change, revision: int) -> Iterator[tuple[str, str]]:
    """The keys and values to publish. Each says that its rows replace all of the animal's from some time on."""
    if change.stream not in RESULT_TABLES:
        return
    declared, population_name = RESULT_TABLES[change.stream], population.name
    stream, profile = declared.stream, Profile.model_validate_json(population.profile)
    series, names = population.series(stream), population.names.of(change.spans["animal"].tolist())
    left_to_the_store = change.spans[~change.spans["carried"]][["animal", "since", "until"]].tolist()
    rows = join([stream.adopt(change.rows), *(series.read(*extent) for extent in left_to_the_store)])
    table = stage_frame(declared, rows, names, profile)

    own: dict[str, list[tuple[int, str]]] = defaultdict(list)
    starts = table[:, 1].dt.epoch("us").to_list()
    for name, start, line in zip(table["animal"].to_list(), starts, to_json_lines(table.drop("animal")), strict=True):
        own[name].append((start, line))
    for animal, since in change.spans[["animal", "since"]].tolist():
        lines = own[names[animal]]
        cuts = [at for at in range(ROWS_A_RECORD, len(lines), ROWS_A_RECORD) if lines[at][0] > lines[at - 1][0]]
        for first, stop in pairwise([0, *cuts, len(lines)]):
            head = {"population": population_name, "animal": names[animal], "revision": revision}
            head["replaces_from"] = clock.format_time(lines[first][0] if first else since)
            body = ",".join(line for _, line in lines[first:stop])
            yield f"{population_name}/{names[animal]}", f'{json.dumps(head)[:-1]}, "rows": [{body}]}}'
