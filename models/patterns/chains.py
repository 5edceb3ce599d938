"""Finds which spot follows which, and which spots of a pattern lie on a chain through all its stages.

A spot follows an earlier one of its animal that ended no more than the longest journey before. If either is only a
roost, there must be no spot between them: a journey of n roosts would otherwise hold 2ⁿ chains.
"""

from typing import NamedTuple

import numpy as np

from ethostream.models.compiled import Array, kernel
from ethostream.models.patterns.packing import STAGE, stage_bounds


class SpotLinks(NamedTuple):
    """What decides whether one spot follows another, for spots sorted by animal and time."""

    ends: Array
    """The spots that begin soon enough after spot i are those from i + 1 up to, and without, `ends[i]`."""
    lasting: Array
    """Whether each spot lasts longer than a roost."""


def links_of(spots: Array, longest_absence: int, longest_roost: int) -> SpotLinks:
    """Link each spot to those of its animal that begin within `longest_absence` of its end."""
    ends = _follower_ends(spots["animal"].copy(), spots["time"].copy(), spots["end"] + longest_absence)
    return SpotLinks(ends, spots["end"] - spots["time"] > longest_roost)


@kernel
def _follower_ends(animals: Array, starts: Array, deadlines: Array) -> Array:
    ends, end = np.empty(len(animals), np.int64), 0
    for spot in range(len(animals)):
        end = max(end, spot + 1)
        while end < len(animals) and animals[end] == animals[spot] and starts[end] <= deadlines[spot]:
            end += 1
        ends[spot] = end
    return ends


@kernel
def followers(links: SpotLinks, stage: Array, eligible: Array, work_left: Array) -> Array:
    """Return the projection: the eligible spots that follow any of this stage's, in order."""
    found, reach = [0][:0], 0
    for index in range(len(stage)):
        spot = stage[index] % STAGE
        if links.lasting[spot]:
            reach = links.ends[spot]
        stop = max(reach, min(spot + 2, links.ends[spot]))
        if index + 1 < len(stage):
            stop = min(stop, stage[index + 1] % STAGE + 1)
        work_left[0] -= stop - spot
        for later in range(spot + 1, stop):
            if eligible[later] and _is_linked(links, spot, later, reach):
                found.append(later)
    return np.array(found)


@kernel
def _is_linked(links: SpotLinks, spot: int, later: int, reach: int) -> bool:
    """Say whether `later` follows a spot of the stage before it.

    `spot` is a stage's last before `later`, and `reach` is where the followers of its last lasting one end.
    """
    return bool((later == spot + 1 and later < links.ends[spot]) or (links.lasting[later] and later < reach))


@kernel
def on_complete_chains(links: SpotLinks, codes: Array) -> Array:
    """Say for each of a pattern's spots whether it lies on a chain through all stages.

    It takes one pass forward and one back, so chains are never listed.
    """
    bounds, kept = stage_bounds(codes), np.ones(len(codes), np.bool_)
    for stage in range(1, len(bounds) - 1):
        earlier, last, reach = bounds[stage - 1], -1, 0
        for at in range(bounds[stage], bounds[stage + 1]):
            spot = codes[at] % STAGE
            while earlier < bounds[stage] and codes[earlier] % STAGE < spot:
                if kept[earlier]:
                    last = codes[earlier] % STAGE
                    reach = links.ends[last] if links.lasting[last] else reach
                earlier += 1
            kept[at] = last >= 0 and _is_linked(links, last, spot, reach)
    for stage in range(len(bounds) - 3, -1, -1):
        later, first, first_lasting = bounds[stage + 2] - 1, STAGE, STAGE
        for at in range(bounds[stage + 1] - 1, bounds[stage] - 1, -1):
            spot = codes[at] % STAGE
            while later >= bounds[stage + 1] and codes[later] % STAGE > spot:
                if kept[later]:
                    first = codes[later] % STAGE
                    first_lasting = first if links.lasting[first] else first_lasting
                later -= 1
            nearest = first if first == spot + 1 else first_lasting if links.lasting[spot] else STAGE
            kept[at] &= nearest < links.ends[spot]
    return kept
