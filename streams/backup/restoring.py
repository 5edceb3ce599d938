"""Fills an empty store from a backup, in one transaction."""

import time
from collections.abc import Collection

from alembic.script import ScriptDirectory
from sqlalchemy import Connection, MetaData, delete, insert, select, text, update

from ethostream.streams.backup.archive import Reader
from ethostream.streams.core.errors import StoreError
from ethostream.streams.core.records import REVISION_REACH
from ethostream.streams.core.rows import EARLIEST
from ethostream.streams.runtime import history
from ethostream.streams.store import catalogue, retention, serials
from ethostream.streams.store.database import MIGRATIONS, Store, migrate, upsert
from ethostream.streams.store.schema import lanes, numbers, queue
from ethostream.streams.store.tables import metadata


def restore_backup(store: Store, backup: Reader, stages: Collection[str]) -> None:
    """The tables are made as they were when it was taken, and then migrated. Open the store afresh afterwards."""
    manifest = backup.manifest
    if manifest.revision not in {each.revision for each in ScriptDirectory(MIGRATIONS).walk_revisions()}:
        raise StoreError(f"{backup.file.filename} was written by a later Ethostream")
    with store.writing() as db:
        tables = [table for table in metadata.sorted_tables if table not in (numbers, lanes)]
        if held := [table.name for table in tables if db.execute(select(table).limit(1)).first()]:
            raise StoreError(f"the store {store.name} holds {', '.join(held[:3])} already: restore into an empty one")
        metadata.drop_all(db)
        db.execute(text("DROP TABLE alembic_version"))
        migrate(db, manifest.revision)
        as_taken = MetaData()
        as_taken.reflect(db, only=list(manifest.rows))
        for table in as_taken.sorted_tables:
            for piece in backup.pieces(table.name):
                db.execute(insert(table), piece)
        # Readers of the result topics skip a revision below one that they have seen, so revisions leap ahead.
        serials.save(db, manifest.last_ids | {queue.name: time.time_ns() // 1000})
        migrate(db)
        _leave_old_topics(db, stages)
        if manifest.lacks_messages:
            for population in catalogue.population_ids(db).values():
                # Behind a horizon, results may have outlived their records.
                settled_before = max(retention.load(db, population).closed_before - REVISION_REACH, EARLIEST)
                history.recompute(db, population, settled_before)


def _leave_old_topics(db: Connection, stages: Collection[str]) -> None:
    """They have moved on since the backup, and may still serve the store that it was taken of."""
    upsert(db, numbers, [("restored", int(time.time()))])
    db.execute(update(lanes).values(position=0))
    db.execute(delete(queue).where(queue.c.stage.not_in(stages)))
