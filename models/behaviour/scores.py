"""Scores predictions against labels, and cross-validates the methods that a report compares."""

from typing import NamedTuple

import numpy as np

from ethostream.models.behaviour.classifier import Classifier
from ethostream.models.behaviour.examples import Examples
from ethostream.models.behaviour.features import FEATURES
from ethostream.models.behaviour.learning import learn
from ethostream.models.behaviour.parameters import BEHAVIOURS, RESTING
from ethostream.models.behaviour.tree import sized_by_cross_validation
from ethostream.models.compiled import Array

FOLDS = 3
CLASS_BORDERS, LEAST_CHANCE = (0.05, 0.2, 0.4, 0.6, 0.8), 1e-3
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


class Calibration(NamedTuple):
    """How well probabilities agree with labels."""

    log_loss: float
    error: float
    """The mean distance between a probability and the share of such rows that had the behaviour."""
    shares: Array
    """The mean probability of each behaviour, which is what a budget gives."""
    classes: Array
    """For each behaviour and class of probability: the rows, their mean probability, and the share that had it."""


def calibration(truths: Array, chances: Array) -> Calibration:
    """Compare probabilities with the true behaviour codes."""
    happened, classes = np.eye(len(BEHAVIOURS))[truths], np.zeros((len(BEHAVIOURS), len(CLASS_BORDERS) + 1, 3))
    for own, said, found in zip(classes, chances.T, happened.T, strict=True):
        np.add.at(own, np.digitize(said, CLASS_BORDERS), np.column_stack([np.ones(len(said)), said, found]))
    error = np.abs(classes[..., 1] - classes[..., 2]).sum() / chances.size
    classes[..., 1:] /= np.where(classes[..., :1] > 0, classes[..., :1], np.nan)
    log_loss = -np.log(np.maximum((chances * happened).sum(axis=1), LEAST_CHANCE)).mean()
    return Calibration(float(log_loss), float(error), chances.mean(axis=0), classes)


def folds_of(rows: Array) -> Array:
    """Assign rows to cross-validation folds by animal. A single animal's rows are split into runs of time."""
    animals, places = np.unique(rows["animal"], return_inverse=True)
    return places % FOLDS if len(animals) > 1 else np.arange(len(rows)) * FOLDS // len(rows)


def left_out(examples: Examples, classifier: Classifier) -> list[Array]:
    """Return the probabilities for the intervals and for the windows, each by what was learned from the other folds."""
    animals, times = (np.concatenate([each[name] for each in examples]) for name in ("animal", "time"))
    order, folds = np.lexsort((times, animals)), np.zeros(len(animals), int)
    folds[order] = folds_of(animals[order].view([("animal", "i8")]))
    found = [np.zeros((len(each), len(BEHAVIOURS))) for each in examples]
    for fold in np.unique(folds):
        held = np.split(folds == fold, [len(examples.intervals)])
        model = learn(Examples(*(each[~own] for each, own in zip(examples, held, strict=True))), classifier).model
        for each, own, chances in zip(examples, held, found, strict=True):
            chances[own] = classifier.chances(each[own], model)
    return found


def left_out_by_the_paper(examples: Array) -> Array:
    """Cross-validate the method of de Weerd et al. 2015: a tree on one step's length and turning angle."""
    folds, guesses = folds_of(examples), np.zeros(len(examples), int)
    values = examples["features"][:, PAPERS_FEATURES].astype(float)
    for held in (folds == fold for fold in np.unique(folds)):
        taught = ~held & examples["pure"]
        guesses[held] = sized_by_cross_validation(values[taught], examples["behaviour"][taught]).guess(values[held])
    return guesses
