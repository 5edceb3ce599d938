"""A surrogate model: a small decision tree, in metres and minutes, that approximates the classifier."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ethostream.models.behaviour.examples import are_windows
from ethostream.models.behaviour.features import RADII_M, SIDE_MINUTES, SIDES, WINDOWS
from ethostream.models.behaviour.motion_features import BAND_EDGES_HZ
from ethostream.models.behaviour.parameters import BEHAVIOURS
from ethostream.models.behaviour.scores import Scores, folds_of, score
from ethostream.models.behaviour.softmax import values_of
from ethostream.models.behaviour.tree import Tree, growth
from ethostream.models.behaviour.windows import COUNTS, OF_COUNTS, SAMPLES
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


def _readable_motion() -> Iterator[ReadableFeature]:
    yield ReadableFeature("vedba_g", "dynamic acceleration (VeDBA)", "g")
    yield ReadableFeature("jerk_g_per_s", "jerk", "g/s")
    yield ReadableFeature("tilt_rad", "the collar's tilting", "degrees", math.degrees(1))
    yield ReadableFeature("vertical_power", "the vertical part of the motion", "per cent", 100)
    for part in ("vertical", "horizontal"):
        for band, (low, high) in enumerate(pairwise(BAND_EDGES_HZ), 1):
            yield ReadableFeature(f"{part}_band_{band}", f"{part} motion at {low:g} to {high:g} Hz", "per cent", 100)


READABLE_FEATURES = tuple(_readable_features())
READABLE_OF_SENSORS = {
    SAMPLES: tuple(_readable_motion()),
    COUNTS: tuple(
        ReadableFeature(name, words, "times the border of rest")
        for name, words in zip(OF_COUNTS, ("the count", "the count before", "the mean of the last few"), strict=True)
    ),
}


def readable_features(rows: Array) -> tuple[ReadableFeature, ...]:
    """The features that a tree may use for intervals, or for the windows of one kind of sensor."""
    if not are_windows(rows):
        return READABLE_FEATURES
    return READABLE_OF_SENSORS[int(rows["sensor"][0])] + (READABLE_FEATURES if rows["observed"].all() else ())


def fit_surrogate(
    intervals: Array, predictions: Array, leaves: int, measures: Sequence[ReadableFeature] = READABLE_FEATURES
) -> tuple[Tree, Scores]:
    """Fit a tree to the classifier's predictions, and score its agreement with them on a fold that it has not seen."""
    sample = slice(None, None, len(intervals) // MOST_INTERVALS + 1)
    intervals, predictions = intervals[sample], predictions[sample]
    values = values_of(intervals, tuple(each.feature for each in measures)) * [each.factor for each in measures]
    # Thresholds are then as short as they are printed.
    values = np.array([float(f"{value:.2g}") for value in values.flat]).reshape(values.shape)
    held = folds_of(intervals) == 0
    # Else a small tree would spend no leaf on a rare behaviour.
    weights = 1 / np.sqrt(1 + np.bincount(predictions, minlength=len(BEHAVIOURS)))
    tree = list(growth(values[~held], predictions[~held], leaves, weights))[-1].simplified()
    return tree, score(predictions[held], tree.guess(values[held]))


def in_words(
    tree: Tree,
    measures: Sequence[ReadableFeature] = READABLE_FEATURES,
    noun: str = "intervals",
    total: int = 0,
    indent: str = "",
) -> Iterator[str]:
    """Yield the tree as indented lines of if and else."""
    total = total or int(tree.counts.sum())
    if not tree.branches:
        share, agreed = tree.counts.sum() / total, tree.counts.max() / tree.counts.sum()
        yield f"{indent}{BEHAVIOURS[tree.majority]} ({share:.0%} of {noun}; the model agrees on {agreed:.0%})"
        return
    measure = measures[tree.column]
    yield f"{indent}if {measure.words} is under {tree.threshold:g} {measure.unit}:"
    yield from in_words(tree.branches[0], measures, noun, total, indent + "    ")
    yield f"{indent}else:"
    yield from in_words(tree.branches[1], measures, noun, total, indent + "    ")
