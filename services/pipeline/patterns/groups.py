"""Mines the animals that differ in an attribute apart, within one limit on work and one on patterns."""

from collections.abc import Mapping

import numpy as np

from ethostream.models.patterns.mining import Mined, mine
from ethostream.models.patterns.parameters import PatternParameters
from ethostream.streams.core.rows import Column, Rows, take


def split(spots: Rows, groups: Mapping[int, str]) -> dict[str | None, Column]:
    """Each group's spots, as indices, in the order of the names. Animals without the attribute come first, as None."""
    animals, counts = np.unique(spots["animal"], return_counts=True)
    own = np.array([groups.get(animal, "") for animal in animals.tolist()], object)
    names, codes = np.unique(own, return_inverse=True)
    of_spots = np.repeat(codes, counts)
    parts = np.split(np.argsort(of_spots, kind="stable"), np.cumsum(np.bincount(of_spots))[:-1])
    return {name or None: part for name, part in zip(names.tolist(), parts, strict=False)}


def mine_groups(
    spots: Rows, groups: Mapping[int, str], period: int, parameters: PatternParameters
) -> dict[str | None, Mined]:
    """Each group may use an equal share of what is left. Small ones go first, and leave the most to the large."""
    parts = split(spots, groups)
    waiting = [name for name in parts if len(np.unique(spots["animal"][parts[name]])) >= parameters.least_animals]
    waiting.sort(key=lambda name: len(parts[name]))
    work_left, patterns_left, found = parameters.work_limit, parameters.most_patterns, {}
    for done, name in enumerate(waiting):
        sharing = len(waiting) - done
        share = {"work_limit": work_left // sharing, "most_patterns": -(-patterns_left // sharing)}
        mined = mine(take(spots, parts[name]), period, parameters.model_copy(update=share))
        work_left, patterns_left = work_left - mined.work, patterns_left - len(mined.patterns)
        patterns = [tuple(parts[name][stage] for stage in pattern) for pattern in mined.patterns]
        found[name] = Mined(patterns, mined.found, mined.capped, mined.work)
    return {name: found[name] for name in parts if name in found}
