"""Opens the store and gives out transactions."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from sqlalchemy import URL, Connection, make_url
from sqlalchemy.exc import ArgumentError

from ethostream.streams.core.errors import StoreError
from ethostream.streams.store import migrations
from ethostream.streams.store.errors import database_errors
from ethostream.streams.store.population import PopulationStore
from ethostream.streams.store.postgres import Postgres
from ethostream.streams.store.sqlite import Sqlite
from ethostream.streams.store.transaction import Transaction
from ethostream.streams.store.write_locks import WriteLock

DATABASES: dict[str, type[Sqlite | Postgres]] = {
    "sqlite": Sqlite,
    "postgres": Postgres,
    "postgresql": Postgres,
    "postgresql+psycopg": Postgres,
}


class Store:
    """The open store, from which all transactions start."""

    def __init__(self, url: str, *, partitions: int = 1, durable: bool = True) -> None:
        """Open and migrate it. `partitions` counts only for a new one. If not `durable`, a power cut may break it."""
        parsed = _parse(url)
        self.url, self.durable = url, durable
        self._watchers: list[threading.Event] = []
        self.name = parsed.set(query={}).render_as_string(hide_password=True)
        """The URL without its secrets."""
        try:
            self.database = DATABASES[parsed.drivername](parsed, durable)
        except OSError as error:
            raise StoreError(f"cannot open the store {self.name}: {error.strerror}") from error
        try:
            self.partitions = self._prepare(partitions)
        except StoreError as error:
            self.close()
            raise StoreError(f"cannot open the store {self.name}: {error}") from error

    def _prepare(self, partitions: int) -> int:
        # Opening a store that is up to date waits for no writer.
        with self.reading() as db:
            if (revision := migrations.revision_of(db.connection)) == migrations.NEWEST:
                return db.counters.partitions()
        if revision and revision not in migrations.revisions():
            raise StoreError(f"it was written by a later Ethostream, with the schema {revision}")
        with self.writing() as db:
            migrations.migrate(db.connection)
            db.counters.initialise(partitions)
            return db.counters.partitions()

    def reading(self) -> AbstractContextManager[Transaction]:
        """Start a transaction that sees one snapshot, and holds up no writer."""
        return _transaction(self.database.reading())

    @contextmanager
    def writing(self, lock: WriteLock = WriteLock.EXCLUSIVE) -> Iterator[Transaction]:
        """Start a transaction that commits unless it is left by an exception."""
        with _transaction(self.database.writing(lock)) as db:
            yield db
        for event in self._watchers:
            event.set()

    def watch(self) -> threading.Event:
        """An event that is set after each commit in this process."""
        self._watchers.append(event := threading.Event())
        return event

    def handle(self, population: int) -> "PopulationHandle":
        return PopulationHandle(self, population)

    def handles(self) -> list["PopulationHandle"]:
        """A handle on each population, in the order of their names."""
        with self.reading() as db:
            return [self.handle(population) for population in db.population_ids().values()]

    def close(self) -> None:
        self.database.close()


@dataclass(frozen=True)
class PopulationHandle:
    """One population of a store, for work that takes more than one transaction."""

    store: Store
    id: int

    @contextmanager
    def reading(self) -> Iterator[PopulationStore]:
        with self.store.reading() as db:
            yield db.population(self.id)

    @contextmanager
    def writing(self, lock: WriteLock = WriteLock.EXCLUSIVE) -> Iterator[PopulationStore]:
        with self.store.writing(lock) as db:
            yield db.population(self.id)


@contextmanager
def _transaction(connecting: AbstractContextManager[Connection]) -> Iterator[Transaction]:
    with database_errors(), connecting as connection:
        yield Transaction(connection)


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
