"""Random numbers that depend on (seed, animal, step) alone, so that a step computed again draws them again."""

import numpy as np

from ethostream.models.compiled import Array, lean_kernel

GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@lean_kernel
def _scramble(value: np.uint64) -> np.uint64:
    """The output function of SplitMix64."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@lean_kernel
def start(generator: Array, seed: int, animal: int, step: int) -> None:
    """Seed `generator`, an array of one unsigned 64-bit number, for one step of one animal."""
    generator[0] = 0
    for part in (seed, animal, step):
        generator[0] = _scramble(generator[0] + GOLDEN + np.uint64(part))


@lean_kernel
def uniform(generator: Array) -> float:
    """Draw a number from [0, 1), and advance the generator."""
    generator[0] += GOLDEN
    return float(_scramble(generator[0]) >> np.uint64(11)) / 2.0**53
