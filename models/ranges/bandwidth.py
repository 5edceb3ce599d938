"""The weights and the bandwidth of an autocorrelated kernel estimate (Fleming et al. 2015 and 2018).

The kernel is the range's own covariance times h². With weights w and autocorrelations ρ, the mean integrated squared
error for a Gaussian range is proportional to

    Σᵢⱼ wᵢ wⱼ / (2 (1 − ρᵢⱼ + h²)) − 2 / (2 + h²) + 1/2

The best weights solve a quadratic programme. With the exponential of the same integral in the place of the sum's
terms it has a closed form, in which a fix weighs as much as the time that it alone stands for.
"""

from typing import NamedTuple

import numpy as np

from ethostream.models.compiled import Array, kernel
from ethostream.models.ranges.processes import Process, autocorrelation

LAGS, LAGS_A_TIME_SCALE = 256, 40
SQUARED_BANDWIDTHS = np.geomspace(0.01, 2.0, 400)
"""From less than the best for any number of fixes that is used, to the best for a single one."""
COARSE = 16


class Smoothing(NamedTuple):
    """How one track's fixes are weighed and spread."""

    weights: Array
    squared_bandwidth: float
    correlations: Array
    """Those that pairs of fixes can have, from 1 to 0."""
    pairs: Array
    """The summed weight of the pairs that have each."""

    def mean_correlation(self, power: int = 1) -> float:
        return float(self.pairs @ self.correlations**power)

    @property
    def area_bias(self) -> float:
        """The factor by which the kernel estimate of a Gaussian range is too large (Fleming and Calabrese 2017)."""
        return 1 - self.mean_correlation() + self.squared_bandwidth


def choose_smoothing(seconds: Array, process: Process) -> Smoothing:
    """Return the weights and the bandwidth with the least error, for fixes at these rising times."""
    even = np.full(len(seconds), 1 / len(seconds))
    if not process.crossing_s:
        return _with_best_bandwidth(even, np.array([1.0, 0.0]), np.array([even[0], 1 - even[0]]))
    lag_s = (process.crossing_s + process.velocity_s) / LAGS_A_TIME_SCALE
    correlations = np.append(autocorrelation(lag_s * np.arange(LAGS), *process), 0.0)

    def weighed(weights: Array) -> Smoothing:
        return _with_best_bandwidth(weights, correlations, _pairs_by_lag(seconds / lag_s, weights))

    terms = 1 / (1 - correlations + weighed(even).squared_bandwidth)
    memory_s = lag_s * np.trapezoid((terms - terms[-1]) / (terms[0] - terms[-1]))
    sides = np.concatenate([[1.0], np.tanh(np.diff(seconds) / (2 * memory_s)), [1.0]])
    weights = sides[:-1] + sides[1:]
    return weighed(weights / weights.sum())


def _with_best_bandwidth(weights: Array, correlations: Array, pairs: Array) -> Smoothing:
    def best_of(squares: Array) -> int:
        return int(np.argmin((pairs / (1 - correlations + squares[:, None])).sum(axis=1) / 2 - 2 / (2 + squares)))

    near = COARSE * best_of(SQUARED_BANDWIDTHS[::COARSE])
    nearby = SQUARED_BANDWIDTHS[max(near - COARSE, 0) : near + COARSE]
    return Smoothing(weights, float(nearby[best_of(nearby)]), correlations, pairs)


@kernel
def _pairs_by_lag(times: Array, weights: Array) -> Array:
    """Sum wᵢ wⱼ by the lag between the two fixes, with all of LAGS or more last. Times are in lags."""
    slots, masses, count = np.empty(len(times), np.int64), np.zeros(len(times)), 0
    for index in range(len(times)):
        slot = int(times[index])
        if count == 0 or slot != slots[count - 1]:
            slots[count], count = slot, count + 1
        masses[count - 1] += weights[index]
    pairs = np.zeros(LAGS + 1)
    pairs[LAGS] = 1.0
    for first in range(count):
        for second in range(first, count):
            if slots[second] - slots[first] >= LAGS:
                break
            both_ways = masses[first] * masses[second] * (1 if first == second else 2)
            pairs[slots[second] - slots[first]] += both_ways
            pairs[LAGS] -= both_ways
    return pairs
