"""Fixed-lag smoothing of positions: what a particle believes about where its last few steps started.

A trail has a row for each axis of each such position, in the frame of its own step: the covariances with the four
numbers of the particle's belief, and then the mean. Later fixes correct the mean through those covariances, exactly
as if the position were still part of the Kalman state.
"""

from ethostream.models.compiled import Array, Record, lean_kernel
from ethostream.models.kalman import ObservationRow

MEAN, WIDTH = 4, 5


@lean_kernel
def remember(trails: Array, particle: int, slot: int, belief: Record) -> None:
    """Put the start of the belief's step in a slot."""
    for axis in range(2):
        trails[particle, 2 * slot + axis, MEAN] = belief["mean"][axis] - belief["mean"][axis + 2]
        for k in range(4):
            trails[particle, 2 * slot + axis, k] = belief["cov"][axis, k] - belief["cov"][axis + 2, k]


@lean_kernel
def rotate(trails: Array, particle: int, pair: int, cos: float, sin: float) -> None:
    """Apply `kalman.rotate` to a trail's covariances."""
    for row in range(trails.shape[1]):
        x, y = trails[particle, row, pair], trails[particle, row, pair + 1]
        trails[particle, row, pair], trails[particle, row, pair + 1] = cos * x - sin * y, sin * x + cos * y


@lean_kernel
def advance_position(trails: Array, particle: int) -> None:
    """Apply `kalman.advance_position`, by one move, to a trail's covariances."""
    for row in range(trails.shape[1]):
        for axis in range(2):
            trails[particle, row, axis] += trails[particle, row, axis + 2]


@lean_kernel
def update(
    trails: Array, particle: int, belief: Record, observation_row: ObservationRow, residual: float, variance: float
) -> None:
    """Update a trail on one observation.

    Call it before `kalman.update`; `variance` is the residual's, with its error.
    """
    cross = (
        _cross_covariance(belief, 0, observation_row),
        _cross_covariance(belief, 1, observation_row),
        _cross_covariance(belief, 2, observation_row),
        _cross_covariance(belief, 3, observation_row),
    )
    precision = 1 / variance
    for row in range(trails.shape[1]):
        gain = 0.0
        for k in range(4):
            gain += trails[particle, row, k] * observation_row[k]
        gain *= precision
        trails[particle, row, MEAN] += gain * residual
        for k in range(4):
            trails[particle, row, k] -= gain * cross[k]


@lean_kernel
def _cross_covariance(belief: Record, row: int, observation_row: ObservationRow) -> float:
    total = 0.0
    for k in range(4):
        total += belief["cov"][row, k] * observation_row[k]
    return total


@lean_kernel
def copy(target: Array, to: int, source: Array, particle: int) -> None:
    """Copy one particle's trail to index `to` of `target`."""
    for row in range(source.shape[1]):
        for k in range(WIDTH):
            target[to, row, k] = source[particle, row, k]
