"""Kalman filter steps, in place, on a belief: the mean and covariance of (east, north, velocity east, velocity north).

The smoother and the tracker build their motion models from these few linear steps.
"""

import math

import numpy as np

from ethostream.models.compiled import Array, Record, lean_kernel

BELIEF = np.dtype([("mean", "f8", 4), ("cov", "f8", (4, 4))])
POSITION, VELOCITY = 0, 2

ObservationRow = tuple[float, float, float, float]
"""A row of the observation matrix H: the linear combination of the state that one scalar observation measures."""


@lean_kernel
def assign(belief: Record, source: Record) -> None:
    """Copy `source` into `belief`."""
    for row in range(4):
        belief["mean"][row] = source["mean"][row]
        for column in range(4):
            belief["cov"][row, column] = source["cov"][row, column]


@lean_kernel
def reset(belief: Record, pair: int, east: float, north: float, variance: float) -> None:
    """Replace the position or the velocity (`pair` is POSITION or VELOCITY) by an independent, isotropic prior."""
    cov = belief["cov"]
    for other in range(4):
        cov[pair, other] = cov[other, pair] = cov[pair + 1, other] = cov[other, pair + 1] = 0.0
    cov[pair, pair] = cov[pair + 1, pair + 1] = variance
    belief["mean"][pair], belief["mean"][pair + 1] = east, north


@lean_kernel
def rotate(belief: Record, pair: int, cos: float, sin: float) -> None:
    """Multiply the position or the velocity by [[cos, −sin], [sin, cos]]: turn it anticlockwise, and scale it."""
    mean, cov = belief["mean"], belief["cov"]
    x, y = pair, pair + 1
    mean[x], mean[y] = cos * mean[x] - sin * mean[y], sin * mean[x] + cos * mean[y]
    for k in range(4):
        cov[x, k], cov[y, k] = cos * cov[x, k] - sin * cov[y, k], sin * cov[x, k] + cos * cov[y, k]
    for k in range(4):
        cov[k, x], cov[k, y] = cos * cov[k, x] - sin * cov[k, y], sin * cov[k, x] + cos * cov[k, y]


@lean_kernel
def advance_position(belief: Record, reach: float) -> None:
    """Apply position += reach × velocity."""
    mean, cov = belief["mean"], belief["cov"]
    for axis in range(2):
        mean[axis] += reach * mean[axis + 2]
        for k in range(4):
            cov[axis, k] += reach * cov[axis + 2, k]
    for axis in range(2):
        for k in range(4):
            cov[k, axis] += reach * cov[k, axis + 2]


@lean_kernel
def add_noise(belief: Record, position: float, shared: float, velocity: float) -> None:
    """Add the same 2 × 2 covariance of position and velocity to each axis."""
    cov = belief["cov"]
    for axis in range(2):
        cov[axis, axis] += position
        cov[axis, axis + 2] += shared
        cov[axis + 2, axis] += shared
        cov[axis + 2, axis + 2] += velocity


@lean_kernel
def move_origin(belief: Record, east: float, north: float, convergence: float) -> None:
    """Express the belief in the frame of a nearby point."""
    belief["mean"][0] -= east
    belief["mean"][1] -= north
    cos, sin = math.cos(convergence), -math.sin(convergence)
    rotate(belief, POSITION, cos, sin)
    rotate(belief, VELOCITY, cos, sin)


@lean_kernel
def _dot(values: Array, observation_row: ObservationRow) -> float:
    total: float = (
        values[0] * observation_row[0]
        + values[1] * observation_row[1]
        + values[2] * observation_row[2]
        + values[3] * observation_row[3]
    )
    return total


@lean_kernel
def _cross_covariance(belief: Record, observation_row: ObservationRow) -> ObservationRow:
    cov = belief["cov"]
    return (
        _dot(cov[0], observation_row),
        _dot(cov[1], observation_row),
        _dot(cov[2], observation_row),
        _dot(cov[3], observation_row),
    )


@lean_kernel
def predict_observation(belief: Record, observation_row: ObservationRow) -> tuple[float, float]:
    """Return the mean and the variance of what the row measures, without the observation's error."""
    cross = _cross_covariance(belief, observation_row)
    variance = (
        cross[0] * observation_row[0]
        + cross[1] * observation_row[1]
        + cross[2] * observation_row[2]
        + cross[3] * observation_row[3]
    )
    return _dot(belief["mean"], observation_row), max(variance, 0.0)


@lean_kernel
def update(belief: Record, observation_row: ObservationRow, value: float, error_variance: float) -> None:
    """Apply the Kalman update for one scalar observation."""
    expected, variance = predict_observation(belief, observation_row)
    cross = _cross_covariance(belief, observation_row)
    precision = 1.0 / (variance + error_variance)
    for row in range(4):
        belief["mean"][row] += cross[row] * precision * (value - expected)
        for column in range(4):
            belief["cov"][row, column] -= cross[row] * cross[column] * precision


@lean_kernel
def smooth_back(belief: Record, predicted: Record, later: Record, reach: float, decay: float, work: Array) -> None:
    """The Rauch-Tung-Striebel step: correct a filtered belief by the smoothed one that follows it.

    `predicted` came from `belief` by position += reach × velocity and velocity ×= decay, plus noise.
    `work` is scratch space of shape (2, 4, 4).
    """
    factor, gain = work[0], work[1]
    mean, cov = belief["mean"], belief["cov"]
    for row in range(4):
        for axis in range(2):
            gain[row, axis] = cov[row, axis] + reach * cov[row, axis + 2]
            gain[row, axis + 2] = decay * cov[row, axis + 2]
    _cholesky(predicted["cov"], factor)
    for row in range(4):
        _solve(factor, gain, row)

    spread = factor
    for row in range(4):
        for column in range(4):
            mean[row] += gain[row, column] * (later["mean"][column] - predicted["mean"][column])
            spread[row, column] = 0.0
            for k in range(4):
                spread[row, column] += gain[row, k] * (later["cov"][k, column] - predicted["cov"][k, column])
    for row in range(4):
        for column in range(row + 1):
            for k in range(4):
                cov[row, column] += spread[row, k] * gain[column, k]
            cov[column, row] = cov[row, column]


@lean_kernel
def _cholesky(matrix: Array, lower: Array) -> None:
    for row in range(4):
        for column in range(row + 1):
            rest = matrix[row, column]
            for k in range(column):
                rest -= lower[row, k] * lower[column, k]
            if column < row:
                lower[row, column] = rest / lower[column, column]
            else:
                lower[row, row] = math.sqrt(max(rest, 1e-13 * matrix[row, row]))


@lean_kernel
def _solve(lower: Array, vectors: Array, which: int) -> None:
    """Replace one row of `vectors` by x, where lower · lowerᵀ · x is that row."""
    for row in range(4):
        for k in range(row):
            vectors[which, row] -= lower[row, k] * vectors[which, k]
        vectors[which, row] /= lower[row, row]
    for row in range(3, -1, -1):
        for k in range(row + 1, 4):
            vectors[which, row] -= lower[k, row] * vectors[which, k]
        vectors[which, row] /= lower[row, row]


@lean_kernel
def radius95(var_east: float, var_north: float, covariance: float) -> float:
    """Return the radius that holds 95% of a plane Gaussian, by a cubic in the ratio of its axes, good to 0.3%.

    >>> round(radius95(100.0, 100.0, 0.0), 1)
    24.5
    """
    middle, apart = (var_east + var_north) / 2, math.hypot((var_east - var_north) / 2, covariance)
    ratio = math.sqrt(max(middle - apart, 0.0) / (middle + apart))
    return math.sqrt(middle + apart) * (1.9608 + ratio * (0.0041 + ratio * (0.1143 + ratio * 0.3716)))
