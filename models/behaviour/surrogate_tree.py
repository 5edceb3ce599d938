"""A surrogate model: a small decision tree, in metres and minutes, that approximates the classifier."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ethostream.models.behaviour.features import FEATURES, RADII_M, SIDE_MINUTES, SIDES, WINDOWS
from ethostream.models.behaviour.parameters import BEHAVIOURS
from ethostream.models.behaviour.scores import Scores, folds_of, score
from ethostream.models.behaviour.tree import Tree, growth
from ethostream.models.compiled import Array

MOST_INTERVALS = 15_000
MINUTES_IN_SIGHT = 60


class ReadableFeature(NamedTuple):
    """A feature that the tree may split on, with its wording, its unit and the factor that converts to that unit."""

    feature: str
    words: str
    unit: str
    factor: float = 1.0


def _readable_features() -> Iterator[ReadableFeature]:
    yield ReadableFeature("noise_m", "the collar's noise", "m")
    for window in WINDOWS:
        around = f"the {window.removesuffix('min')} min around"
        yield ReadableFeature(f"net_m_per_min_{window}", f"ground gained in {around}", "m/min")
        yield ReadableFeature(f"path_m_per_min_{window}", f"speed along the path in {around}", "m/min")
        yield ReadableFeature(f"gyration_m_{window}", f"spread of the fixes in {around}", "m")
        yield ReadableFeature(f"shift_m_{window}", f"shift between the halves of {around}", "m")
    for minutes in SIDE_MINUTES:
        for side in SIDES:
            yield ReadableFeature(
                f"net_m_per_min_{minutes}min_{side}", f"ground gained in the {minutes} min {side}", "m/min"
            )
    for radius in RADII_M:
        yield ReadableFeature(
            f"stay_share_{radius}m", f"the stay within {radius} m", "min of the hour", MINUTES_IN_SIGHT
        )


READABLE_FEATURES = tuple(_readable_features())


def fit_surrogate(intervals: Array, predictions: Array, leaves: int) -> tuple[Tree, Scores]:
    """Fit a tree to the classifier's predictions, and score its agreement with them on a fold that it has not seen."""
    sample = slice(None, None, len(intervals) // MOST_INTERVALS + 1)
    intervals, predictions = intervals[sample], predictions[sample]
    columns = [FEATURES.index(measure.feature) for measure in READABLE_FEATURES]
    values = intervals["features"][:, columns] * np.array([measure.factor for measure in READABLE_FEATURES])
    # Thresholds are then as short as they are printed.
    values = np.array([float(f"{value:.2g}") for value in values.flat]).reshape(values.shape)
    held = folds_of(intervals) == 0
    # Else a small tree would spend no leaf on a rare behaviour.
    weights = 1 / np.sqrt(1 + np.bincount(predictions, minlength=len(BEHAVIOURS)))
    tree = list(growth(values[~held], predictions[~held], leaves, weights))[-1].simplified()
    return tree, score(predictions[held], tree.guess(values[held]))


def in_words(tree: Tree, total: int = 0, indent: str = "") -> Iterator[str]:
    """Yield the tree as indented lines of if and else."""
    total = total or int(tree.counts.sum())
    if not tree.branches:
        share, agreed = tree.counts.sum() / total, tree.counts.max() / tree.counts.sum()
        yield f"{indent}{BEHAVIOURS[tree.majority]} ({share:.0%} of intervals; the model agrees on {agreed:.0%})"
        return
    measure = READABLE_FEATURES[tree.column]
    yield f"{indent}if {measure.words} is under {tree.threshold:g} {measure.unit}:"
    yield from in_words(tree.branches[0], total, indent + "    ")
    yield f"{indent}else:"
    yield from in_words(tree.branches[1], total, indent + "    ")
