"""Fits the three processes to a track by restricted maximum likelihood, and chooses one by AICc.

Plain maximum likelihood makes a range too small where it was crossed only a few times (Fleming et al. 2019).
"""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ethostream.models.compiled import Array
from ethostream.models.ranges.processes import Process, restricted_fit

CENTRE_AND_COVARIANCE = 5
SHORTEST_IN_STEPS, LONGEST_IN_SPANS = 0.02, 20.0
"""The limits of a time scale, beyond which the likelihood is flat."""
LOG_STEP = 0.05
"""Of the finite differences in the logs of the time scales."""


class RangeModel(NamedTuple):
    """A process, as fitted to one track."""

    process: Process
    covariance: Array
    """Of the positions around their centre, in m²."""
    effective_fixes: float
    """How many independent fixes would say as much about the area: 1 / var(log area)."""


class RangeLikelihood:
    """A track's restricted likelihood, as a function of the logs of none, one or two time scales."""

    def __init__(self, seconds: Array, metres: Array) -> None:
        self.track, self.count = (seconds, metres), len(seconds)

    def cost(self, logs: Sequence[float]) -> float:
        return -restricted_fit(*self.track, *_process(logs))[0]

    def aicc(self, logs: Sequence[float]) -> float:
        parameters, values = CENTRE_AND_COVARIANCE + len(logs), 2 * self.count
        return 2 * self.cost(logs) + 2 * parameters * values / (values - parameters - 1)

    def model(self, logs: Sequence[float]) -> RangeModel:
        _, east, north, shared = restricted_fit(*self.track, *_process(logs))
        variance = 1 / (self.count - 1) + self._variance_from_time_scales(np.array(logs))
        return RangeModel(_process(logs), np.array([[east, shared], [shared, north]]), 1 / variance)

    def _variance_from_time_scales(self, logs: Array) -> float:
        """Return what the doubt about the time scales adds to the variance of the log area, by the delta method."""
        steps = LOG_STEP * np.eye(len(logs))
        at_best = self._cost_and_log_area(logs)[0]
        curvature, slope = np.zeros((len(logs), len(logs))), np.zeros(len(logs))
        for axis, step in enumerate(steps):
            above, below = self._cost_and_log_area(logs + step), self._cost_and_log_area(logs - step)
            curvature[axis, axis], slope[axis] = above[0] + below[0] - 2 * at_best, (above[1] - below[1]) / 2
        for first, second in combinations(range(len(logs)), 2):
            both = steps[first] + steps[second]
            along = self.cost(logs + both) + self.cost(logs - both) - 2 * at_best
            curvature[first, second] = curvature[second, first] = (along - curvature.trace()) / 2
        sizes, directions = np.linalg.eigh(curvature)
        # A flat direction costs nothing if the area does not change along it, as where the two scales are equal.
        return float(np.sum((slope @ directions) ** 2 / np.maximum(sizes, 1e-3 * LOG_STEP**2)))

    def _cost_and_log_area(self, logs: Array) -> tuple[float, float]:
        likelihood, east, north, shared = restricted_fit(*self.track, *_process(logs.tolist()))
        return -likelihood, math.log(east * north - shared**2) / 2


def fit_range_model(seconds: Array, metres: Array) -> RangeModel:
    """Return the best model of positions at rising times."""
    from scipy.optimize import minimize, minimize_scalar  # Slow to import.

    likelihood, usual_step = RangeLikelihood(seconds, metres), float(np.median(np.diff(seconds)))
    limits = math.log(SHORTEST_IN_STEPS * usual_step), math.log(LONGEST_IN_SPANS * (seconds[-1] - seconds[0]))
    crossing = minimize_scalar(lambda log: likelihood.cost([log]), bounds=limits, options={"xatol": 0.02}).x
    # Where the velocity lasts, OU mistakes the smooth path for a slow crossing.
    start = np.array([crossing - 0.5, min(math.log(usual_step / 2), crossing - 1.5)]).clip(limits[0], limits[1] - 1)
    options = {"initial_simplex": [start, *(start + 0.7 * np.eye(2))], "xatol": 0.05, "fatol": 0.01}
    both = minimize(likelihood.cost, start, method="Nelder-Mead", bounds=[limits] * 2, options=options).x
    candidates: list[list[float]] = [[], [crossing], both.tolist()]
    return likelihood.model(min(candidates, key=likelihood.aicc))


def _process(logs: Sequence[float]) -> Process:
    return Process(*sorted(map(math.exp, logs), reverse=True))
