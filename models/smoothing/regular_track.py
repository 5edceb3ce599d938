"""One animal's track at a regular step, with nothing across its gaps.

The gaits' speeds explain how far an animal gets from fix to fix, but not how far it strays in between: one that seems
to rest may have left and come back. So each is scaled until the animal's own fixes, left out in turn, lie within 95%.
"""

import math
from collections.abc import Iterator

import numpy as np

from ethostream.models.compiled import Array
from ethostream.models.fix_error import GPS, GPS_FREEDOM
from ethostream.models.geodesy import distance_m
from ethostream.models.smoothing.parameters import MOST_GAITS, SmootherSettings
from ethostream.models.smoothing.track_posterior import TrackPosterior
from ethostream.models.smoothing.whole_track import account_of

TRIAL_PIECES, FIXES_A_PIECE, LEAST_TRIALS = 12, 200, 40
LEAST_FACTOR, GREATEST_FACTOR = 0.5, 10.0
GPS_RADIUS95_IN_SCALES = math.sqrt(GPS_FREEDOM * (20 ** (2 / GPS_FREEDOM) - 1))
LEAST_TELLING_SHARE = 0.1
"""A fix says nothing of the movement if that is a smaller share of its own error."""


def posteriors(
    positions: Array, speeds_m_s: Array, gaps: Array, settings: SmootherSettings, step: int
) -> Iterator[TrackPosterior]:
    """Give the posterior of each stretch that has a multiple of the step in it, at those times.

    The POSITION rows are no outliers, and `gaps` says which intervals between them are not to be bridged.
    """
    stretches = np.split(np.arange(len(positions)), np.flatnonzero(gaps) + 1)
    factors = speed_factors(positions, speeds_m_s, stretches, settings)
    for stretch in stretches:
        first, last = positions["time"][stretch[[0, -1]]]
        if len(times := np.arange(-(-first // step), last // step + 1) * step):
            account = account_of(positions[stretch], speeds_m_s[stretch], settings)
            account = account._replace(speeds_m_s=account.speeds_m_s * factors[account.gaits])
            yield TrackPosterior(positions[stretch], account, settings.lasting_error, times)


def speed_factors(positions: Array, speeds_m_s: Array, stretches: list[Array], settings: SmootherSettings) -> Array:
    """Return for each gait the factor on its speed at which 95% of the left-out fixes lie within their radius."""
    pieces = [each[at : at + FIXES_A_PIECE] for each in stretches for at in range(0, len(each) - 2, FIXES_A_PIECE)]
    stride = math.ceil(sum(map(len, pieces)) / (TRIAL_PIECES * FIXES_A_PIECE)) or 1
    trials = [_left_out(positions[piece], speeds_m_s[piece], settings) for piece in pieces[::stride]]
    gaits, needed = np.hstack([np.zeros((2, 0)), *trials])
    factors = np.ones(MOST_GAITS)
    for gait in range(MOST_GAITS):
        if len(own := needed[gaits == gait]) >= LEAST_TRIALS:
            factors[gait] = np.quantile(own, 0.95, method="weibull")
    return factors.clip(LEAST_FACTOR, GREATEST_FACTOR)


def _left_out(positions: Array, speeds_m_s: Array, settings: SmootherSettings) -> Array:
    """Predict every other fix from the rest. Return their gaits, and the factors that would just have reached them.

    Only GPS fixes count: neighbouring Argos fixes err together, which would pass for precision.
    """
    kept, left_out = positions[::2], positions[1:-1:2]
    account = account_of(kept, speeds_m_s[::2], settings)
    posterior = TrackPosterior(kept, account, settings.lasting_error, left_out["time"])
    missed = np.array(list(map(distance_m, *posterior.places().T, left_out["raw_lon"], left_out["raw_lat"])))
    of_errors, of_movement = posterior.radii95_m()
    of_errors = np.hypot(of_errors, GPS_RADIUS95_IN_SCALES * left_out["error_scale_m"].max(axis=1))
    telling = (left_out["error_kind"] == GPS) & (of_movement > LEAST_TELLING_SHARE * of_errors)
    beyond = np.sqrt(np.maximum(missed**2 - of_errors**2, 0))
    return np.array([account.gaits[1:][telling], beyond[telling] / of_movement[telling]])
