"""Picks the few routes that stand for the many patterns that overlap.

A route is where a pattern goes: stages that follow each other at one place count once, and their lengths not at all.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ethostream.models.compiled import Array
from ethostream.models.patterns.clusters import chord_of

MOST_STAYS = 2000
"""More stays than this are thinned for the choice of headlines."""


class PatternRank(NamedTuple):
    """One pattern's entry in the ranking: its index, whether it is a headline, and its route."""

    pattern: int
    headline: bool
    route: int | None
    """The number, from 1, of the headline that it is or that passes most of its places."""


def rank(
    areas: Sequence[Array], weights: Sequence[float], stays: Array, radius_m: float, most: int
) -> list[PatternRank]:
    """Rank patterns: headlines first, and then by strength, which is weight times the legs between places.

    `areas` has a row for each stage of each pattern: the unit vector of its centre, and its radius as a chord.
    The first headline is the strongest route. Each further one is that which brings the headlines' places nearest to
    the `stays` (unit vectors), by least squares, so that together they cover the ground. A single place is no route,
    and neither is a pattern most of whose places a headline passes in the same order.
    """
    reach, stays = chord_of(radius_m), stays[:: len(stays) // MOST_STAYS + 1]
    routes = [places_of(stages, reach) for stages in areas]
    strength = [(weight * (len(route) - 1), weight) for weight, route in zip(weights, routes, strict=True)]
    ranked = sorted(range(len(routes)), key=strength.__getitem__, reverse=True)
    candidates = [pattern for pattern in ranked if len(routes[pattern]) > 1]
    # Within the radius a stay is at a place, so where no ground is left to gain, the strongest wins.
    apart = {
        pattern: np.maximum(np.linalg.norm(stays[:, None] - routes[pattern][:, :3], axis=2).min(axis=1), reach)
        for pattern in candidates
    }
    leaders: list[int] = []
    shares, nearest = np.zeros((len(routes), most)), np.full(len(stays), np.inf)
    while candidates and len(leaders) < most:
        left_apart = [(np.minimum(nearest, apart[pattern]) ** 2).sum() for pattern in candidates]
        leader = candidates[int(np.argmin(left_apart)) if leaders else 0]
        shares[:, len(leaders)] = [_share_within(route, routes[leader], reach) for route in routes]
        candidates = [pattern for pattern in candidates if shares[pattern].max() <= 0.5]
        nearest = np.minimum(nearest, apart[leader])
        leaders.append(leader)
    numbers = np.where(shares.max(axis=1) > 0.5, 1 + shares.argmax(axis=1), 0).tolist()
    headlines = [PatternRank(pattern, True, number) for number, pattern in enumerate(leaders, 1)]
    return headlines + [PatternRank(each, False, numbers[each] or None) for each in ranked if each not in leaders]


def places_of(stages: Array, reach: float) -> Array:
    """Return the stages that are not at the place of the one before."""
    places: Array = stages[np.append(True, np.linalg.norm(np.diff(stages[:, :3], axis=0), axis=1) > reach)]
    return places


def _share_within(route: Array, leader: Array, reach: float) -> float:
    """Return the largest share of a route's places that the leader passes in the same order, with any detours."""
    common = np.zeros(len(leader) + 1, np.int64)
    for place in route:
        near = np.linalg.norm(leader[:, :3] - place[:3], axis=1) <= np.maximum(leader[:, 3], reach)
        common[1:] = np.maximum.accumulate(np.maximum(common[1:], common[:-1] + near))
    return int(common[-1]) / len(route)
