"""Fits the gaits' speeds to a population, by the likelihood that the forward filter gives its fixes."""

import math

import numpy as np

from ethostream.models.compiled import Array
from ethostream.models.smoothing import backward_pass
from ethostream.models.smoothing.parameters import MovementModel, SmootherParameters
from ethostream.models.smoothing.segments import as_pending, filtered

LEAST_FIXES = 500
# The prior on each speed is log-normal around the profile's, and is cut off at four times and a quarter.
PRIOR_SPREAD, WIDEST = 0.5, math.log(4)
MOST_TRIALS = 36
# Neighbouring fixes are not independent, so the gain must be this many of its standard errors.
LEAST_STANDARD_ERRORS = 2.0


def fit_speeds(stretches: list[Array], parameters: SmootherParameters, current: MovementModel) -> MovementModel | None:
    """Find the most probable speeds.

    Returns None where the fixes are too few, or fit the current speeds about as well.
    """
    if sum(map(len, stretches)) < LEAST_FIXES:
        return None
    from scipy.optimize import minimize  # Slow to import.

    likelihood, prior = SpeedLikelihood(stretches, parameters), np.array(parameters.speeds_m_s)

    def cost(logs: Array) -> float:
        return float(logs @ logs / (2 * PRIOR_SPREAD**2) - likelihood.of_each_fix(prior * np.exp(logs)).sum())

    start = np.zeros(len(prior))
    simplex = np.vstack([start, -PRIOR_SPREAD * np.eye(len(prior))])
    options = {"initial_simplex": simplex, "xatol": 0.1, "fatol": 2.0, "maxfev": MOST_TRIALS}
    found = minimize(cost, start, method="Nelder-Mead", bounds=[(-WIDEST, WIDEST)] * len(prior), options=options)
    speeds = tuple(float(f"{speed:.2g}") for speed in prior * np.exp(found.x))
    gains = likelihood.of_each_fix(np.array(speeds)) - likelihood.of_each_fix(np.array(current.speeds_m_s))
    proven = gains.sum() > LEAST_STANDARD_ERRORS * gains.std() * math.sqrt(len(gains))
    return MovementModel(speeds_m_s=speeds, prior_m_s=parameters.speeds_m_s, fixes=len(gains)) if proven else None


class SpeedLikelihood:
    """The likelihood of stretches of track as a function of the speeds.

    Their rows are positions.
    """

    def __init__(self, stretches: list[Array], parameters: SmootherParameters) -> None:
        rows = np.concatenate(stretches)
        self.settings = parameters.settings()
        # A lorry's speed is no gait's.
        self.fresh = (np.diff(rows["time"], prepend=0) > parameters.longest_gap) | rows["carried"]
        self.fresh[np.cumsum([0, *map(len, stretches[:-1])])] = True
        self.fixes = as_pending(rows, np.maximum.accumulate(np.arange(len(rows)) * self.fresh))

    def of_each_fix(self, speeds_m_s: Array) -> Array:
        """Return the log-likelihood of each fix. The first fix of a segment has 0."""
        self.fixes["speeds_m_s"][:, : len(speeds_m_s)] = speeds_m_s
        return filtered(self.fixes, self.fresh, self.settings, backward_pass.workspace(1))[0]
