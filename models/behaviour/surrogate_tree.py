"""A small tree, in metres and minutes, that mimics the classifier."""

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


class Measure(NamedTuple):
    feature: str
    words: str
    unit: str
    factor: float = 1.0


def _measures() -> Iterator[Measure]:
    yield Measure("noise_m", "the collar's noise", "m")
    for window in WINDOWS:
        around = f"the {window.removesuffix('min')} min around"
        yield Measure(f"net_m_per_min_{window}", f"ground gained in {around}", "m/min")
        yield Measure(f"path_m_per_min_{window}", f"speed along the path in {around}", "m/min")
        yield Measure(f"gyration_m_{window}", f"spread of the fixes in {around}", "m")
        yield Measure(f"shift_m_{window}", f"shift between the halves of {around}", "m")
    for minutes in SIDE_MINUTES:
        for side in SIDES:
            yield Measure(f"net_m_per_min_{minutes}min_{side}", f"ground gained in the {minutes} min {side}", "m/min")
    for radius in RADII_M:
        yield Measure(f"stay_share_{radius}m", f"the stay within {radius} m", "min of the hour", MINUTES_IN_SIGHT)


MEASURES = tuple(_measures())


def fit_surrogate(intervals: Array, verdicts: Array, leaves: int) -> tuple[Tree, Scores]:
    """The tree, and how it agrees with the verdicts on a fold that it has not seen."""
    sample = slice(None, None, len(intervals) // MOST_INTERVALS + 1)
    intervals, verdicts = intervals[sample], verdicts[sample]
    columns = [FEATURES.index(measure.feature) for measure in MEASURES]
    values = intervals["features"][:, columns] * np.array([measure.factor for measure in MEASURES])
    # Thresholds are then as short as they are printed.
    values = np.array([float(f"{value:.2g}") for value in values.flat]).reshape(values.shape)
    held = folds_of(intervals) == 0
    # Else a small tree would spend no leaf on a rare behaviour.
    weights = 1 / np.sqrt(1 + np.bincount(verdicts, minlength=len(BEHAVIOURS)))
    tree = list(growth(values[~held], verdicts[~held], leaves, weights))[-1].simplified()
    return tree, score(verdicts[held], tree.guess(values[held]))


def in_words(tree: Tree, total: int = 0, indent: str = "") -> Iterator[str]:
    total = total or int(tree.counts.sum())
    if not tree.branches:
        share, agreed = tree.counts.sum() / total, tree.counts.max() / tree.counts.sum()
        yield f"{indent}{BEHAVIOURS[tree.verdict]} ({share:.0%} of intervals; the model agrees on {agreed:.0%})"
        return
    measure = MEASURES[tree.column]
    yield f"{indent}if {measure.words} is under {tree.threshold:g} {measure.unit}:"
    yield from in_words(tree.branches[0], total, indent + "    ")
    yield f"{indent}else:"
    yield from in_words(tree.branches[1], total, indent + "    ")
