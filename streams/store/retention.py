"""How long a population's history is kept. One that has no row here is kept for ever."""

import time
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, select

from ethostream.streams.core.rows import EARLIEST, Rows, take
from ethostream.streams.store import catalogue
from ethostream.streams.store.database import upsert
from ethostream.streams.store.schema import horizons


class Horizon(NamedTuple):
    keep: int | None = None
    """None for ever."""
    closed_before: int = EARLIEST
    """The intake rejects older records. It never goes back."""
    dropped_before: int = EARLIEST


def load(db: Connection, population: int) -> Horizon:
    query = select(*(horizons.c[name] for name in Horizon._fields)).where(horizons.c.population == population)
    return Horizon(*db.execute(query).first() or ())


def change(db: Connection, population: int, **values: int | None) -> None:
    upsert(db, horizons, [(population, *(load(db, population)._asdict() | values).values())])


def admit(db: Connection, population: int, stream: str, records: Rows, horizon: int) -> Rows:
    """The records that are within the horizon. Each animal's others are listed together, as one rejection."""
    if not (late := records["time"] < horizon).any():
        return records
    rejected, reason = [], f'it is older than the retention horizon, "{_iso(horizon)}"'
    animals, times = records["animal"][late], records["time"][late]
    names = catalogue.load_names(db, population, np.unique(animals).tolist())
    for animal in np.unique(animals).tolist():
        own = times[animals == animal]
        content = f"{stream} of {names.get(animal)} from {_iso(own.min())} to {_iso(own.max())}: {len(own)} in all"
        rejected.append(catalogue.Rejection("retention", 0, reason, content, animal))
    catalogue.add_rejections(db, population, rejected, time.time_ns() // 1000)
    return take(records, ~late)


def _iso(microseconds: int) -> str:
    return f"{np.datetime64(int(microseconds), 'us').astype('datetime64[s]')}Z"
