"""The time that a stage's results are "as of"."""

from sqlalchemy import Connection, bindparam, select

from ethostream.streams.core.rows import EARLIEST
from ethostream.streams.store.database import upsert
from ethostream.streams.store.schema import clocks

_AS_OF = select(clocks.c.as_of).where(*(column == bindparam(column.name) for column in clocks.primary_key))


def as_of(db: Connection, population: int, stage: str, partition: int) -> int:
    found: int | None = db.scalar(_AS_OF, {"population": population, "stage": stage, "partition": partition})
    return EARLIEST if found is None else found


def advance(db: Connection, population: int, stage: str, partition: int, time: int) -> None:
    """A tick that is older than the last one changes nothing."""
    upsert(db, clocks, [(population, stage, partition, max(time, as_of(db, population, stage, partition)))])
