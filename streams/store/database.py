"""Opens the store and gives out transactions."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from alembic.util import CommandError
from sqlalchemy import URL, Connection, Table, make_url, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError

from ethostream.streams.core.errors import StoreError
from ethostream.streams.store import schema
from ethostream.streams.store.postgres import Postgres, snapshot_of
from ethostream.streams.store.sqlite import Sqlite
from ethostream.streams.store.write_locks import WriteLock

MIGRATIONS = Path(__file__).with_name("migrations")
DATABASES: dict[str, type[Sqlite | Postgres]] = {
    "sqlite": Sqlite,
    "postgres": Postgres,
    "postgresql": Postgres,
    "postgresql+psycopg": Postgres,
}


class Store:
    def __init__(self, url: str, *, partitions: int = 1, durable: bool = True) -> None:
        """`partitions` counts only for a new store. One that is not `durable` may not survive a power cut."""
        parsed = _parse(url)
        self.url, self.durable = url, durable
        self.name = parsed.set(query={}).render_as_string(hide_password=True)
        """The URL without its secrets."""
        try:
            self.database = DATABASES[parsed.drivername](parsed, durable)
        except OSError as error:
            raise StoreError(f"cannot open the store {self.name}: {error.strerror}") from error
        try:
            self.partitions = self._prepare(partitions)
        except (DBAPIError, CommandError) as error:
            self.close()
            if isinstance(error, CommandError):
                raise StoreError(f"the store {self.name} was written by a later Ethostream: {error}") from error
            raise StoreError(f"cannot open the store {self.name}: {error.orig}") from error

    def _prepare(self, partitions: int) -> int:
        """Opening a store that is up to date waits for no writer."""
        with self.reading() as db:
            if MigrationContext.configure(db).get_current_revision() == ScriptDirectory(MIGRATIONS).get_current_head():
                return load_number(db, "partitions")
        with self.writing() as db:
            migrate(db)
            upsert(db, schema.numbers, [("partitions", partitions), ("turn", 0)], replace=False)
            return load_number(db, "partitions")

    def restored(self) -> int:
        """In seconds since 1970, or 0 if it has never been restored from a backup."""
        with self.reading() as db:
            return db.scalar(select(schema.numbers.c.value).where(schema.numbers.c.name == "restored")) or 0

    def writing(self, lock: WriteLock = WriteLock.EXCLUSIVE) -> AbstractContextManager[Connection]:
        return self.database.writing(lock)

    def reading(self) -> AbstractContextManager[Connection]:
        """One snapshot, which holds up no writer."""
        return self.database.reading()

    def close(self) -> None:
        self.database.close()


def _parse(url: str) -> URL:
    try:
        parsed = make_url(url)
    except (ArgumentError, ValueError):
        parsed = URL.create("")
    # A password that holds a bare @ would spill into the host, and from there into messages.
    if parsed.drivername not in DATABASES or parsed.database in (None, "", ":memory:") or "@" in (parsed.host or ""):
        raise StoreError(
            "the store needs a URL such as sqlite:///ethostream.db or postgresql://USER:PASSWORD@HOST/DATABASE, "
            "with %40 for an @ in the password"
        )
    return parsed


def snapshot_beside(db: Connection) -> AbstractContextManager[Connection]:
    """For a lane to read another's rows, which on PostgreSQL could move between two of its own statements."""
    return nullcontext(db) if db.dialect.name == "sqlite" else snapshot_of(db.engine)


def migrate(db: Connection, revision: str = "head") -> None:
    config = Config(attributes={"connection": db})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, revision)


def load_number(db: Connection, name: str) -> int:
    return int(db.execute(select(schema.numbers.c.value).where(schema.numbers.c.name == name)).scalar_one())


def upsert(db: Connection, table: Table, rows: Sequence[tuple[Any, ...]], *, replace: bool = True) -> None:
    """Write rows that give the table's first columns, in order. Other columns keep what they hold."""
    if rows:
        # Plain tuples go to the driver several times faster than dictionaries go through SQLAlchemy.
        db.exec_driver_sql(_upsert_sql(db.dialect.name, table, len(rows[0]), replace), rows)


@cache
def _upsert_sql(database: str, table: Table, width: int, replace: bool) -> str:
    flavour: Any = sqlite if database == "sqlite" else postgresql
    statement, columns = flavour.insert(table).inline(), list(table.columns)[:width]
    changes = {column.name: statement.excluded[column.name] for column in columns if not column.primary_key}
    if replace:
        statement = statement.on_conflict_do_update(index_elements=table.primary_key.columns, set_=changes)
    else:
        statement = statement.on_conflict_do_nothing()
    dialect = flavour.dialect(paramstyle="qmark" if database == "sqlite" else "format")
    return str(statement.compile(dialect=dialect, column_keys=[column.name for column in columns]))
