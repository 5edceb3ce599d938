"""Carries ids from one set of patterns to the next, and tells what appeared, changed and vanished."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from ethostream.models.patterns import mining
from ethostream.models.patterns.identity import match
from ethostream.services.pipeline.patterns.pattern_set import Pattern, PatternSet
from ethostream.streams.core.rows import Column, Rows, join

APPEARED, CHANGED, VANISHED = "pattern_appeared", "pattern_changed", "pattern_vanished"
TOLD_OF_A_STAGE = ("lon", "lat", "animals", "min_stay_days", "max_stay_days", "name")

Event = tuple[str, dict[str, Any]]


class Version(NamedTuple):
    """A pattern in one finding, with its stays numbered as in the other."""

    finding: PatternSet
    pattern: Pattern
    stays: mining.Pattern

    def traits(self) -> dict[str, Any]:
        """What counts as a change. An unfinished stay that merely grows does not."""
        first = self.finding.stages[self.pattern.stages[0]]
        return {
            "stages": len(self.stays),
            "animals": np.unique(self.finding.stays["animal"][first.stays]).tobytes(),
            "stays": [stage.tobytes() for stage in self.stays],
            "provisional": self.pattern.properties["provisional"],
        }

    def details(self) -> dict[str, Any]:
        stages = [
            {key: stage.properties[key] for key in TOLD_OF_A_STAGE if key in stage.properties}
            for stage in self.finding.stages_of(self.pattern)
        ]
        return {"pattern": self.pattern.id, "group": self.pattern.group, **self.pattern.properties, "stages": stages}


def carry_ids(earlier: PatternSet, later: PatternSet) -> list[Event]:
    """Give the later finding's patterns their ids. No id is used twice."""
    numbers = _stay_numbers(join([earlier.stays, later.stays]))
    olds, news = _versions(earlier, numbers[: len(earlier.stays)]), _versions(later, numbers[len(earlier.stays) :])
    events: list[Event] = []
    later.last_id = earlier.last_id
    for group in dict.fromkeys([*news, *olds]):
        pairs = match([old.stays for old in olds[group]], [new.stays for new in news[group]])
        for index, new in enumerate(news[group]):
            if index in pairs:
                old = olds[group][pairs[index]]
                new.pattern.id, before = old.pattern.id, old.traits()
                if changes := [name for name, trait in new.traits().items() if trait != before[name]]:
                    events.append((CHANGED, new.details() | {"changes": changes}))
            else:
                new.pattern.id = later.last_id = later.last_id + 1
                events.append((APPEARED, new.details()))
        carried_on = set(pairs.values())
        events += [(VANISHED, old.details()) for index, old in enumerate(olds[group]) if index not in carried_on]
    return [(kind, details | {"capped": later.capped}) for kind, details in events]


def _stay_numbers(stays: Rows) -> Column:
    """A stay is known by its animal and its start, which last while it grows."""
    order = np.lexsort((stays["time"], stays["animal"]))
    numbers = np.zeros(len(stays), np.int64)
    numbers[order[1:]] = np.cumsum((np.diff(stays["animal"][order]) != 0) | (np.diff(stays["time"][order]) != 0))
    return numbers


def _versions(finding: PatternSet, numbers: Column) -> dict[str | None, list[Version]]:
    stages, by_group = [numbers[stage.stays] for stage in finding.stages], defaultdict(list)
    for pattern in finding.patterns:
        by_group[pattern.group].append(Version(finding, pattern, tuple(stages[stage] for stage in pattern.stages)))
    return by_group
