"""Tracks that are read in the same way from files and from the store."""

from typing import Protocol

import numpy as np

from ethostream.streams.core.rows import EARLIEST, LATEST, Rows


class Tracks(Protocol):
    """As a stored Series has them."""

    def read(self, animal: int, since: int = EARLIEST, until: int = LATEST, limit: int | None = None) -> Rows: ...

    def last_time(self, animal: int) -> int: ...


class TracksInMemory:
    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self.animals, self.times = rows["animal"].copy(), rows["time"].copy()

    def read(self, animal: int, since: int = EARLIEST, until: int = LATEST, limit: int | None = None) -> Rows:
        first, stop = np.searchsorted(self.animals, animal), np.searchsorted(self.animals, animal, "right")
        times = self.times[first:stop]
        return self.rows[first + np.searchsorted(times, since) : first + np.searchsorted(times, until, "right")][:limit]

    def last_time(self, animal: int) -> int:
        own = self.read(animal)
        return int(own["time"][-1]) if len(own) else EARLIEST
