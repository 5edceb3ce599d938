"""Picks the few routes that stand for the many patterns that overlap.

A route is where a pattern goes: stages that follow each other at one place count once, and their lengths not at all.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ethostream.models.compiled import Array
from ethostream.models.patterns.clusters import chord_of


class PatternRank(NamedTuple):
    """One pattern's entry in the ranking: its index, whether it is a headline, and its route."""

    pattern: int
    headline: bool
    route: int | None
    """The number, from 1, of the headline that it is or that passes most of its places."""


def rank(areas: Sequence[Array], weights: Sequence[float], radius_m: float, most: int) -> list[PatternRank]:
    """Rank patterns: headlines first, and then by strength, which is weight times the legs between places.

    `areas` has a row for each stage of each pattern: the unit vector of its centre, and its radius as a chord.
    A pattern is a headline unless a stronger one passes most of its places in the same order.
    """
    reach = chord_of(radius_m)
    routes = [_places(stages, reach) for stages in areas]
    strength = [(weight * (len(route) - 1), weight) for weight, route in zip(weights, routes, strict=True)]
    leaders: list[Array] = []
    ranks = []
    for pattern in sorted(range(len(routes)), key=strength.__getitem__, reverse=True):
        shares = [_share_within(routes[pattern], leader, reach) for leader in leaders]
        if max(shares, default=0) > 0.5:
            ranks.append(PatternRank(pattern, False, 1 + shares.index(max(shares))))
        elif len(leaders) < most:
            leaders.append(routes[pattern])
            ranks.append(PatternRank(pattern, True, len(leaders)))
        else:
            ranks.append(PatternRank(pattern, False, None))
    return sorted(ranks, key=lambda ranked: not ranked.headline)


def _places(stages: Array, reach: float) -> Array:
    places: Array = stages[np.append(True, np.linalg.norm(np.diff(stages[:, :3], axis=0), axis=1) > reach)]
    return places


def _share_within(route: Array, leader: Array, reach: float) -> float:
    """Return the largest share of a route's places that the leader passes in the same order, with any detours."""
    common = np.zeros(len(leader) + 1, np.int64)
    for place in route:
        near = np.linalg.norm(leader[:, :3] - place[:3], axis=1) <= np.maximum(leader[:, 3], reach)
        common[1:] = np.maximum.accumulate(np.maximum(common[1:], common[:-1] + near))
    return int(common[-1]) / len(route)
