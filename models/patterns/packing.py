"""Patterns in the form that the kernels take.

A pattern is one sorted array of codes, `stage × STAGE + spot`, with stages counted from 0.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ethostream.models.compiled import Array, kernel

STAGE = 1 << 32


class PackedPatterns(NamedTuple):
    """Many patterns in one array. Pattern i has `codes[bounds[i]:bounds[i + 1]]`."""

    codes: Array
    bounds: Array

    @property
    def sizes(self) -> Array:
        """The number of spots in each pattern, over all its stages."""
        return np.diff(self.bounds)

    @property
    def lengths(self) -> Array:
        """The number of stages in each pattern."""
        stages: Array = self.codes[self.bounds[1:] - 1] // STAGE + 1
        return stages

    def take(self, chosen: Array) -> "PackedPatterns":
        """Select patterns by index."""
        sizes = self.sizes[chosen]
        bounds = np.append(0, np.cumsum(sizes))
        return PackedPatterns(
            self.codes[np.repeat(self.bounds[chosen] - bounds[:-1], sizes) + np.arange(bounds[-1])], bounds
        )

    def stages(self, pattern: int) -> tuple[Array, ...]:
        """Unpack one pattern into the spot indices of each stage."""
        codes = self.codes[self.bounds[pattern] : self.bounds[pattern + 1]]
        spots = codes % STAGE
        return tuple(spots[start:stop] for start, stop in pairwise(stage_bounds(codes).tolist()))


def joined(parts: list[PackedPatterns]) -> PackedPatterns:
    """Concatenate sets of patterns."""
    sizes = np.concatenate([part.sizes for part in parts])
    return PackedPatterns(np.concatenate([part.codes for part in parts]), np.append(0, np.cumsum(sizes)))


@kernel
def pack(patterns: list[Array]) -> PackedPatterns:
    """Put patterns, each an array of codes, into one array."""
    bounds = np.zeros(len(patterns) + 1, np.int64)
    for index in range(len(patterns)):
        bounds[index + 1] = bounds[index] + len(patterns[index])
    codes = np.empty(bounds[-1], np.int64)
    for index in range(len(patterns)):
        for at, code in enumerate(patterns[index]):
            codes[bounds[index] + at] = code
    return PackedPatterns(codes, bounds)


@kernel
def stage_bounds(codes: Array) -> Array:
    """Return where each stage starts. Stage i of a pattern has `codes[bounds[i]:bounds[i + 1]]`."""
    bounds = np.zeros(codes[-1] // STAGE + 2, np.int64)
    for at in range(len(codes)):
        bounds[codes[at] // STAGE + 1] = at + 1
    return bounds


@kernel
def smallest_stages(patterns: PackedPatterns) -> Array:
    """Return the number of spots in each pattern's smallest stage."""
    sizes = np.empty(len(patterns.bounds) - 1, np.int64)
    for index in range(len(sizes)):
        bounds = stage_bounds(patterns.codes[patterns.bounds[index] : patterns.bounds[index + 1]])
        sizes[index] = bounds[-1]
        for stage in range(len(bounds) - 1):
            sizes[index] = min(sizes[index], bounds[stage + 1] - bounds[stage])
    return sizes
