"""Mines patterns by CGAR (Wang et al. 2016): clusters the spots that follow a pattern, then refines each candidate.

A pattern is a sequence of stages. Each stage, clustered alone, is exactly one cluster; each spot lies on a chain of
one animal's spots through all stages; and no other pattern of its length contains it stage by stage.

All patterns of one length are grown in one call, which does not hold the interpreter's lock.
"""

import math
from dataclasses import dataclass

import numpy as np

from ethostream.models.compiled import Array, kernel
from ethostream.models.patterns.chains import SpotLinks, followers, links_of, on_complete_chains
from ethostream.models.patterns.clusters import COMPARISONS_A_STAY, ClusterSpace, clusters_of, space_of
from ethostream.models.patterns.containment import drop_contained
from ethostream.models.patterns.packing import STAGE, PackedPatterns, joined, pack, smallest_stages, stage_bounds
from ethostream.models.patterns.parameters import PatternParameters

Pattern = tuple[Array, ...]
"""A pattern: for each stage, the sorted indices of its spots."""

MOST_STAYS_HELD = 16_000_000
"""The limit on stays in all patterns and candidates together, at 8 bytes each."""
MOST_STAYS_REPORTED = 2_000_000
STAYS_A_CANDIDATE = 32
"""What a candidate costs in time and memory besides its stays, so that the limits also bound many small ones."""
COMPARISONS_A_COPY = 8


@dataclass(frozen=True)
class Mined:
    """The result of mining."""

    patterns: list[Pattern]
    """The closed patterns, longest first."""
    found: int
    """How many patterns there were before those that others contain were dropped."""
    capped: bool
    """Whether a limit was met. Patterns are then missing, and some of those given may be parts of them."""
    work: int
    """The work done, in the unit of `work_limit`."""


def least_animals(parameters: PatternParameters, animals: int) -> int:
    """Return how many animals a stage needs (MinPts), in a population of this many."""
    return max(parameters.least_animals, math.ceil(parameters.least_share * animals - 1e-9))


def mine(spots: Array, period: int, parameters: PatternParameters, worst_first: bool = True) -> Mined:
    """Mine spots that are sorted by animal and time. `worst_first` is the paper's CGAR_OS; the result is the same."""
    needed = least_animals(parameters, len(np.unique(spots["animal"])))
    space = space_of(spots, parameters.site_radius_m, parameters.stay_tolerance, needed, parameters.work_limit)
    links = links_of(spots, parameters.longest_journey - period, parameters.longest_roost or 0)
    allowed = int(space.work_left[0])
    patterns = _grow(space, links, parameters.one_round, worst_first)

    # With an allowance of its own, so that growth which was cut short still gives what it found.
    closing_left = np.array([allowed + len(spots)])
    closed = drop_contained(
        patterns.take(np.flatnonzero(patterns.lengths >= parameters.least_stages)), len(spots), closing_left
    )
    reported = _strongest(closed, parameters.most_patterns)
    capped = bool(space.work_left[0] < 0 or closing_left[0] < 0 or len(reported) < len(closed.sizes))
    work = min(allowed - int(space.work_left[0]), allowed) // COMPARISONS_A_STAY
    return Mined([closed.stages(index) for index in reported], len(patterns.sizes), capped, work)


def _grow(space: ClusterSpace, links: SpotLinks, one_round: bool, worst_first: bool) -> PackedPatterns:
    """Grow all patterns, shortest first, as far as the limits allow."""
    levels = [_first_level(space)]
    # A spot in no cluster of the whole is in no cluster of a part.
    eligible = np.zeros(len(links.ends), bool)
    eligible[levels[0].codes] = True
    room = MOST_STAYS_HELD
    while len(levels[-1].codes) and space.work_left[0] >= 0:
        room -= len(levels[-1].codes) + STAYS_A_CANDIDATE * len(levels[-1].sizes)
        growing = levels[-1].take(np.flatnonzero(~_have_come_round(levels[-1]))) if one_round else levels[-1]
        longer = _next_level(space, links, eligible, growing, room, worst_first)
        maximal = drop_contained(longer, len(eligible), space.work_left)
        levels.append(maximal if space.work_left[0] >= 0 else longer)
    return joined(levels)


def _strongest(patterns: PackedPatterns, most: int) -> Array:
    """Choose the patterns with the most passages times stages, and keep their order."""
    order = np.argsort(-smallest_stages(patterns) * patterns.lengths, kind="stable")[:most]
    return np.sort(order[np.cumsum(patterns.sizes[order]) <= MOST_STAYS_REPORTED])


@kernel
def _have_come_round(level: PackedPatterns) -> Array:
    """Say of each pattern whether its last stage shares a stay with an earlier one, but not the one just before."""
    come_round = np.zeros(len(level.bounds) - 1, np.bool_)
    for index in range(len(come_round)):
        codes = level.codes[level.bounds[index] : level.bounds[index + 1]]
        bounds = stage_bounds(codes)
        last = len(bounds) - 2
        for stage in range(last - 1, -1, -1):
            if _share_a_spot(codes[bounds[stage] : bounds[stage + 1]], codes[bounds[last] :]):
                come_round[index] = stage < last - 1
                break
    return come_round


@kernel
def _share_a_spot(stage: Array, other: Array) -> bool:
    at = 0
    for code in stage:
        while at < len(other) and other[at] % STAGE < code % STAGE:
            at += 1
        if at < len(other) and other[at] % STAGE == code % STAGE:
            return True
    return False


@kernel
def _first_level(space: ClusterSpace) -> PackedPatterns:
    return pack(clusters_of(space, np.arange(len(space.cells))))


@kernel
def _next_level(
    space: ClusterSpace, links: SpotLinks, eligible: Array, level: PackedPatterns, room: int, worst_first: bool
) -> PackedPatterns:
    found = [level.codes][:0]
    for index in range(len(level.bounds) - 1):
        codes = level.codes[level.bounds[index] : level.bounds[index + 1]]
        bounds = stage_bounds(codes)
        length = len(bounds) - 1
        for stage in clusters_of(space, followers(links, codes[bounds[-2] :], eligible, space.work_left)):
            candidate = _with_stage(codes, len(codes), len(codes), length, stage)
            room = _refine(space, links, candidate, found, room, worst_first)
            if space.work_left[0] < 0:
                return pack(found)
    return pack(found)


@kernel
def _refine(
    space: ClusterSpace, links: SpotLinks, first: Array, found: list[Array], room: int, worst_first: bool
) -> int:
    """Add to `found` what is left standing of a candidate, and give the room that remains."""
    candidates = [(first, np.zeros(first[-1] // STAGE + 1, np.int64))]
    room -= len(first) + STAYS_A_CANDIDATE
    while candidates and space.work_left[0] >= 0:
        codes, earlier_losses = candidates.pop()
        space.work_left[0] -= COMPARISONS_A_COPY * len(codes) + COMPARISONS_A_STAY * STAYS_A_CANDIDATE
        kept, losses = on_complete_chains(links, codes), earlier_losses.copy()
        for at in range(len(codes)):
            losses[codes[at] // STAGE] += not kept[at]
        doubtful = _stage_to_check(losses, worst_first)
        if doubtful < 0:
            found.append(codes)
            continue
        room += len(codes) + STAYS_A_CANDIDATE
        codes, losses[doubtful] = codes[kept], 0
        if not len(codes):
            continue
        bounds = stage_bounds(codes)
        start, stop = bounds[doubtful], bounds[doubtful + 1]
        for part in clusters_of(space, codes[start:stop] - doubtful * STAGE):
            candidates.append((_with_stage(codes, start, stop, doubtful, part), losses))
            room -= len(candidates[-1][0]) + STAYS_A_CANDIDATE
            if room < 0:
                break
        if room < 0:
            break
    if room < 0:
        space.work_left[0] = -1
    return room


@kernel
def _stage_to_check(losses: Array, worst_first: bool) -> int:
    """Choose a stage that has lost spots, or −1.

    The one that lost most is the likeliest to fall, which spares checking the others.
    """
    chosen = -1
    for stage in range(len(losses)):
        if losses[stage] and (chosen < 0 or (worst_first and losses[stage] > losses[chosen])):
            chosen = stage
    return chosen


@kernel
def _with_stage(codes: Array, start: int, stop: int, stage: int, spots: Array) -> Array:
    return np.concatenate((codes[:start], spots + stage * STAGE, codes[stop:]))
