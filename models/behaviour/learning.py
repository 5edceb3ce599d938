"""Learns layers from labelled intervals, and weights each by its cross-validated gain over what lies under it."""

import math
from typing import NamedTuple

import numpy as np

from ethostream.models.behaviour.classifier import Classifier
from ethostream.models.behaviour.drift import Drift, latest_drift
from ethostream.models.behaviour.layers import BehaviourModel, Layer
from ethostream.models.behaviour.online import LEAST_EXAMPLES_OF_A_BEHAVIOUR, fit_layer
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


def learn(examples: Array, classifier: Classifier) -> Learned:
    """Learn a model from examples that are sorted by animal and time.

    There may be a layer for the population, one for what has been seen since a drift, one for each zone, and
    one for the land outside them.
    """
    examples = examples[examples["pure"]]
    chances, zones = classifier.chances(examples), classifier.zones(examples)
    drift = latest_drift(examples, chances.argmax(axis=1))
    current = examples["time"] >= drift.since if drift else np.ones(len(examples), bool)
    scopes: list[tuple[str | None, Array]] = [(None, np.ones(len(examples), bool))]
    scopes += [(None, current)] if drift else []
    scopes += [(zone, current & (zones == zone)) for zone in np.unique(zones).tolist() if (zones != "").any()]
    layers = []
    for zone, own in scopes:
        layer, chances[own] = _learn_layer(examples[own], chances[own])
        if layer:
            layers.append(layer.model_copy(update={"zone": zone}))
    return Learned(BehaviourModel(layers=tuple(layers)), drift)


def _learn_layer(examples: Array, under: Array) -> tuple[Layer | None, Array]:
    """Fit a layer over the probabilities `under`, or None if it would not help.

    Also returns the probabilities with the layer on top, each from a fold that had not seen its example.
    """
    known = np.flatnonzero(np.bincount(examples["behaviour"]) >= LEAST_EXAMPLES_OF_A_BEHAVIOUR)
    if len(known) < 2:
        return None, under
    # Neighbouring intervals are near copies, so each behaviour's examples are held out in runs.
    folds, usable = np.zeros(len(examples), int), np.isin(examples["behaviour"], known)
    for behaviour in known:
        own = np.flatnonzero(examples["behaviour"] == behaviour)
        folds[own] = np.arange(len(own)) * FOLDS // len(own)
    tried = np.empty_like(under)
    for held in (folds == fold for fold in range(FOLDS)):
        trial = fit_layer(examples[usable & ~held], known, PASSES_OF_A_TRIAL)
        tried[held] = apply_layer(trial, examples["features"][held], under[held])

    trust = _best_trust(examples["behaviour"][usable], under[usable], tried[usable])
    if not trust:
        return None, under
    layer = fit_layer(examples[usable], known, PASSES).model_copy(update={"trust": trust})
    return layer, under + trust * (tried - under)


def _best_trust(behaviours: Array, under: Array, tried: Array) -> float:
    """Choose the blending weight with the least log loss, after allowing a standard error for luck."""
    without, with_layer = (chances[np.arange(len(behaviours)), behaviours] + 1e-3 for chances in (under, tried))
    gains = np.log(1 + TRUSTS[:, None] * (with_layer / without - 1))
    proven = gains.mean(axis=1) - gains.std(axis=1) / math.sqrt(len(behaviours))
    return round(float(TRUSTS[proven.argmax()]), 2)
