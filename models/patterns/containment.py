"""Drops the patterns whose stages are subsets, in order, of another's."""

import numpy as np

from ethostream.models.compiled import Array, kernel
from ethostream.models.patterns.packing import STAGE, PackedPatterns, stage_bounds

COMPARISONS_A_TRIAL = 64


def drop_contained(patterns: PackedPatterns, spots: int, work_left: Array) -> PackedPatterns:
    """Keep the patterns that no other contains, longest and largest first.

    If the work runs out, the rest are missing.
    """
    order = np.lexsort((-patterns.sizes, -patterns.lengths))
    return patterns.take(_uncontained(patterns, order, spots, work_left))


@kernel
def _uncontained(patterns: PackedPatterns, order: Array, spots: int, work_left: Array) -> Array:
    # Each spot has a linked list of the kept patterns that hold it. Only the shortest list need be tried.
    newest, holders = np.full(spots, -1, np.int32), np.zeros(spots, np.int32)
    holder, older = np.empty(len(patterns.codes), np.int32), np.empty(len(patterns.codes), np.int32)
    kept, entries = [0][:0], 0
    work_left[0] -= spots
    for index in order:
        if work_left[0] < 0:
            break
        codes = patterns.codes[patterns.bounds[index] : patterns.bounds[index + 1]]
        bounds, rarest = stage_bounds(codes), codes[0] % STAGE
        for code in codes:
            if holders[code % STAGE] < holders[rarest]:
                rarest = code % STAGE
        entry = newest[rarest]
        while entry >= 0:
            larger = patterns.codes[patterns.bounds[holder[entry]] : patterns.bounds[holder[entry] + 1]]
            if _contains(larger, codes, bounds, work_left):
                break
            entry = older[entry]
        if entry < 0:
            kept.append(index)
            for code in codes:
                spot = code % STAGE
                holder[entries], older[entries], newest[spot] = index, newest[spot], entries
                holders[spot] += 1
                entries += 1
    return np.array(kept)


@kernel
def _contains(larger: Array, codes: Array, bounds: Array, work_left: Array) -> bool:
    """Say whether `larger` contains the pattern.

    Each stage takes the earliest stage of `larger` that is left and holds it.
    """
    spare = larger[-1] // STAGE - codes[-1] // STAGE
    stage = skipped = at = 0
    while stage < len(bounds) - 1 and skipped <= spare:
        held = True
        for index in range(bounds[stage], bounds[stage + 1]):
            wanted = codes[index] + skipped * STAGE
            while at < len(larger) and larger[at] < wanted:
                at += 1
            held = at < len(larger) and larger[at] == wanted
            if not held:
                break
        stage, skipped = stage + held, skipped + (not held)
    work_left[0] -= at + COMPARISONS_A_TRIAL
    return bool(skipped <= spare)
