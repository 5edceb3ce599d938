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
from ethostream.streams.core.rows import EARLIEST, LATEST, Column, Rows, among_sorted, bounds_of, take
from ethostream.streams.core.table import AnimalTable
from ethostream.streams.store.population import PopulationStore
from ethostream.streams.store.progress import CLEAN

News = Iterator[tuple[int, int]]
"""Animals, each with the time from which something has changed."""

SEEN = np.dtype(
    [
        ("animal", "i8"),
        ("group", "i8"),  # when it was last heard
        ("silence", "i8"),  # when its next one would open
        ("mark", "i8"),  # of its standing, when its transitions were last read
        ("has_history", "?"),
    ]
)
UNSEEN, UNHEARD = -2, -1
"""In the place of a group."""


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
        self.grouping, self.followed, self.alarms = grouping, np.array(sorted(followed), np.int64), alarms
        self.sequence, self.due_by = -1, EARLIEST
        self.next_due = LATEST
        """No silence opens, and no alarm falls, after `due_by` and before this."""
        self.sizes = Counter[int]()
        """The animals in each group, by where they were when last heard."""
        self.put_off: set[int] = set()
        """Animals that count as news when they next change, whatever the change."""
        self._seen = AnimalTable(np.array([(0, UNSEEN, LATEST, 0, False)], SEEN))
        self._standings = AnimalTable(TRANSITIONS.blank(1))
        self._histories: dict[int, dict[int, History]] = defaultdict(dict)
        """Of the animals that have transitions, by the component of their groups."""

    def since(self, population: PopulationStore, due_by: int) -> dict[int, int]:
        """The time from which each animal's alerts may have changed. Silences count that open by `due_by`."""
        table = population.progress(WATCH)
        after, self.sequence = self.sequence, population.sequence()
        progress = table.changed_after(after)
        changed = progress["animal"].copy()
        standings, seen = table.latest(TRANSITIONS, changed, after), self._seen.load(changed)
        self._standings.drop(changed[~among_sorted(changed, standings["animal"].copy())])
        self._standings.keep(standings)
        resumed = self.put_off.intersection(changed.tolist()) | set(changed[progress["dirty_from"] != CLEAN].tolist())
        self.put_off -= resumed
        shared = _earliest(
            ((animal, EARLIEST) for animal in chain(resumed, self._regrouped(seen, progress))),
            self._with_other_transitions(population, seen, progress, standings),
        )
        silent = _earliest(self._with_other_silences(seen, standings, due_by))
        self._seen.keep(seen)
        return _earliest(
            iter(shared.items()),
            self._hinting_beside(shared),
            ((animal, EARLIEST) for animal in changed[among_sorted(changed, self.followed)].tolist()),
            iter(silent.items()),
            self._fallen_due(due_by),
        )

    def standings_of(self, animals: Column) -> Rows:
        """The watch's provisional rows of these sorted animals, as of the last look."""
        return self._standings.load(animals[self._standings.has(animals)])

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

    def _regrouped(self, seen: Rows, progress: Rows) -> list[int]:
        heard = np.zeros(len(progress), [("animal", "i8"), ("time", "i8")])
        heard["animal"], heard["time"] = progress["animal"], progress["until"]
        groups = np.where(progress["until"] > EARLIEST, self.grouping.of(heard), UNHEARD)
        moved = groups != seen["group"]
        self.sizes.subtract(seen["group"][moved & (seen["group"] > UNHEARD)].tolist())
        self.sizes.update(groups[moved & (groups > UNHEARD)].tolist())
        seen["group"] = groups
        return list(seen["animal"][moved].tolist())

    def _with_other_transitions(self, population: PopulationStore, seen: Rows, progress: Rows, standings: Rows) -> News:
        # Most fixes switch no signal, which the standing tells without a read of the transitions.
        marks, has_history = np.zeros(len(seen), np.int64), progress["written"] > EARLIEST
        places = np.searchsorted(seen["animal"], standings["animal"])
        marks[places] = (standings["digest"] ^ standings["started"]) + standings["cleared"].sum(axis=1)
        lost = seen["animal"][seen["has_history"] & ~has_history]
        animals = seen["animal"][has_history & (~seen["has_history"] | (seen["mark"] != marks))]
        seen["mark"], seen["has_history"] = marks, has_history
        for animal, component in zip(lost.tolist(), self.grouping.components_of(lost).tolist(), strict=True):
            del self._histories[component][animal]
            yield animal, EARLIEST
        if not len(animals):
            return

        stale, components = animals.tolist(), self.grouping.components_of(animals).tolist()
        beside = dict(zip(stale, map(self._histories.__getitem__, components), strict=True))
        started = dict(take(standings, among_sorted(standings["animal"], animals))[["animal", "started"]].tolist())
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

    def _with_other_silences(self, seen: Rows, standings: Rows, due_by: int) -> News:
        former, silences = seen["silence"].copy(), np.full(len(seen), LATEST)
        silences[np.searchsorted(seen["animal"], standings["animal"])] = standings["time"]
        seen["silence"], begun = silences, (former <= self.due_by) | (silences <= due_by)
        self.next_due = int(silences[silences > due_by].min(initial=self.next_due))
        return zip(seen["animal"][begun].tolist(), np.minimum(former, silences)[begun].tolist(), strict=True)

    def _fallen_due(self, due_by: int) -> News:
        if due_by != self.due_by:
            (earlier, later), seen = sorted((self.due_by, due_by)), self._seen.rows
            silences = seen["silence"]
            yield from take(seen, (silences > earlier) & (silences <= later))[["animal", "silence"]].tolist()
            yield from ((animal, EARLIEST) for animal, time in self.alarms if earlier < time <= later)
            times = np.append(silences, np.array([time for _, time in self.alarms], np.int64))
            self.due_by, self.next_due = due_by, int(times[times > due_by].min(initial=LATEST))


def _digest(rows: Rows) -> bytes:
    return hashlib.blake2b(rows.tobytes(), digest_size=16).digest()


def _earliest(*sources: News) -> dict[int, int]:
    found: dict[int, int] = {}
    for key, time in chain(*sources):
        found[key] = min(time, found.get(key, LATEST))
    return found
