"""The store as one SQLite file, which takes one writer at a time."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, create_engine, event

from ethostream.streams.store.write_locks import WriteLock

BUSY_TIMEOUT_S = 120
WRITER_CACHE_MB, READER_CACHE_MB = 24, 4
PAGE_BYTES = 2048
"""Of a new store. A lone fix changes a few bytes in each of twenty pages, and a small farm may have only an SD card."""
LOG_MB = 128
"""A page that is written often is copied from the log into the file only once in so much."""


class Sqlite:
    """The connections to a SQLite store."""

    def __init__(self, url: URL, durable: bool) -> None:
        # A connection's cache is emptied whenever another has written, so one connection does all the writing.
        self._writes, self._reads = (_engine(url, durable, mb) for mb in (WRITER_CACHE_MB, READER_CACHE_MB))
        self._turnstile, self._writer = threading.Lock(), threading.Lock()
        # Positions invite theft. SQLite gives its other files the mode of this one.
        if not (path := Path(str(url.database))).exists():
            path.touch(0o600)

    @contextmanager
    def writing(self, lock: WriteLock) -> Iterator[Connection]:
        # Whoever waits holds the turnstile, so a busy thread cannot take the lock again ahead of it.
        with self._turnstile:
            self._writer.acquire()
        try:
            with self._writes.begin() as db:
                # Locking the file at once keeps a transaction that has read from failing when it first writes.
                db.exec_driver_sql("BEGIN IMMEDIATE")
                yield db
        finally:
            self._writer.release()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._reads.begin() as db:
            db.exec_driver_sql("BEGIN")
            yield db

    def shrink(self) -> None:
        """Empty the writer's cache of pages, which fills for good at the first import."""
        with self.writing(WriteLock.BESIDE_LANES) as db:
            db.exec_driver_sql("PRAGMA shrink_memory")

    def close(self) -> None:
        self._reads.dispose()
        self._writes.dispose()


def _engine(url: URL, durable: bool, cache_mb: int) -> Engine:
    options = {"timeout": BUSY_TIMEOUT_S, "isolation_level": None}
    engine = create_engine(url, max_overflow=-1, hide_parameters=True, connect_args=options)
    pragmas = (
        f"PRAGMA page_size={PAGE_BYTES}; PRAGMA journal_mode=WAL; PRAGMA synchronous={'FULL' if durable else 'OFF'};"
        f"PRAGMA cache_size={-1024 * cache_mb}; PRAGMA wal_autocheckpoint={LOG_MB * 2**20 // PAGE_BYTES};"
        f"PRAGMA journal_size_limit={2 * LOG_MB * 2**20};"
    )
    event.listen(engine, "connect", lambda connection, _: connection.executescript(pragmas))
    return engine
