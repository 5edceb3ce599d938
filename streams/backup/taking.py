"""Writes one snapshot of a store, which goes on working meanwhile."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Protocol

from alembic.migration import MigrationContext
from sqlalchemy import Connection, select

from ethostream.streams.backup import archive
from ethostream.streams.backup.archive import Manifest, Values
from ethostream.streams.core.errors import StoreError
from ethostream.streams.core.messages import Envelope
from ethostream.streams.runtime.lane import positions
from ethostream.streams.store import serials
from ethostream.streams.store.database import Store
from ethostream.streams.store.schema import queue
from ethostream.streams.store.tables import metadata

ROWS_A_FETCH = 200

Offsets = dict[tuple[str, int], int]


class Topics(Protocol):
    def ends(self) -> Offsets: ...

    def between(self, starts: Offsets, ends: Offsets) -> Iterator[Envelope]: ...


def take_backup(store: Store, path: Path, topics: Topics | None = None) -> Manifest:
    """What waits in the `topics` goes into the backup's queue, as if it had not yet been published."""
    if path.exists() and not archive.is_backup(path):
        raise StoreError(f"{path} is there already and is no backup, so it is left as it is")
    with archive.writing(path) as writer, ExitStack() as stack:
        # While nobody writes, the topics can hold no stage's message that is newer than the snapshot.
        with store.writing():
            db = stack.enter_context(store.reading())
            stored, last_ids, taken = positions(db), serials.load(db), time.time_ns() // 1000
            ends = topics.ends() if topics else {}
        if topics:
            writer.add(queue, _as_queued(db, topics.between(stored, ends)))
        for table in metadata.sorted_tables:
            writer.add(table, db.execute(select(table).execution_options(yield_per=ROWS_A_FETCH)))
        manifest = Manifest(
            revision=str(MigrationContext.configure(db).get_current_revision()),
            taken=taken,
            rows=writer.rows,
            last_ids=last_ids,
            lacks_messages=not topics and any(stored.values()),
        )
        writer.finish(manifest)
    return manifest


def _as_queued(db: Connection, envelopes: Iterator[Envelope]) -> Iterator[Values]:
    seen = set(db.scalars(select(queue.c.revision)))
    # What came from outside has no revision. It keeps its order, ahead of all that is in the queue.
    unnumbered = min(seen | {0}) - 2**40
    for envelope in envelopes:
        revision = envelope.revision or (unnumbered := unnumbered + 1)
        if revision not in seen:
            seen.add(revision)
            yield [envelope._replace(revision=revision)._asdict()[column.name] for column in queue.columns]
