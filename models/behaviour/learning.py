"""Learns layers from labelled intervals, and weights each by its cross-validated gain over what lies under it."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ethostream.models.behaviour.classifier import Classifier
from ethostream.models.behaviour.drift import Drift, latest_drift
from ethostream.models.behaviour.examples import Examples, are_windows, inputs_of
from ethostream.models.behaviour.features import FEATURES
from ethostream.models.behaviour.layers import BehaviourModel, Layer, SensorLayer
from ethostream.models.behaviour.online import LEAST_EXAMPLES_OF_A_BEHAVIOUR, fit_layer
from ethostream.models.behaviour.parameters import RESTING
from ethostream.models.behaviour.softmax import apply_layer
from ethostream.models.compiled import Array

PASSES, PASSES_OF_A_TRIAL = 5, 2
FOLDS = 3
TRUSTS = np.linspace(0, 1, 11)


class Learned(NamedTuple):
    """The result of learning: a model, and the latest drift in the labels."""

    model: BehaviourModel
    """The learned layers. There are none where the labels cannot improve on the rule and the profile's model."""
    drift: Drift | None


def learn(examples: Examples, classifier: Classifier) -> Learned:
    """Learn a model from labelled intervals, and then over that from labelled windows."""
    layers, drifts = list[Layer](), list[Drift]()
    for kind in Examples(*(each[each["pure"]] for each in examples)).kinds():
        # What a sensor alone can tell must be learned for the times without fixes, however well fixes do.
        alone = kind.copy()
        alone["observed"] &= not are_windows(kind)
        chances = classifier.chances(alone, _model_of(layers))
        drift = latest_drift(kind, chances.argmax(axis=1))
        for zone, inputs, own in _scopes(kind, drift, classifier):
            if inputs != inputs_of(kind):
                chances = classifier.chances(kind, _model_of(layers))
            layer, chances[own] = _learn_layer(kind[own], inputs, chances[own])
            layers += [layer.model_copy(update={"zone": zone})] if layer else []
        drifts += [drift] if drift else []
    return Learned(_model_of(layers), max(drifts, default=None))


def _model_of(layers: list[Layer]) -> BehaviourModel:
    of_sensors = tuple(layer for layer in layers if isinstance(layer, SensorLayer))
    return BehaviourModel(layers=tuple(layer for layer in layers if layer not in of_sensors), sensor_layers=of_sensors)


def _scopes(
    examples: Array, drift: Drift | None, classifier: Classifier
) -> Iterator[tuple[str | None, tuple[str, ...], Array]]:
    """Yield the zone, the features and the examples of each layer to try.

    There is one for the population, and one for what has been seen since a drift. Intervals have one more for each
    zone and for the land outside them. Windows have one that takes the features of positions too; and first of all one
    that only tells walking from foraging, as the rule tells rest on a new animal better than a few animals teach it.
    """
    inputs, everything = inputs_of(examples), np.ones(len(examples), bool)
    current = examples["time"] >= drift.since if drift else everything
    if are_windows(examples):
        yield None, inputs, examples["behaviour"] != RESTING
    yield None, inputs, everything
    if drift:
        yield None, inputs, current
    if are_windows(examples):
        yield None, inputs + FEATURES, current & examples["observed"]
    elif ((zones := classifier.zones(examples)) != "").any():
        yield from ((zone, inputs, current & (zones == zone)) for zone in np.unique(zones).tolist())


def _learn_layer(examples: Array, inputs: tuple[str, ...], under: Array) -> tuple[Layer | None, Array]:
    """Fit a layer over the probabilities `under`, or None if it would not help.

    Also returns the probabilities with the layer on top, each from a fold that had not seen its example.
    """
    known = np.flatnonzero(np.bincount(examples["behaviour"]) >= LEAST_EXAMPLES_OF_A_BEHAVIOUR)
    if len(known) < 2:
        return None, under
    folds, usable = _folds(examples, known), np.isin(examples["behaviour"], known)
    tried = np.empty_like(under)
    for held in (folds == fold for fold in range(FOLDS)):
        trial = fit_layer(examples[usable & ~held], inputs, known, PASSES_OF_A_TRIAL)
        tried[held] = apply_layer(trial, examples[held], under[held])

    trust = _best_trust(examples["behaviour"][usable], under[usable], tried[usable])
    if not trust:
        return None, under
    layer = fit_layer(examples[usable], inputs, known, PASSES).model_copy(update={"trust": trust})
    return layer, under + trust * (tried - under)


def _folds(examples: Array, known: Array) -> Array:
    """Hold each behaviour's examples out in runs, as neighbours are near copies.

    A gait is an animal's own, so windows are held out by animal if each fold then leaves every behaviour to learn from.
    """
    animals = np.unique(examples["animal"], return_inverse=True)[1]
    # They are dealt out by how many they have of the last behaviour, so that those which show it are in several folds.
    ranks = np.argsort(np.argsort(np.bincount(animals, examples["behaviour"] == known[-1]), kind="stable"))
    folds: Array = ranks[animals] % FOLDS
    left = (np.bincount(examples["behaviour"][folds != fold], minlength=known[-1] + 1)[known] for fold in range(FOLDS))
    if are_windows(examples) and folds.max() == FOLDS - 1 and min(map(min, left)) >= LEAST_EXAMPLES_OF_A_BEHAVIOUR:
        return folds
    folds[:] = 0
    for behaviour in known:
        own = np.flatnonzero(examples["behaviour"] == behaviour)
        folds[own] = np.arange(len(own)) * FOLDS // len(own)
    return folds


def _best_trust(behaviours: Array, under: Array, tried: Array) -> float:
    """Choose the blending weight with the least log loss, after allowing a standard error for luck."""
    without, with_layer = (chances[np.arange(len(behaviours)), behaviours] + 1e-3 for chances in (under, tried))
    gains = np.log(1 + TRUSTS[:, None] * (with_layer / without - 1))
    proven = gains.mean(axis=1) - gains.std(axis=1) / math.sqrt(len(behaviours))
    return round(float(TRUSTS[proven.argmax()]), 2)
