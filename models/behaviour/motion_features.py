"""The features of one window of an accelerometer's samples.

Gravity is the running mean over two seconds, and the rest is dynamic acceleration. Each feature is a length, an angle,
or a part along or across gravity, in units of gravity's size, so none depends on how the collar sits or on its gain.
"""

import math

import numpy as np

from ethostream.models.compiled import Array, kernel
from ethostream.models.parameters import SECOND

BAND_EDGES_HZ = (0.0, 0.75, 1.5, 2.25, 3.25, 5.0)
BANDS = len(BAND_EDGES_HZ) - 1
OF_SAMPLES = (
    "vedba_g",  # the mean length of the dynamic acceleration
    "norm_sd_g",
    "jerk_g_per_s",
    "vertical_power",  # its share of all
    "unevenness",  # the coefficient of variation of the dynamic acceleration's length
    "tilt_rad",  # the spread of gravity's direction
    "sway",  # the lesser horizontal variance over the greater
    *(f"{part}_band_{band + 1}" for part in ("vertical", "horizontal") for band in range(BANDS)),
)
FIRST_BAND = OF_SAMPLES.index("vertical_band_1")

GRAVITY_REACH, LONGEST_LAG = SECOND + SECOND // 50, 2 * SECOND
LEAST_GRAVITY_G = 0.3
"""Samples with less have had gravity taken out, and are not scaled by it."""
TINY = 1e-12


@kernel
def describe_samples(times: Array, samples: Array, out: Array, down: Array) -> None:
    """Write the features OF_SAMPLES, and into `down` the mean direction of gravity. `samples` has a row an axis."""
    count = len(times)
    step = (times[-1] - times[0]) / (count - 1)
    parts, norms, lengths = np.empty((4, count)), np.empty(count), np.empty(count)
    vertical, horizontal, directions = parts[:1], parts[1:], _running_means(times, samples)
    gravity = jerk = 0.0
    for at in range(count):
        size = math.sqrt(_dot(directions, at, directions, at)) + TINY
        for axis in range(3):
            horizontal[axis, at] = samples[axis, at] - directions[axis, at]
            directions[axis, at] /= size
        lengths[at], norms[at] = (
            math.sqrt(_dot(horizontal, at, horizontal, at)),
            math.sqrt(_dot(samples, at, samples, at)),
        )
        vertical[0, at] = _dot(horizontal, at, directions, at)
        for axis in range(3):
            horizontal[axis, at] -= vertical[0, at] * directions[axis, at]
        if at:
            jerk += math.sqrt(max(norms[at] ** 2 + norms[at - 1] ** 2 - 2 * _dot(samples, at, samples, at - 1), 0.0))
        gravity += size / count

    unit = gravity if gravity >= LEAST_GRAVITY_G else 1.0
    for axis in range(3):
        down[axis] = directions[axis].mean() * (gravity >= LEAST_GRAVITY_G)
    vertical_power = _band_shares(vertical, step, out[FIRST_BAND : FIRST_BAND + BANDS])
    horizontal_power = _band_shares(horizontal, step, out[FIRST_BAND + BANDS : FIRST_BAND + 2 * BANDS])
    out[0], out[1], out[2] = lengths.mean() / unit, norms.std() / unit, jerk / unit * SECOND / (times[-1] - times[0])
    out[3], out[4] = vertical_power / (vertical_power + horizontal_power), lengths.std() / (lengths.mean() + TINY)
    out[5], out[6] = math.sqrt(max(1 - (down * down).sum(), 0.0)), _sway(horizontal, horizontal_power)


@kernel
def _dot(first: Array, at: int, second: Array, other: int) -> float:
    return float(first[0, at] * second[0, other] + first[1, at] * second[1, other] + first[2, at] * second[2, other])


@kernel
def _running_means(times: Array, samples: Array) -> Array:
    means, sums, first, stop = np.empty((3, len(times))), np.zeros(3), 0, 0
    for at in range(len(times)):
        while stop < len(times) and times[stop] - times[at] <= GRAVITY_REACH:
            for axis in range(3):
                sums[axis] += samples[axis, stop]
            stop += 1
        while times[at] - times[first] > GRAVITY_REACH:
            for axis in range(3):
                sums[axis] -= samples[axis, first]
            first += 1
        for axis in range(3):
            means[axis, at] = sums[axis] / (stop - first)
    return means


@kernel
def _band_shares(signals: Array, step: float, out: Array) -> float:
    """Write the share of the signals' power in each band, and return that power.

    The spectrum is Blackman and Tukey's: the transform of the autocovariance under a triangular window.
    """
    lags = max(round(LONGEST_LAG / step), 1)
    covariances = np.zeros(lags)
    for signal in signals:
        for at in range(len(signal)):
            later = signal[at : at + lags]
            for lag in range(len(later)):
                covariances[lag] += signal[at] * later[lag]
    power, below = covariances[0] + TINY, 0.0
    for band in range(BANDS):
        angle = min(2 * math.pi * BAND_EDGES_HZ[band + 1] * step / SECOND, math.pi)
        total, sine, last_sine, doubled_cosine = angle * covariances[0], math.sin(angle), 0.0, 2 * math.cos(angle)
        for lag in range(1, lags):
            total += 2 * (1 - lag / lags) * covariances[lag] * sine / lag
            sine, last_sine = doubled_cosine * sine - last_sine, sine
        out[band], below = max(total - below, 0.0) / (math.pi * power), total
    return float(power)


@kernel
def _sway(horizontal: Array, power: float) -> float:
    """The ratio of the covariance's two eigenvalues, from its trace and that of its square."""
    squares = 0.0
    for first in range(3):
        for second in range(first + 1):
            covariance = 0.0
            for at in range(horizontal.shape[1]):
                covariance += horizontal[first, at] * horizontal[second, at]
            squares += (1 if first == second else 2) * (covariance / power) ** 2
    apart = math.sqrt(min(max(2 * squares - 1, 0.0), 1.0))
    return (1 - apart) / (1 + apart)
