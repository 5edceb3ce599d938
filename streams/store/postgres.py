"""The store as a PostgreSQL database, in which the lanes of many workers write at once."""

import logging
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress

from sqlalchemy import URL, Connection, Engine, create_engine
from sqlalchemy.exc import DBAPIError

from ethostream.streams.store.write_locks import WriteLock

STALLED_AFTER_S, WATCH_S = 15, 2

_OURS, _ALL_WRITERS, _OTHERS_THAN_LANES = int.from_bytes(b"etho"), 1, 2
_SHARE = f"pg_advisory_xact_lock_shared({_OURS}, {_ALL_WRITERS})"
_LOCKS = {
    WriteLock.EXCLUSIVE: f"pg_advisory_xact_lock({_OURS}, {_ALL_WRITERS})",
    WriteLock.BESIDE_LANES: f"{_SHARE}, pg_advisory_xact_lock({_OURS}, {_OTHERS_THAN_LANES})",
    WriteLock.LANE: _SHARE,
}
# The server's own timeouts miss a client that freezes in the middle of sending statements or of reading rows.
_END_STALLED_WRITERS = f"""
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND usename = session_user AND wait_event_type = 'Client'
      AND state_change < clock_timestamp() - make_interval(secs => %s)
      AND pid IN (SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND classid = {_OURS})
      AND pid IN (SELECT unnest(pg_blocking_pids(pid)) FROM pg_locks WHERE NOT granted)
"""
# Without these, a server that vanishes from the network is waited for as long as the system's TCP does: hours.
_CONNECTION = {"connect_timeout": 10, "keepalives_idle": 20, "keepalives_interval": 5, "keepalives_count": 4}

log = logging.getLogger(__name__)


class Postgres:
    """The connections to a PostgreSQL store."""

    def __init__(self, url: URL, durable: bool) -> None:
        self.engine = create_engine(
            url.set(drivername="postgresql+psycopg"),
            max_overflow=-1,
            pool_pre_ping=True,
            hide_parameters=True,
            isolation_level="READ COMMITTED",
            connect_args={name: value for name, value in _CONNECTION.items() if name not in url.query},
        )
        self.durability = "" if durable else ", set_config('synchronous_commit', 'off', true)"
        self.writers: set[Connection] = set()
        self.closed = threading.Event()
        threading.Thread(target=self._watch, name="stalled writers", daemon=True).start()

    @contextmanager
    def writing(self, lock: WriteLock) -> Iterator[Connection]:
        with self.engine.begin() as db:
            self.writers.add(db)
            try:
                db.exec_driver_sql(f"SELECT {_LOCKS[lock]}{self.durability}")
                yield db.execution_options(in_lane=lock is WriteLock.LANE)
            finally:
                self.writers.remove(db)

    def reading(self) -> AbstractContextManager[Connection]:
        return _snapshot(self.engine)

    def _watch(self) -> None:
        """End the connection of a process that has frozen inside a transaction, and holds locks that we wait for."""
        earlier: set[Connection] = set()
        while not self.closed.wait(WATCH_S):
            if earlier & (writers := self.writers.copy()):
                with suppress(DBAPIError), self.engine.connect() as db:
                    if db.exec_driver_sql(_END_STALLED_WRITERS, (STALLED_AFTER_S,)).all():
                        log.warning("ended a transaction that had stalled, and was holding up others")
            earlier = writers

    def shrink(self) -> None:
        """The server holds all that is cached."""

    def close(self) -> None:
        self.closed.set()
        self.engine.dispose()


def steady_view(db: Connection) -> AbstractContextManager[Connection]:
    """A connection on which no other lane's rows move between two statements. Only a lane's own needs a second."""
    return _snapshot(db.engine) if db.get_execution_options().get("in_lane") else nullcontext(db)


@contextmanager
def _snapshot(engine: Engine) -> Iterator[Connection]:
    with (
        engine.connect() as db,
        db.execution_options(isolation_level="REPEATABLE READ", postgresql_readonly=True).begin(),
    ):
        yield db
