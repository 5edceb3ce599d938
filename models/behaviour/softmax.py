"""Evaluates one learned layer: scales the features, expands them into terms, and takes the softmax."""

import math

import numpy as np

from ethostream.models.behaviour.features import FEATURES
from ethostream.models.behaviour.layers import HINGES, TERMS, TERMS_A_FEATURE, Layer
from ethostream.models.behaviour.parameters import BEHAVIOURS
from ethostream.models.compiled import Array, kernel

BOUNDED = np.array([name.startswith(("turn", "sun")) for name in FEATURES])
LOG_OFFSETS = np.array([0.02 if "share" in name else 0.1 for name in FEATURES])
LARGEST_SCORE = 4.0
USUAL_MINUTES = FEATURES.index("usual_minutes")
# Every feature changes with the fix rate, so a layer is silent at rates this many times beyond those that it has seen.
RATE_TOLERANCE = 2.0


def apply_layer(layer: Layer, features: Array, chances: Array) -> Array:
    """Blend a layer's prediction into `chances`.

    The layer shares out anew what they give to the behaviours that it knows, and leaves the others.
    """
    known = [BEHAVIOURS.index(name) for name in layer.weights]
    weights = np.array(list(layer.weights.values()))
    own = _softmax(compress(features), np.array(layer.means), np.array(layer.scales), weights)
    say = layer.trust * knows_rate(layer, features[:, USUAL_MINUTES])
    blended = chances.copy()
    blended[:, known] += say[:, None] * (own * chances[:, known].sum(axis=1, keepdims=True) - chances[:, known])
    return blended


def knows_rate(layer: Layer, usual_minutes: Array) -> Array:
    """Say, for each fix interval, whether it is near enough to those that the layer learned from."""
    fastest, slowest = layer.usual_minutes
    return (usual_minutes >= fastest / RATE_TOLERANCE) & (usual_minutes <= slowest * RATE_TOLERANCE)


def compress(features: Array) -> Array:
    """Take the logarithms of the unbounded features, as lengths and speeds span orders of magnitude."""
    values = features.astype(float, order="C")
    return np.where(BOUNDED, values, np.log(np.abs(values) + LOG_OFFSETS))


@kernel
def expand(compressed: Array, means: Array, scales: Array, terms: Array) -> None:
    """Write one interval's terms: standard scores, their hinges and a constant. A missing value counts as the mean.

    Each hinge opens away from the mean, so that most are zero.
    """
    for feature in range(len(means)):
        score = (compressed[feature] - means[feature]) / scales[feature]
        score = 0.0 if math.isnan(score) else min(max(score, -LARGEST_SCORE), LARGEST_SCORE)
        terms[feature * TERMS_A_FEATURE] = score
        for hinge in range(len(HINGES)):
            beyond = score - HINGES[hinge]
            terms[feature * TERMS_A_FEATURE + 1 + hinge] = max(-beyond if HINGES[hinge] < 0 else beyond, 0.0)
    terms[-1] = 1.0


@kernel
def _softmax(compressed: Array, means: Array, scales: Array, weights: Array) -> Array:
    # A BLAS product would round differently with the size of the batch.
    chances, terms = np.zeros((len(compressed), len(weights))), np.zeros(TERMS)
    for row in range(len(compressed)):
        expand(compressed[row], means, scales, terms)
        top, total = -np.inf, 0.0
        for label in range(len(weights)):
            score = 0.0
            for term in range(TERMS):
                score += terms[term] * weights[label, term]
            chances[row, label], top = score, max(top, score)
        for label in range(len(weights)):
            chances[row, label] = np.exp(chances[row, label] - top)
            total += chances[row, label]
        for label in range(len(weights)):
            chances[row, label] /= total
    return chances
