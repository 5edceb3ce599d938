"""Fits the radius of a stay to a population: small beside how far its animals go when they are on the move."""

import numpy as np

from ethostream.models.compiled import Array
from ethostream.models.geodesy import EARTH_RADIUS_M, to_vectors
from ethostream.models.parameters import HOUR, Parameters, Positive
from ethostream.models.states.step_borders import BEND_EXPONENT

LEAST_MOVES = 200
LAG, LONGEST_LAG = 3 * HOUR, 26 * HOUR
SHARE_OF_A_MOVE = 1 / 6
LEAST_ERRORS = 6
"""The radius is at least this many times the error of a fix, or a still animal would seem to leave."""


class StayModel(Parameters):
    """A model version of the finder of stays."""

    stay_radius_m: Positive


def fit_radius(stretches: list[Array]) -> StayModel | None:
    """Take a sixth of the upper quartile of the distance gained in three hours, from stretches of positions.

    Fixes that are further apart count as if for three hours. Returns None where the moves are too few.
    """
    moves, errors = [np.zeros(0)], []
    for stretch in stretches:
        true = stretch[~stretch["outlier"]]
        times, vectors = true["time"], to_vectors(true["lon"].copy(), true["lat"].copy())
        later = np.searchsorted(times, times + 0.9 * LAG)
        earlier = np.flatnonzero(later < len(true))
        lags = times[later[earlier]] - times[earlier]
        metres = EARTH_RADIUS_M * np.linalg.norm(vectors[later[earlier]] - vectors[earlier], axis=1)
        moves.append((metres * (LAG / lags) ** BEND_EXPONENT)[lags <= LONGEST_LAG])
        errors.append(true["error_scale_m"].max(axis=1))
    if sum(map(len, moves)) < LEAST_MOVES:
        return None
    by_moves = SHARE_OF_A_MOVE * np.quantile(np.concatenate(moves), 0.75)
    return StayModel(stay_radius_m=float(f"{max(by_moves, LEAST_ERRORS * np.median(np.concatenate(errors))):.2g}"))
