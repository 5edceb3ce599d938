"""Fills an empty store from a backup, in one transaction."""

import time
from collections.abc import Collection

from ethostream.streams.backup.archive import Reader
from ethostream.streams.core.errors import StoreError
from ethostream.streams.store import migrations
from ethostream.streams.store.database import Store
from ethostream.streams.store.dump import QUEUE


def restore_backup(store: Store, backup: Reader, stages: Collection[str]) -> None:
    """Restore a backup of this release or an earlier one. Open the store afresh afterwards."""
    manifest = backup.manifest
    if manifest.revision not in migrations.revisions():
        raise StoreError(f"{backup.file.filename} was written by a later Ethostream")
    with store.writing() as db:
        if held := db.dump.filled_tables():
            raise StoreError(f"the store {store.name} holds {', '.join(held[:3])} already: restore into an empty one")
        # Readers of the result topics skip a revision below one that they have seen, so revisions leap ahead.
        last_ids = manifest.last_ids | {QUEUE: time.time_ns() // 1000}
        db.dump.load(manifest.revision, manifest.rows, backup.pieces, last_ids)

        # The old topics have moved on since the backup, and may still serve the store that it was taken of.
        db.counters.note_restore(int(time.time()))
        db.lanes.reset_positions()
        db.queue.keep_only(stages)
        for population in db.populations() if manifest.lacks_messages else ():
            population.recompute()
