"""Which group an animal is in at a time."""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from ethostream.streams.core.rows import EARLIEST, LATEST, Column, Rows, key_of


class Membership(NamedTuple):
    """The time for which one animal is in one group."""

    animal: int
    group: str
    start: int
    end: int


class Grouping:
    """Looks up animals' groups, in memberships that are in the order of animal and time."""

    def __init__(self, memberships: Sequence[Membership]) -> None:
        # The first row belongs to no animal, and stops a search that runs off the front.
        key = cache(key_of)
        rows = [
            (-1, 0, EARLIEST, EARLIEST),
            *((animal, key(group), start, end) for animal, group, start, end in memberships),
        ]
        self.animals, self.groups, self.starts, self.ends = np.array(rows, np.int64).T.copy()

    def of(self, rows: Rows) -> Column:
        """The key of each row's group at its time, or 0."""
        at = np.searchsorted(self.animals, rows["animal"], "right") - 1
        while (later := (self.animals[at] == rows["animal"]) & (self.starts[at] > rows["time"])).any():
            at -= later
        return np.where((self.animals[at] == rows["animal"]) & (rows["time"] < self.ends[at]), self.groups[at], 0)

    def components_of(self, animals: Column) -> Column:
        """A number for each animal, the same for those that groups have ever linked. No group counts as group 0."""
        at = np.searchsorted(self.animals, animals, "right") - 1
        return np.where(self.animals[at] == animals, self._components[at], 0)

    @cached_property
    def _components(self) -> Column:
        """The least group that is linked to each membership's own."""
        same = self.animals[1:] == self.animals[:-1]
        unbroken = np.where(np.append(False, same), np.roll(self.ends, 1), EARLIEST) == self.starts
        unbroken &= np.append(same, False) | (self.ends == LATEST)
        moves = np.column_stack([self.groups[:-1], self.groups[1:]])[same]
        links = np.vstack([moves, np.column_stack([self.groups, 0 * self.groups])[~unbroken]])
        groups = np.unique(self.groups)
        ends, least = np.searchsorted(groups, links), groups.copy()
        while ((linked := least[ends])[:, 0] != linked[:, 1]).any():
            np.minimum.at(least, ends, linked.min(axis=1, keepdims=True))
        components: Column = least[np.searchsorted(groups, self.groups)]
        return components
