"""Particles as they wait between batches, in two thirds of the room.

A covariance is symmetric, and the oldest position of a trail has been read by the time that its step is closed.
"""

import numpy as np

from ethostream.models.compiled import Array, lean_kernel
from ethostream.models.states import trail
from ethostream.models.states.particles import ParticleCloud

PACKED = np.dtype([("mean", "f8", 4), ("lower_cov", "f8", 10), ("weight", "f8"), ("states", "i8")])


def packed_layout(particles: int, lag_steps: int) -> tuple[np.dtype[np.void], np.dtype[np.void]]:
    """The types of one animal's packed particles, and of their trails."""
    rows = 2 * max(lag_steps - 1, 1)
    return np.dtype((PACKED, particles)), np.dtype((np.float32, (particles, rows, trail.WIDTH)))


@lean_kernel
def pack(cloud: ParticleCloud, newest_step: int, packed: ParticleCloud) -> None:
    """Write a cloud into `packed`, with the newest positions of its trails first."""
    for index in range(len(cloud.particles)):
        particle, kept, at = cloud.particles[index], packed.particles[index], 0
        kept["weight"], kept["states"] = particle["weight"], particle["states"]
        for row in range(4):
            kept["mean"][row] = particle["belief"]["mean"][row]
            for column in range(row + 1):
                kept["lower_cov"][at] = particle["belief"]["cov"][row, column]
                at += 1
    for row in range(packed.trails.shape[1]):
        _copy_row(packed.trails, row, cloud.trails, _place_of(row, newest_step, cloud.trails))


@lean_kernel
def unpack(packed: ParticleCloud, newest_step: int, cloud: ParticleCloud) -> None:
    """The inverse of `pack`. The trails' oldest position is left as it is, for the next step to overwrite."""
    for index in range(len(cloud.particles)):
        particle, kept, at = cloud.particles[index], packed.particles[index], 0
        particle["weight"], particle["states"] = kept["weight"], kept["states"]
        cov = particle["belief"]["cov"]
        for row in range(4):
            particle["belief"]["mean"][row] = kept["mean"][row]
            for column in range(row + 1):
                cov[row, column] = cov[column, row] = kept["lower_cov"][at]
                at += 1
    for row in range(packed.trails.shape[1]):
        _copy_row(cloud.trails, _place_of(row, newest_step, cloud.trails), packed.trails, row)


@lean_kernel
def _place_of(packed_row: int, newest_step: int, trails: Array) -> int:
    return int(2 * ((newest_step - 1 - packed_row // 2) % (trails.shape[1] // 2)) + packed_row % 2)


@lean_kernel
def _copy_row(target: Array, to: int, source: Array, row: int) -> None:
    for particle in range(len(source)):
        for k in range(trail.WIDTH):
            target[particle, to, k] = source[particle, row, k]
