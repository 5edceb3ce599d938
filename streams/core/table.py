"""One row for each of many animals, kept in memory."""

import numpy as np

from ethostream.streams.core.rows import Column, Rows, opaque, take


class AnimalTable:
    """Rows that are looked up and replaced many at a time, by sorted animals."""

    def __init__(self, blank: Rows, rows: Rows | None = None) -> None:
        """`blank` is the one row that stands for an animal that has none."""
        # It comes last, where it stops a search that runs off the end.
        self._rows = np.append(opaque(blank[:0] if rows is None else rows), opaque(blank)).view(blank.dtype)
        self._animals = np.append(self._rows["animal"][:-1], np.iinfo(np.int64).max)
        self._last_found: tuple[bytes, tuple[Column, Column]] | None = None

    @property
    def rows(self) -> Rows:
        """All of them. The caller must not change these."""
        return self._rows[:-1]

    def has(self, animals: Column) -> Column:
        return self._find(animals)[1]

    def load(self, animals: Column) -> Rows:
        """Copy each animal's row, or the blank one."""
        places, present = self._find(animals)
        loaded = take(self._rows, np.where(present, places, -1))
        loaded["animal"] = animals
        return loaded

    def keep(self, rows: Rows) -> None:
        places, present = self._find(rows["animal"])
        opaque(self._rows)[places[present]] = opaque(rows)[present]
        if not present.all():
            self._last_found = None
            self._animals = np.insert(self._animals, places[~present], rows["animal"][~present])
            self._rows = np.insert(opaque(self._rows), places[~present], opaque(rows)[~present]).view(rows.dtype)

    def drop(self, animals: Column) -> None:
        places, present = self._find(animals)
        if present.any():
            self._last_found = None
            self._animals = np.delete(self._animals, places[present])
            self._rows = np.delete(opaque(self._rows), places[present]).view(self._rows.dtype)

    def _find(self, animals: Column) -> tuple[Column, Column]:
        """Where each animal is or would be, and whether it is there."""
        # A batch asks for the same animals several times.
        if not self._last_found or self._last_found[0] != animals.tobytes():
            places = np.searchsorted(self._animals[:-1], animals)
            self._last_found = animals.tobytes(), (places, self._animals[places] == animals)
        return self._last_found[1]
