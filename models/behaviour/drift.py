"""Detects concept drift, where new labels contradict earlier ones, by River's ADWIN on test-then-train errors."""

from typing import NamedTuple

import numpy as np

from ethostream.models.behaviour.online import guess_then_learn
from ethostream.models.compiled import Array
from ethostream.models.parameters import MINUTE

# Neighbouring intervals fail together, and a run of them would pass for a trend.
INDEPENDENT_AFTER = 10 * MINUTE
LEAST_EXAMPLES = 100
SIGNIFICANCE, CHECK_EVERY = 0.01, 8


class Drift(NamedTuple):
    """A fall in accuracy: when it most likely began, when it was detected, and the accuracy on either side."""

    since: int
    noticed: int
    accuracy_before: float
    accuracy_after: float


def latest_drift(examples: Array, baseline: Array) -> Drift | None:
    """Find the last fall in accuracy, if there is one. `baseline` has the predictions that need no labels."""
    slots = np.column_stack([examples["time"] // INDEPENDENT_AFTER, examples["animal"]])
    apart = np.unique(slots, axis=0, return_index=True)[1]
    if len(apart) < LEAST_EXAMPLES:
        return None
    from river.drift import ADWIN

    apart = apart[np.argsort(examples["time"][apart], kind="stable")]
    times = examples["time"][apart].tolist()
    right = guess_then_learn(examples[apart], baseline[apart]) == examples["behaviour"][apart]
    detector, found, start = ADWIN(SIGNIFICANCE, CHECK_EVERY), None, 0
    for index, hit in enumerate(right.tolist()):
        detector.update(float(hit))
        if detector.drift_detected:
            change = start + _likeliest_change(right[start : index + 1])
            before, after = float(right[start:change].mean()), float(right[change : index + 1].mean())
            if after < before:
                found = Drift(times[change], times[index], before, after)
            start = index + 1  # The detector starts afresh.
    return found


def _likeliest_change(values: Array) -> int:
    """Find the change point: the split with the most variance between its two parts."""
    before = np.arange(1, len(values))
    surplus = np.cumsum(values - values.mean())[:-1]
    return 1 + int(np.argmax(surplus**2 / (before * (len(values) - before))))
