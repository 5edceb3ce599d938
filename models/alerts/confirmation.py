"""Makes episodes of the watch's transitions. A hint becomes an alert by what the rest of the group shows."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ethostream.models.alerts.episodes import Episode, closings_of
from ethostream.models.alerts.handover import handed_over
from ethostream.models.alerts.immobility import Alarm, Company
from ethostream.models.alerts.kinds import (
    BATTERY,
    CONFINED,
    FENCE,
    HIGH_ACTIVITY,
    IMMOBILE,
    KIND_NAMES,
    MORTALITY,
    NO_FIX,
    OVER_FENCE,
    RUNNING,
    SILENT,
    STILL,
)
from ethostream.models.alerts.parameters import AlertParameters
from ethostream.models.alerts.reasons import reason_for
from ethostream.models.alerts.signals import KEPT_OUT
from ethostream.models.compiled import Array
from ethostream.models.parameters import MINUTE

TOGETHER_WITHIN = 30 * MINUTE
"""Each animal has a fix in this time, also on slow collars."""
HINTS_TOGETHER = (OVER_FENCE, RUNNING)
HINTS = (*HINTS_TOGETHER, STILL, CONFINED)
"""The signals whose alerts depend on other animals. The first need others to show the same at once."""
KIND_OF = {OVER_FENCE: FENCE, RUNNING: HIGH_ACTIVITY, STILL: IMMOBILE, MORTALITY: IMMOBILE}


@dataclass(frozen=True)
class Signals:
    """The transitions of some groups' animals, in the order of animal and time, and the alerts that they show."""

    transitions: Array
    groups: Array
    """The animal's group at each transition."""
    standings: Array
    sizes: Mapping[int, int]
    zones: Mapping[int, str]
    parameters: AlertParameters

    def episodes(self, animals: Collection[int], since: int) -> list[Episode]:
        """These animals' alerts. A signal that was off by `since` is not held against its group, and gives none."""
        rows = self.transitions
        wanted = rows["opens"] & np.isin(rows["animal"], list(animals))
        alone = wanted & np.isin(rows["signal"], (FENCE, IMMOBILE, MORTALITY, SILENT, BATTERY, NO_FIX))
        found = [self._episode(index) for index in np.flatnonzero(alone).tolist()]
        hinted = wanted & np.isin(rows["signal"], HINTS) & (self.closings >= since)
        by_group = np.lexsort((rows["time"], self.groups))
        ordered = self.groups[by_group]
        for group in np.unique(self.groups[hinted]).tolist():
            members = by_group[np.searchsorted(ordered, group) : np.searchsorted(ordered, group, "right")]
            found += self._together(members, hinted, group)
            found += self._unexplained(members, hinted, group)
        return _merged(found)

    @cached_property
    def closings(self) -> Array:
        """When each transition's signal next goes off."""
        return handed_over(self.transitions, closings_of(self.transitions), self.standings)

    def _together(self, members: Array, hinted: Array, group: int) -> Iterator[Episode]:
        """The hints that enough of the group show at once."""
        rows, together = self.transitions, self.parameters.together
        running = max(together, math.ceil(self.parameters.running_share * self.sizes.get(group, 0)))
        for hint, witnesses, needed in ((OVER_FENCE, (OVER_FENCE, FENCE), together), (RUNNING, (RUNNING,), running)):
            openings = members[rows["opens"][members] & np.isin(rows["signal"][members], witnesses)]
            for index, time in _confirmed(rows, openings, needed):
                if hinted[index] and rows["signal"][index] == hint and (hint == RUNNING or time < self.closings[index]):
                    episode = self._episode(index, f" So are at least {needed - 1} others of its group.")
                    closed = max(episode.closed, time + TOGETHER_WITHIN) if hint == RUNNING else episode.closed
                    yield episode._replace(opened=time, closed=closed)

    def _unexplained(self, members: Array, hinted: Array, group: int) -> Iterator[Episode]:
        """The stillness and the narrowed ranges that the group does not share or make usual."""
        rows, own = self.transitions, members[hinted[members]]
        still, confined = (own[rows["signal"][own] == signal].tolist() for signal in (STILL, CONFINED))
        if not still and not confined:
            return
        company = Company(rows[members], self.closings[members], group, self.sizes.get(group, 0), self.parameters)
        for index in confined:
            if not self._lies_still(index) and not company.explains(rows[index]):
                yield self._episode(index)
        stays = defaultdict(list)
        for index in still:
            stays[rows["animal"][index], self.closings[index]].append(index)
        for stay in stays.values():
            if alarm := company.first_alarm(rows[stay]):
                yield self._immobile(stay[alarm.hint], alarm)

    def _lies_still(self, index: int) -> bool:
        """Whether the animal is then known not to move at all, which says more than that its range has narrowed."""
        first = bisect_left(self.transitions["animal"], self.transitions["animal"][index])
        rows, is_on = self.transitions[first:index], self.closings[first:index] > self.transitions["time"][index]
        still = (rows["signal"] == MORTALITY) | ((rows["signal"] == STILL) & (rows["length"] >= rows["allowed"]))
        return bool((rows["opens"] & is_on & still).any())

    def _immobile(self, index: int, alarm: Alarm) -> Episode:
        if alarm.beside:
            episode = self._episode(index, f" So has the company that it keeps, {alarm.beside} of its group.")
            return episode._replace(urgent=False)
        left = f" It stayed behind when {alarm.left_by} of its group left." if alarm.left_by else ""
        return self._episode(index, left)

    def _episode(self, index: int, remark: str = "") -> Episode:
        row = self.transitions[index]
        signal = int(row["signal"])
        kind = KIND_OF.get(signal, signal)
        names = {"running" if signal == RUNNING else KIND_NAMES[kind]}
        # Some collars repeat their position because they have not been moved.
        names |= {"immobile"} if kind == NO_FIX and row["limit"] else set()
        return Episode(
            int(row["animal"]),
            kind,
            int(row["time"]),
            int(self.closings[index]),
            int(row["began"]),
            float(row["lon"]),
            float(row["lat"]),
            reason_for(row, self.zones) + remark,
            not names.isdisjoint(self.parameters.urgent),
            int(row["zone"]) if kind == FENCE and row["limit"] == KEPT_OUT else 0,
        )


def _confirmed(transitions: Array, openings: Array, needed: int) -> Iterator[tuple[int, int]]:
    """Of openings in the order of time, those that have enough company, each with the time at which that is known."""
    times, animals = transitions["time"][openings].tolist(), transitions["animal"][openings].tolist()
    company: dict[int, int] = defaultdict(int)
    oldest = unconfirmed = 0
    for newest, time in enumerate(times):
        company[animals[newest]] += 1
        while time - times[oldest] > TOGETHER_WITHIN:
            company[animals[oldest]] -= 1
            if not company[animals[oldest]]:
                del company[animals[oldest]]
            oldest += 1
        if len(company) >= needed:
            yield from ((int(index), time) for index in openings[max(oldest, unconfirmed) : newest + 1])
            unconfirmed = newest + 1


def _merged(episodes: list[Episode]) -> list[Episode]:
    """Merge an animal's episodes of one matter that overlap or began together, with the earliest's reason."""
    merged: list[Episode] = []
    beginnings: set[int] = set()
    for episode in sorted(episodes, key=lambda each: (*each[:2], each.zone, *each[2:4], each.reason)):
        last = merged[-1] if merged and (*merged[-1][:2], merged[-1].zone) == (*episode[:2], episode.zone) else None
        if last and (episode.opened < last.closed or (episode.kind == FENCE and episode.began in beginnings)):
            merged[-1] = last._replace(closed=max(last.closed, episode.closed))
            beginnings.add(episode.began)
        else:
            merged.append(episode)
            beginnings = {episode.began}
    return merged
