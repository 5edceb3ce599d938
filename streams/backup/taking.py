"""Writes one snapshot of a store, which goes on working meanwhile."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Protocol

from ethostream.streams.backup import archive
from ethostream.streams.backup.archive import Manifest
from ethostream.streams.core.errors import StoreError
from ethostream.streams.core.messages import Envelope
from ethostream.streams.store.database import Store
from ethostream.streams.store.dump import QUEUE

Offsets = dict[tuple[str, int], int]


class Topics(Protocol):
    """The stages' Kafka topics, as a backup reads them."""

    def ends(self) -> Offsets: ...

    def between(self, starts: Offsets, ends: Offsets) -> Iterator[Envelope]: ...


def take_backup(store: Store, path: Path, topics: Topics | None = None) -> Manifest:
    """Write a backup. What waits in the `topics` goes into its queue, as if it had not yet been published."""
    if path.exists() and not archive.is_backup(path):
        raise StoreError(f"{path} is there already and is no backup, so it is left as it is")
    with archive.writing(path) as writer, ExitStack() as stack:
        # While nobody writes, the topics can hold no stage's message that is newer than the snapshot.
        with store.writing():
            db = stack.enter_context(store.reading())
            stored, last_ids, taken = db.lanes.positions(), db.dump.last_ids(), time.time_ns() // 1000
            ends = topics.ends() if topics else {}
        tables = db.dump.tables()
        if topics:
            waiting = _with_revisions(topics.between(stored, ends), db.queue.revisions())
            writer.add(QUEUE, tables[QUEUE], ([getattr(each, name) for name in tables[QUEUE]] for each in waiting))
        for table, columns in tables.items():
            writer.add(table, columns, db.dump.rows(table))
        manifest = Manifest(
            revision=db.dump.revision(),
            taken=taken,
            rows=writer.rows,
            last_ids=last_ids,
            lacks_messages=not topics and any(stored.values()),
        )
        writer.finish(manifest)
    return manifest


def _with_revisions(envelopes: Iterator[Envelope], seen: set[int]) -> Iterator[Envelope]:
    # What came from outside has no revision. It keeps its order, ahead of all that is in the queue.
    unnumbered = min(seen | {0}) - 2**40
    for envelope in envelopes:
        revision = envelope.revision or (unnumbered := unnumbered + 1)
        if revision not in seen:
            seen.add(revision)
            yield envelope._replace(revision=revision)
