"""Simulated animals that keep to a Gaussian range, drawn from the covariance of all their positions at once."""

import math

import numpy as np

from ethostream.models.parameters import DAY, HOUR, SECOND
from ethostream.models.smoothing.positions import POSITION
from tests.support.tracks import HOME, track

DAY_S, HOUR_S = DAY // SECOND, HOUR // SECOND
COVARIANCE = np.array([[4e6, 1e6], [1e6, 1.5e6]])


def correlations(seconds, crossing_s, velocity_s):
    lags = np.abs(np.subtract.outer(seconds, seconds))
    if not crossing_s:
        return np.eye(len(seconds))
    slow = crossing_s * np.exp(-lags / crossing_s)
    return (slow - (velocity_s * np.exp(-lags / velocity_s) if velocity_s else 0)) / (crossing_s - velocity_s)


def residents(count, seconds, crossing_s, velocity_s=0, seed=0):
    """The metres east and north of each of `count` animals."""
    root = np.linalg.cholesky(correlations(seconds, crossing_s, velocity_s) + 1e-10 * np.eye(len(seconds)))
    return root @ np.random.default_rng(seed).normal(size=(count, len(seconds), 2)) @ np.linalg.cholesky(COVARIANCE).T


def true_area_m2(level):
    return -2 * math.log1p(-level) * math.pi * math.sqrt(np.linalg.det(COVARIANCE))


def as_positions(metres, seconds, origin=HOME, radius95_m=10):
    fixes, positions = track(metres, seconds=seconds, origin=origin), np.zeros(len(metres), POSITION)
    for name in ("animal", "time", "lon", "lat"):
        positions[name] = fixes[name]
    positions["radius95_m"] = radius95_m
    return positions
