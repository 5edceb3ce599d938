"""Scores predictions against labels, and cross-validates the methods that a report compares."""

from typing import NamedTuple

import numpy as np

from ethostream.models.behaviour.classifier import Classifier
from ethostream.models.behaviour.features import FEATURES
from ethostream.models.behaviour.learning import learn
from ethostream.models.behaviour.parameters import BEHAVIOURS, RESTING
from ethostream.models.behaviour.tree import sized_by_cross_validation
from ethostream.models.compiled import Array

FOLDS = 3
# Distance over time, so that a missed fix does not pass for a walk.
PAPERS_FEATURES = [FEATURES.index("step_m_per_min"), FEATURES.index("turn_cos")]


class Scores(NamedTuple):
    """How well predicted behaviours agree with labels."""

    confusion: Array
    """The confusion matrix: a row for each labelled behaviour, a column for each predicted one."""
    accuracy: float
    f1: Array
    """Each behaviour's F1; NaN for one that was neither labelled nor predicted."""
    macro_f1: float
    active_or_resting: float
    """The accuracy when walking and foraging count as one."""


def score(truths: Array, guesses: Array) -> Scores:
    """Compare predicted behaviour codes with the true ones."""
    kinds = len(BEHAVIOURS)
    confusion = np.bincount(kinds * truths.astype(int) + guesses, minlength=kinds**2).reshape(kinds, kinds)
    mentions = confusion.sum(axis=0) + confusion.sum(axis=1)
    f1 = np.divide(2 * confusion.diagonal(), mentions, out=np.full(kinds, np.nan), where=mentions > 0)
    coarse = np.mean((truths == RESTING) == (guesses == RESTING))
    return Scores(confusion, float(np.mean(truths == guesses)), f1, float(np.nanmean(f1)), float(coarse))


def folds_of(rows: Array) -> Array:
    """Assign rows to cross-validation folds by animal. A single animal's rows are split into runs of time."""
    animals, places = np.unique(rows["animal"], return_inverse=True)
    return places % FOLDS if len(animals) > 1 else np.arange(len(rows)) * FOLDS // len(rows)


def left_out(examples: Array, classifier: Classifier) -> Array:
    """Predict each example with a classifier that learned from the other folds."""
    folds, guesses = folds_of(examples), np.zeros(len(examples), int)
    for held in (folds == fold for fold in np.unique(folds)):
        guesses[held] = classifier.chances(examples[held], learn(examples[~held], classifier).model).argmax(axis=1)
    return guesses


def left_out_by_the_paper(examples: Array) -> Array:
    """Cross-validate the method of de Weerd et al. 2015: a tree on one step's length and turning angle."""
    folds, guesses = folds_of(examples), np.zeros(len(examples), int)
    values = examples["features"][:, PAPERS_FEATURES].astype(float)
    for held in (folds == fold for fold in np.unique(folds)):
        taught = ~held & examples["pure"]
        guesses[held] = sized_by_cross_validation(values[taught], examples["behaviour"][taught]).guess(values[held])
    return guesses
