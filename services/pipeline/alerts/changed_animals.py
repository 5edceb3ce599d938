"""Which animals' alerts may have changed since the alerts job last looked, so that it need not read the others."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from ethostream.models.alerts.confirmation import HINTS, TOGETHER_WITHIN
from ethostream.models.alerts.episodes import closings_of
from ethostream.services.pipeline.watch import TRANSITIONS, WATCH
from ethostream.streams.core.grouping import Grouping
from ethostream.streams.core.rows import EARLIEST, LATEST, Column, Rows, bounds_of
from ethostream.streams.store.population import PopulationStore
from ethostream.streams.store.progress import CLEAN

News = Iterator[tuple[int, int]]
"""Animals, each with the time from which something has changed."""


class History(NamedTuple):
    """An animal's transitions, in a few numbers."""

    rows: int
    digest: bytes
    hinted_until: int
    """When its last hint went off. Until then, its alerts depend on its group."""


class ChangedAnimals:
    """What the alerts job last saw of each animal. At first every animal is news."""

    def __init__(self, grouping: Grouping, followed: Collection[int], alarms: Sequence[tuple[int, int]]) -> None:
        """Any fix of a `followed` animal will be news, and so will each animal of `alarms` at its time."""
        self.grouping, self.followed, self.alarms = grouping, followed, alarms
        self.sequence, self.due_by = -1, EARLIEST
        self.next_due = LATEST
        """No silence opens, and no alarm falls, after `due_by` and before this."""
        self.sizes = Counter[int]()
        """The animals in each group, by where they were when last heard."""
        self.put_off: set[int] = set()
        """Animals that count as news when they next change, whatever the change."""
        self._groups: dict[int, int | None] = {}
        self._silences: dict[int, int] = {}
        self._standings: dict[int, int] = {}
        self._histories: dict[int, dict[int, History]] = defaultdict(dict)
        """Of the animals that have transitions, by the component of their groups."""

    def since(self, population: PopulationStore, due_by: int) -> dict[int, int]:
        """The time from which each animal's alerts may have changed. Silences count that open by `due_by`."""
        table = population.progress(WATCH)
        progress, self.sequence = table.changed_after(self.sequence), population.sequence()
        changed = progress["animal"].tolist()
        standings = table.latest(TRANSITIONS, changed)
        resumed = self.put_off.intersection(changed) | set(progress["animal"][progress["dirty_from"] != CLEAN].tolist())
        self.put_off -= resumed
        shared = _earliest(
            ((animal, EARLIEST) for animal in chain(resumed, self._regrouped(progress))),
            self._with_other_transitions(population, progress, standings),
        )
        return _earliest(
            iter(shared.items()),
            self._hinting_beside(shared),
            ((animal, EARLIEST) for animal in changed if animal in self.followed),
            self._fallen_due(changed, standings, due_by),
        )

    def mates_of(self, animals: Column) -> Column:
        """The animals with transitions that have ever shared a group with any of these."""
        components = np.unique(self.grouping.components_of(animals)).tolist()
        return np.array(sorted(chain.from_iterable(self._histories[each] for each in components)), np.int64)

    def _hinting_beside(self, news: dict[int, int]) -> News:
        """The animals whose hints this news may confirm or explain."""
        components = self.grouping.components_of(np.array(list(news), np.int64)).tolist()
        for component, since in _earliest(zip(components, news.values(), strict=True)).items():
            reach = max(since - 2 * TOGETHER_WITHIN, EARLIEST)
            yield from ((mate, since) for mate, each in self._histories[component].items() if each.hinted_until > reach)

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

    def _with_other_transitions(self, population: PopulationStore, progress: Rows, standings: Rows) -> News:
        without, components = progress["written"] == EARLIEST, self.grouping.components_of(progress["animal"])
        beside = dict(
            zip(progress["animal"].tolist(), map(self._histories.__getitem__, components.tolist()), strict=True)
        )
        for animal in progress["animal"][without].tolist():
            self._standings.pop(animal, None)
            if beside[animal].pop(animal, None):
                yield animal, EARLIEST
        # Most fixes switch no signal, which the standing tells without a read of the transitions.
        marks = (standings["digest"] ^ standings["started"]) + standings["cleared"].sum(axis=1)
        now = dict(zip(standings["animal"].tolist(), marks.tolist(), strict=True))
        stale = [
            each for each in progress["animal"][~without].tolist() if self._standings.get(each) != now.get(each, 0)
        ]
        self._standings |= {animal: now.get(animal, 0) for animal in stale}
        started = dict(standings[["animal", "started"]].tolist())

        animals = np.array(stale, np.int64)
        rows = population.rows(TRANSITIONS, animals=animals)
        hinted_until = np.where(rows["opens"] & np.isin(rows["signal"], HINTS), closings_of(rows), EARLIEST)
        for animal, (start, stop) in zip(stale, pairwise(bounds_of(rows, animals).tolist()), strict=True):
            own, former = rows[start:stop], beside[animal].get(animal)
            beside[animal][animal] = History(
                len(own), _digest(own), int(hinted_until[start:stop].max(initial=EARLIEST))
            )
            inherited = animal in started and (own["started"] != started[animal]).any()
            if not former or inherited or _digest(own[: former.rows]) != former.digest:
                yield animal, EARLIEST
            elif len(own) > former.rows:
                yield animal, int(own["time"][former.rows])

    def _fallen_due(self, changed: list[int], standings: Rows, due_by: int) -> News:
        opening = dict(standings[["animal", "time"]].tolist())
        for animal in changed:
            former, self._silences[animal] = self._silences.get(animal, LATEST), opening.get(animal, LATEST)
            if former <= self.due_by or self._silences[animal] <= due_by:
                yield animal, min(former, self._silences[animal])
            if self._silences[animal] > due_by:
                self.next_due = min(self.next_due, self._silences[animal])
        if due_by != self.due_by:
            earlier, later = sorted((self.due_by, due_by))
            yield from ((animal, time) for animal, time in self._silences.items() if earlier < time <= later)
            yield from ((animal, EARLIEST) for animal, time in self.alarms if earlier < time <= later)
            times = chain(self._silences.values(), (time for _, time in self.alarms))
            self.due_by, self.next_due = due_by, min((time for time in times if time > due_by), default=LATEST)


def _digest(rows: Rows) -> bytes:
    return hashlib.blake2b(rows.tobytes(), digest_size=16).digest()


def _earliest(*sources: News) -> dict[int, int]:
    found: dict[int, int] = {}
    for key, time in chain(*sources):
        found[key] = min(time, found.get(key, LATEST))
    return found
