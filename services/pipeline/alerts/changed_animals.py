"""Which animals' alerts may have changed since the alerts job last looked, so that it need not read the others."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import pairwise

import numpy as np

from ethostream.services.pipeline.watch import TRANSITIONS, WATCH
from ethostream.streams.core.grouping import Grouping
from ethostream.streams.core.rows import EARLIEST, LATEST, Column, Rows, bounds_of
from ethostream.streams.store.population import PopulationStore


class ChangedAnimals:
    """What the alerts job last saw of each animal, in a few numbers. At first every animal is news."""

    def __init__(self, grouping: Grouping, followed: Collection[int]) -> None:
        """Start knowing nothing. Any fix of a `followed` animal will be news."""
        self.grouping, self.followed = grouping, followed
        self.sequence, self.due_by = -1, EARLIEST
        self.sizes = Counter[int]()
        """The animals in each group, by where they were when last heard."""
        self.put_off: set[int] = set()
        """Animals that count as news when they next change, whatever the change."""
        self._groups: dict[int, int | None] = {}
        self._silences: dict[int, int] = {}
        self._digests: dict[int, bytes] = {}

    def animals(self, population: PopulationStore, due_by: int) -> Column:
        """The animals with news, and those whose hints they may confirm. Silences count that open by `due_by`."""
        table = population.progress(WATCH)
        progress, self.sequence = table.changed_after(self.sequence), population.sequence()
        changed = progress["animal"].tolist()
        found = {animal for animal in changed if animal in self.put_off or animal in self.followed}
        self.put_off -= found
        found.update(self._regrouped(progress), self._with_other_transitions(population, progress))
        found.update(self._with_other_silences(changed, table.latest(TRANSITIONS, changed), due_by))
        news = np.array(sorted(found), np.int64)
        if not found:
            return news
        with_transitions = np.fromiter(self._digests, np.int64, len(self._digests))
        near = np.isin(self.grouping.components_of(with_transitions), self.grouping.components_of(news))
        return np.union1d(news, with_transitions[near])

    def _regrouped(self, progress: Rows) -> Iterator[int]:
        heard = TRANSITIONS.adopt(progress)
        heard["time"] = progress["until"]
        columns = np.column_stack([progress["animal"], progress["until"], self.grouping.of(heard)])
        for animal, until, in_group in columns.tolist():
            group = in_group if until > EARLIEST else None
            if animal not in self._groups or self._groups[animal] != group:
                if (former := self._groups.get(animal)) is not None:
                    self.sizes[former] -= 1
                if group is not None:
                    self.sizes[group] += 1
                self._groups[animal] = group
                yield animal

    def _with_other_transitions(self, population: PopulationStore, progress: Rows) -> Iterator[int]:
        without = progress["written"] == EARLIEST
        yield from (animal for animal in progress["animal"][without].tolist() if self._digests.pop(animal, None))
        animals = progress["animal"][~without]
        rows = population.rows(TRANSITIONS, animals=animals)
        for animal, (start, stop) in zip(animals.tolist(), pairwise(bounds_of(rows, animals).tolist()), strict=True):
            digest = hashlib.blake2b(rows[start:stop].tobytes(), digest_size=16).digest()
            if digest != self._digests.get(animal):
                self._digests[animal] = digest
                yield animal

    def _with_other_silences(self, changed: list[int], silences: Rows, due_by: int) -> Iterator[int]:
        opening = dict(silences[["animal", "time"]].tolist())
        for animal in changed:
            former, self._silences[animal] = self._silences.get(animal, LATEST), opening.get(animal, LATEST)
            if former <= self.due_by or self._silences[animal] <= due_by:
                yield animal
        if due_by != self.due_by:
            earlier, later = sorted((self.due_by, due_by))
            yield from (animal for animal, time in self._silences.items() if earlier < time <= later)
            self.due_by = due_by
