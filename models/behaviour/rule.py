"""The classifier that needs no labels: soft thresholds, scaled by the device.

Their curves are calibrated, to round figures, on labelled cows. `docs/behaviour.md` has the credits and the fit.
"""

import numpy as np

from ethostream.models.behaviour.features import FEATURES
from ethostream.models.behaviour.parameters import FORAGING, WALKING, ClassifierParameters
from ethostream.models.behaviour.windows import SAMPLES
from ethostream.models.compiled import Array

# A still device's shift seldom passes its noise times (LASTING + AVERAGED / √n), with n fixes in each half window.
LASTING, AVERAGED = 1.0, 4.4
RESTING_BELOW, RESTING_SHARPNESS = 0.85, 3
LEAST_RESTING, MOST_RESTING = 0.12, 0.98
"""Where fixes shift, the animal may be halting or its receiver wandering; where not, it may feed on the spot."""
WALKS = ((0.2, 0.36, 1.7), (0.8, 1.2, 4))
"""Short walks and sustained ones: the weight, the pace at which half of it applies, and the sharpness."""
# Paths bend, so the ground gained grows more slowly than the time between fixes.
BEND_EXPONENT = 0.25

SAMPLES_SHARPNESS, COUNTS_SHARPNESS, SENSOR_DOUBT = 8, 3, 0.01
WALKING_WHEN_ACTIVE = 0.06
"""The share of active time that is given to walking where nothing tells it from foraging."""


def rule_chances(features: Array, parameters: ClassifierParameters) -> Array:
    """Return the rule's probabilities of walking, foraging and resting for each row of features of positions."""
    named = dict(zip(FEATURES, features.T.astype(float), strict=True))
    minutes, noise = named["minutes"], named["noise_m"] * parameters.resting_noise_ratio
    short = named["shift_m_20min"] / (noise * (LASTING + AVERAGED / np.sqrt(1 + 10 // minutes)))
    long = named["shift_m_40min"] / (noise * (LASTING + AVERAGED / np.sqrt(np.maximum(1 + 20 // minutes, 2))))
    still = _falling(np.sqrt(short * long) / RESTING_BELOW, RESTING_SHARPNESS)
    resting = LEAST_RESTING + (MOST_RESTING - LEAST_RESTING) * still

    walking_speed = parameters.walking_m_per_min / np.maximum(minutes / 4, 1) ** BEND_EXPONENT
    pace = np.sqrt(named["net_m_per_min_4min"] * named["net_m_per_min_9min"]) / walking_speed
    walking = sum(weight * (1 - _falling(pace / half, sharpness)) for weight, half, sharpness in WALKS)
    return np.column_stack([walking, (1 - walking) * (1 - resting), (1 - walking) * resting])


def sensor_chances(windows: Array, by_positions: Array) -> Array:
    """Return the probabilities for windows: the sensor tells rest, and positions, where not NaN, share out the rest."""
    sharpness = np.where(windows["sensor"] == SAMPLES, SAMPLES_SHARPNESS, COUNTS_SHARPNESS)
    resting = SENSOR_DOUBT + (1 - 2 * SENSOR_DOUBT) * _falling(windows["motion"][:, 0].astype(float), sharpness)
    active = by_positions[:, WALKING] + by_positions[:, FORAGING]
    walking = np.divide(
        by_positions[:, WALKING], active, out=np.full(len(active), WALKING_WHEN_ACTIVE), where=active > 0
    )
    return np.column_stack([(1 - resting) * walking, (1 - resting) * (1 - walking), resting])


def _falling(ratios: Array, sharpness: Array | float) -> Array:
    """A logistic curve in the logarithm: 1 at 0, and a half at 1."""
    shares: Array = 1 / (1 + ratios**sharpness)
    return shares
