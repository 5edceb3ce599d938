"""Matches newly mined patterns with earlier ones, by the stays that they share."""

from collections.abc import Sequence

import numpy as np

from ethostream.models.compiled import Array
from ethostream.models.patterns.mining import Pattern

LEAST_SHARED = 0.5
"""The share of the smaller pattern's stays that two must have in common to match."""


def match(earlier: Sequence[Pattern], later: Sequence[Pattern]) -> dict[int, int]:
    """Map the index of each later pattern to that of the earlier one that it continues.

    A stay has the same number in both.

    Equal patterns pair first, then the most alike (Jaccard's index). So where a pattern splits, the larger part
    carries it on, and where two merge, the larger is carried on.
    """
    unpaired = {_content(pattern): index for index, pattern in enumerate(earlier)}
    pairs = {new: unpaired.pop(key) for new, key in enumerate(map(_content, later)) if key in unpaired}
    olds, news = list(unpaired.values()), [new for new in range(len(later)) if new not in pairs]
    if not olds or not news:
        return pairs
    taken = set()
    for old, new in _alike([earlier[old] for old in olds], [later[new] for new in news]).tolist():
        if old not in taken and news[new] not in pairs:
            taken.add(old)
            pairs[news[new]] = olds[old]
    return pairs


def _content(pattern: Pattern) -> tuple[bytes, ...]:
    return tuple(stage.tobytes() for stage in pattern)


def _alike(earlier: Sequence[Pattern], later: Sequence[Pattern]) -> Array:
    """Return the pairs of indices whose patterns share enough stays, the most alike first."""
    # Slow to import, and a run on files has no earlier patterns.
    from scipy.sparse import csr_array

    stays = [np.unique(np.concatenate(pattern)) for pattern in (*earlier, *later)]
    sizes, members = np.array([len(own) for own in stays]), np.concatenate(stays)
    holds = csr_array((np.ones(len(members), np.int32), members, np.append(0, np.cumsum(sizes))))
    shared = (holds[: len(earlier)] @ holds[len(earlier) :].T).tocoo()
    old_sizes, new_sizes = sizes[shared.row], sizes[len(earlier) + shared.col]
    order = np.lexsort((shared.col, shared.row, -shared.data / (old_sizes + new_sizes - shared.data)))
    enough = shared.data >= LEAST_SHARED * np.minimum(old_sizes, new_sizes)
    pairs: Array = np.column_stack([shared.row, shared.col])[order[enough[order]]]
    return pairs
