"""Fits layers with River's softmax regression, which learns one example at a time."""

from collections.abc import Hashable

import numpy as np

from ethostream.models.behaviour.examples import inputs_of
from ethostream.models.behaviour.features import FEATURES
from ethostream.models.behaviour.layers import Layer, SensorLayer, terms_for
from ethostream.models.behaviour.parameters import BEHAVIOURS
from ethostream.models.behaviour.softmax import USUAL_MINUTES, compressed, expand
from ethostream.models.behaviour.windows import SENSORS
from ethostream.models.compiled import Array

LEARNING_RATE, WEIGHT_DECAY = 0.06, 0.005
MOST_UPDATES, SNAPSHOTS = 8000, 20
LEAST_SCALE = 0.1
LEAST_EXAMPLES_OF_A_BEHAVIOUR = 10


class SoftmaxLearner:
    """A River softmax regression over a fixed set of examples, which it learns or predicts by their index."""

    def __init__(self, examples: Array, inputs: tuple[str, ...] = FEATURES) -> None:
        from river import linear_model, optim  # River takes a second to import, and most runs have no labels.

        self.examples, self.inputs, values = examples, inputs, compressed(examples, inputs)
        present = np.ma.masked_invalid(values)
        self.means = present.mean(axis=0).filled(0).round(4)
        self.scales = np.maximum(present.std(axis=0).filled(0), LEAST_SCALE).round(4)
        # A feature that was always missing must stay out of it when another collar reports it.
        self.scales[present.count(axis=0) == 0] = 1e6
        self.terms: list[dict[Hashable, float]] = []
        terms = np.zeros(terms_for(len(inputs)))
        for row in values:
            expand(row, self.means, self.scales, terms)
            self.terms.append(dict(zip(np.flatnonzero(terms).tolist(), terms[terms != 0].tolist(), strict=True)))
        self.river = linear_model.SoftmaxRegression(optim.AdaGrad(LEARNING_RATE), l2=WEIGHT_DECAY)

    def learn(self, index: int) -> None:
        self.river.learn_one(self.terms[index], int(self.examples["behaviour"][index]))

    def guess(self, index: int) -> int:
        """Predict an example's behaviour; -1 before anything has been learned."""
        guess = self.river.predict_one(self.terms[index])
        return -1 if guess is None else int(guess)

    def weights(self, behaviours: Array) -> Array:
        """Return the present coefficients, with a row for each of these behaviours."""
        found = np.zeros((len(behaviours), terms_for(len(self.inputs))))
        for row, behaviour in zip(found, behaviours.tolist(), strict=True):
            own = self.river.weights[behaviour]
            row[list(own)] = list(own.values())
        return found

    def layer(self, behaviours: Array, weights: Array) -> Layer:
        """Build a fully trusted layer from these coefficients and the examples' scaling."""
        examples, named = self.examples, zip(behaviours.tolist(), weights.round(5).tolist(), strict=True)
        layer = {
            "trust": 1.0,
            "examples": len(examples),
            "usual_minutes": _range(examples["features"][:, USUAL_MINUTES]) if "usual_minutes" in self.inputs else None,
            "means": self.means.tolist(),
            "scales": self.scales.tolist(),
            "weights": {BEHAVIOURS[behaviour]: own for behaviour, own in named},
        }
        if self.inputs == FEATURES:
            return Layer.model_validate(layer)
        sensor = {"sensor": SENSORS[examples["sensor"][0]], "usual_seconds": _range(examples["reading_s"])}
        return SensorLayer.model_validate(layer | sensor | {"features": self.inputs})


def _range(values: Array) -> list[float]:
    ends: list[float] = np.percentile(values, [2, 98]).astype(float).round(3).tolist()
    return ends


def fit_layer(examples: Array, inputs: tuple[str, ...], behaviours: Array, passes: int) -> Layer:
    """Fit a layer in shuffled passes over the examples.

    The weights are averaged over the later half, so that the last examples count no more than others.
    """
    learner, shuffler = SoftmaxLearner(examples, inputs), np.random.default_rng(0)
    order = np.concatenate([shuffler.permutation(len(examples)) for _ in range(passes)])[:MOST_UPDATES]
    snapshots = []
    for part in np.array_split(order, SNAPSHOTS):
        for index in part.tolist():
            learner.learn(index)
        snapshots.append(learner.weights(behaviours))
    return learner.layer(behaviours, np.mean(snapshots[SNAPSHOTS // 2 :], axis=0))


def guess_then_learn(examples: Array, baseline: Array) -> Array:
    """Predict each example from the earlier ones alone (test-then-train).

    The `baseline` predictions stand until the learner has been right more often than they have.
    """
    learner, guesses, lead = SoftmaxLearner(examples, inputs_of(examples)), baseline.copy(), 0
    for index in np.argsort(examples["time"], kind="stable").tolist():
        guess, truth = learner.guess(index), examples["behaviour"][index]
        if lead > 0:
            guesses[index] = guess
        # What the learner got wrong while it knew little is not held against it for ever.
        lead = max(lead + int(guess == truth) - int(baseline[index] == truth), -LEAST_EXAMPLES_OF_A_BEHAVIOUR)
        if examples["pure"][index]:
            learner.learn(index)
    return guesses
