"""Evaluates one learned layer: scales the features, expands them into terms, and takes the softmax."""

import math
from functools import cache

import numpy as np

from ethostream.models.behaviour.features import FEATURES
from ethostream.models.behaviour.layers import HINGES, TERMS_A_FEATURE, Layer, SensorLayer
from ethostream.models.behaviour.motion_features import OF_SAMPLES
from ethostream.models.behaviour.parameters import BEHAVIOURS
from ethostream.models.behaviour.windows import MOTION_FEATURES, SENSORS
from ethostream.models.compiled import Array, kernel

LARGEST_SCORE = 4.0
USUAL_MINUTES = FEATURES.index("usual_minutes")
# Every feature changes with the rate of fixes or readings, so a layer is silent at rates this many times beyond those
# that it has seen.
RATE_TOLERANCE = 2.0


def apply_layer(layer: Layer, rows: Array, chances: Array) -> Array:
    """Blend a layer's prediction for intervals or windows into their `chances`.

    The layer shares out anew what they give to the behaviours that it knows, and leaves the others.
    """
    known = [BEHAVIOURS.index(name) for name in layer.weights]
    weights = np.array(list(layer.weights.values()))
    own = _softmax(compressed(rows, layer.inputs), np.array(layer.means), np.array(layer.scales), weights)
    say = layer.trust * applies(layer, rows)
    blended = chances.copy()
    blended[:, known] += say[:, None] * (own * chances[:, known].sum(axis=1, keepdims=True) - chances[:, known])
    return blended


def applies(layer: Layer, rows: Array) -> Array:
    """Say for each row whether it has the sensor and the rates that the layer learned from."""
    fits = np.ones(len(rows), bool)
    if layer.usual_minutes:
        fits &= knows_rate(layer.usual_minutes, rows["features"][:, USUAL_MINUTES])
    if isinstance(layer, SensorLayer):
        fits &= (rows["sensor"] == SENSORS.index(layer.sensor)) & knows_rate(layer.usual_seconds, rows["reading_s"])
    return fits


def knows_rate(learned: tuple[float, float], steps: Array) -> Array:
    """Say, for each time between fixes or readings, whether it is near enough to the range that was learned from."""
    return (steps >= learned[0] / RATE_TOLERANCE) & (steps <= learned[1] * RATE_TOLERANCE)


def values_of(rows: Array, names: tuple[str, ...]) -> Array:
    """Return these features of intervals or windows, a column each."""
    if names == FEATURES:
        return rows["features"].astype(float, order="C")
    columns = [
        rows["motion"][:, MOTION_FEATURES.index(name)]
        if name in MOTION_FEATURES
        else rows["features"][:, FEATURES.index(name)]
        for name in names
    ]
    return np.column_stack(columns).astype(float)


def compressed(rows: Array, names: tuple[str, ...]) -> Array:
    """Return features with the unbounded ones as logarithms, as lengths and speeds span orders of magnitude."""
    values, (bounded, offsets) = values_of(rows, names), _compression(names)
    return np.where(bounded, values, np.log(np.abs(values) + offsets))


@cache
def _compression(names: tuple[str, ...]) -> tuple[Array, Array]:
    offsets = [0.002 if name in OF_SAMPLES else 0.02 if "share" in name else 0.1 for name in names]
    return np.array([name.startswith(("turn", "sun")) for name in names]), np.array(offsets)


@kernel
def expand(values: Array, means: Array, scales: Array, terms: Array) -> None:
    """Write one interval's terms: standard scores, their hinges and a constant. A missing value counts as the mean.

    Each hinge opens away from the mean, so that most are zero.
    """
    for feature in range(len(means)):
        score = (values[feature] - means[feature]) / scales[feature]
        score = 0.0 if math.isnan(score) else min(max(score, -LARGEST_SCORE), LARGEST_SCORE)
        terms[feature * TERMS_A_FEATURE] = score
        for hinge in range(len(HINGES)):
            beyond = score - HINGES[hinge]
            terms[feature * TERMS_A_FEATURE + 1 + hinge] = max(-beyond if HINGES[hinge] < 0 else beyond, 0.0)
    terms[-1] = 1.0


@kernel
def _softmax(values: Array, means: Array, scales: Array, weights: Array) -> Array:
    # A BLAS product would round differently with the size of the batch.
    chances, terms = np.zeros((len(values), len(weights))), np.zeros(weights.shape[1])
    for row in range(len(values)):
        expand(values[row], means, scales, terms)
        top, total = -np.inf, 0.0
        for label in range(len(weights)):
            score = 0.0
            for term in range(len(terms)):
                score += terms[term] * weights[label, term]
            chances[row, label], top = score, max(top, score)
        for label in range(len(weights)):
            chances[row, label] = np.exp(chances[row, label] - top)
            total += chances[row, label]
        for label in range(len(weights)):
            chances[row, label] /= total
    return chances
