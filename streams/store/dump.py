"""Every table as plain values, for taking and restoring backups on either database."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, MetaData, func, insert, select, text

from ethostream.streams.store import migrations
from ethostream.streams.store.schema import metadata
from ethostream.streams.store.schema.rows import buffered, lanes, numbers, queue

ROWS_A_FETCH = 200
QUEUE = queue.name

_SEQUENCES = """
    SELECT owner.relname AS name, counter.oid AS counter
    FROM pg_class counter JOIN pg_depend ON objid = counter.oid JOIN pg_class owner ON owner.oid = refobjid
    WHERE counter.relkind = 'S' AND pg_table_is_visible(owner.oid)
"""

Pieces = Callable[[str], Iterable[Sequence[Mapping[str, Any]]]]
"""Gives a table's rows by its name, some at a time."""


class Dump:
    """The whole store, table by table."""

    def __init__(self, db: Connection) -> None:
        self.db = db

    def revision(self) -> str:
        """The revision of the store's schema."""
        return str(migrations.revision_of(self.db))

    def tables(self) -> dict[str, dict[str, type]]:
        """Each table's columns, with their Python types."""
        return {
            table.name: {column.name: column.type.python_type for column in table.columns}
            for table in metadata.sorted_tables
        }

    def rows(self, table: str) -> Iterable[Sequence[Any]]:
        return self.db.execute(select(metadata.tables[table]).execution_options(yield_per=ROWS_A_FETCH))

    def filled_tables(self) -> list[str]:
        """The tables that hold anything, but for those that merely starting a service fills."""
        tables = (table for table in metadata.sorted_tables if table not in (numbers, lanes))
        return [table.name for table in tables if self.db.execute(select(table).limit(1)).first()]

    def last_ids(self) -> dict[str, int]:
        """The last id that each table has given out. Readers remember ids, so none may be given twice."""
        if self.db.dialect.name == "sqlite":
            query = "SELECT name, seq FROM sqlite_sequence"
        else:
            query = f"SELECT name, pg_sequence_last_value(counter) FROM ({_SEQUENCES}) AS found WHERE name = ANY(:ours)"
        found = self.db.execute(text(query), {"ours": list(metadata.tables)})
        # SQLite counts no ids of blobs, which would cost a page at each commit.
        blobs = buffered.name, self.db.scalar(select(func.max(buffered.c.id)))
        return {name: last for name, last in (*found, blobs) if last and last > 0}

    def load(self, revision: str, tables: Collection[str], pieces: Pieces, last_ids: Mapping[str, int]) -> None:
        """Make the tables anew as they were at this revision, fill them, and migrate them."""
        metadata.drop_all(self.db)
        self.db.execute(text("DROP TABLE alembic_version"))
        migrations.migrate(self.db, revision)
        as_taken = MetaData()
        as_taken.reflect(self.db, only=list(tables))
        for table in as_taken.sorted_tables:
            for piece in pieces(table.name):
                self.db.execute(insert(table), piece)
        self._set_last_ids(last_ids)
        self.db.info.pop("partitions", None)
        migrations.migrate(self.db)

    def _set_last_ids(self, last_ids: Mapping[str, int]) -> None:
        if self.db.dialect.name == "sqlite":
            statements = [
                "DELETE FROM sqlite_sequence WHERE name = :name",
                "INSERT INTO sqlite_sequence VALUES (:name, :last)",
            ]
        else:
            statements = [f"SELECT setval(counter, :last) FROM ({_SEQUENCES}) AS found WHERE name = :name"]
        for name, last in last_ids.items():
            for statement in statements:
                self.db.execute(text(statement), {"name": name, "last": last})
