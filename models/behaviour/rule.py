"""The classifier that needs no labels: two soft thresholds, scaled by the device's noise and its fix rate."""

import numpy as np

from ethostream.models.behaviour.features import FEATURES
from ethostream.models.behaviour.parameters import ClassifierParameters
from ethostream.models.compiled import Array

# A still device's shift seldom passes its noise times (LASTING + AVERAGED / √n), with n fixes in each half window.
LASTING, AVERAGED = 1.0, 4.4
RESTING_SHARPNESS, WALKING_SHARPNESS = 2.5, 2.5
# Paths bend, so the ground gained grows more slowly than the time between fixes.
BEND_EXPONENT = 0.3


def rule_chances(features: Array, parameters: ClassifierParameters) -> Array:
    """Return the rule's probabilities of walking, foraging and resting for each row of features."""
    named = dict(zip(FEATURES, features.T.astype(float), strict=True))
    minutes, noise = named["minutes"], named["noise_m"] * parameters.resting_noise_ratio
    short = named["shift_m_20min"] / (noise * (LASTING + AVERAGED / np.sqrt(1 + 10 // minutes)))
    long = named["shift_m_40min"] / (noise * (LASTING + AVERAGED / np.sqrt(np.maximum(1 + 20 // minutes, 2))))
    resting = 1 / (1 + np.sqrt(short * long) ** RESTING_SHARPNESS)

    walking_speed = parameters.walking_m_per_min / np.maximum(minutes / 4, 1) ** BEND_EXPONENT
    walking = 1 - 1 / (1 + (named["net_m_per_min_4min"] / walking_speed) ** WALKING_SHARPNESS)
    return np.column_stack([walking, (1 - walking) * (1 - resting), (1 - walking) * resting])
