"""The stationary processes by which an animal may keep to a range (Fleming et al. 2014).

Positions are Gaussian around a centre, and their autocorrelation at lag t is

    OUF   (τ₁ exp(−t/τ₁) − τ₂ exp(−t/τ₂)) / (τ₁ − τ₂)
    OU    exp(−t/τ₁)
    IID   0

where τ₁ is the time to cross the range, and τ₂ the time for which a velocity lasts.
"""

import math
from typing import NamedTuple

import numpy as np

from ethostream.models.compiled import Array, kernel

ROUNDING = 1e-14


class Process(NamedTuple):
    """One of the three processes. A time scale that it lacks is 0."""

    crossing_s: float = 0.0
    velocity_s: float = 0.0

    @property
    def name(self) -> str:
        return "OUF" if self.velocity_s else "OU" if self.crossing_s else "IID"


@kernel
def transition(seconds: float, crossing_s: float, velocity_s: float) -> tuple[float, float, float, float]:
    """Return, row by row, the matrix that moves (position, velocity) on. Its first term is the autocorrelation."""
    if crossing_s == 0.0:
        return 0.0, 0.0, 0.0, 0.0
    kept = math.exp(-seconds / crossing_s)
    if velocity_s == 0.0:
        return kept, 0.0, 0.0, 0.0
    # In this form the two time scales may be equal.
    apart = seconds / velocity_s - seconds / crossing_s
    reach = kept * seconds * (-math.expm1(-apart) / apart if apart > 1e-12 else 1.0)
    return kept + reach / crossing_s, reach, -reach / (crossing_s * velocity_s), kept - reach / velocity_s


@kernel
def autocorrelation(lags_s: Array, crossing_s: float, velocity_s: float) -> Array:
    """Return the autocorrelation of two different positions at each lag."""
    found = np.empty(len(lags_s))
    for index in range(len(lags_s)):
        found[index] = transition(lags_s[index], crossing_s, velocity_s)[0]
    return found


@kernel
def restricted_fit(
    seconds: Array, metres: Array, crossing_s: float, velocity_s: float
) -> tuple[float, float, float, float]:
    """Return the restricted log-likelihood at the best covariance, and its terms: east, north and shared.

    One Kalman filter of unit variance whitens both axes and a constant, which gives the centre by generalised least
    squares. Positions count as exact, so the filter is in doubt only about the velocity.
    """
    stationary = 1.0 / (crossing_s * velocity_s) if velocity_s else 0.0
    velocity = stationary
    east = north = one = east_rate = north_rate = one_rate = 0.0
    east_east = north_north = east_north = east_one = north_one = one_one = 0.0
    log_determinant, product, last_step = 0.0, 1.0, -1.0
    stay = reach = pull = decay = 0.0
    for index in range(len(seconds)):
        step = seconds[index] - seconds[index - 1] if index else last_step
        if step != last_step:
            stay, reach, pull, decay = transition(step, crossing_s, velocity_s)
            last_step = step
        east, east_rate = stay * east + reach * east_rate, pull * east + decay * east_rate
        north, north_rate = stay * north + reach * north_rate, pull * north + decay * north_rate
        one, one_rate = stay * one + reach * one_rate, pull * one + decay * one_rate
        # The covariance relaxes to the stationary one: P = S + F (P − S) Fᵀ.
        known = stationary - velocity
        variance = max(1.0 - stay * stay - reach * reach * known, ROUNDING)
        shared, velocity = -stay * pull - reach * decay * known, stationary - pull * pull - decay * decay * known

        precision = 1.0 / variance
        off_east, off_north, off_one = metres[index, 0] - east, metres[index, 1] - north, 1.0 - one
        east_east += off_east * off_east * precision
        north_north += off_north * off_north * precision
        east_north += off_east * off_north * precision
        east_one += off_east * off_one * precision
        north_one += off_north * off_one * precision
        one_one += off_one * off_one * precision
        product *= variance
        if not 1e-200 < product < 1e200:
            log_determinant, product = log_determinant + math.log(product), 1.0

        gain = shared * precision
        east, east_rate = metres[index, 0], east_rate + gain * off_east
        north, north_rate = metres[index, 1], north_rate + gain * off_north
        one, one_rate = 1.0, one_rate + gain * off_one
        velocity -= gain * shared

    freedom = len(seconds) - 1
    var_east = (east_east - east_one**2 / one_one) / freedom
    var_north = (north_north - north_one**2 / one_one) / freedom
    covariance = (east_north - east_one * north_one / one_one) / freedom
    log_area = math.log(max(var_east * var_north - covariance**2, 1e-300)) / 2
    log_determinant += math.log(product * one_one)
    return -log_determinant - freedom * (log_area + 1 + math.log(2 * math.pi)), var_east, var_north, covariance
