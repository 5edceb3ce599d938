"""The backward pass: a Rauch-Tung-Striebel smoother over the pending fixes, under the best history's hypotheses."""

from typing import NamedTuple

import numpy as np

from ethostream.models import kalman
from ethostream.models.compiled import Array, Record, lean_kernel
from ethostream.models.fix_error import COMPONENTS, equivalent_variance
from ethostream.models.parameters import SECOND
from ethostream.models.smoothing import motion
from ethostream.models.smoothing.forward_filter import HISTORY
from ethostream.models.smoothing.parameters import SmootherSettings
from ethostream.models.smoothing.pending import (
    HYPOTHESES,
    JUMP,
    axis_observation,
    gait_of,
    is_wild,
    scale_squared,
    start_at,
)

NODE = np.dtype(
    [
        ("predicted", kalman.BELIEF),
        ("filtered", kalman.BELIEF),
        ("smoothed", kalman.BELIEF),
        ("reach", "f8"),
        ("decay", "f8"),
        ("account", "i8"),  # the hypothesis about the fix
        ("new_gait", "?"),
    ],
    align=True,
)


class SmoothingBuffers(NamedTuple):
    """Scratch arrays for the forward filter and the backward pass."""

    nodes: Array
    histories: Array
    matrices: Array
    components: Array


def workspace(capacity: int) -> SmoothingBuffers:
    """Allocate the scratch arrays for up to `capacity` pending fixes."""
    return SmoothingBuffers(
        np.zeros(capacity, NODE), np.zeros(HYPOTHESES + 1, HISTORY), np.zeros((2, 4, 4)), np.zeros(COMPONENTS)
    )


@lean_kernel
def trace(pending: Array, newest_hypothesis: int, nodes: Array) -> None:
    """Trace one history back from the newest fix, and note its hypothesis for each pending fix in `nodes`."""
    hypothesis = newest_hypothesis
    for index in range(len(pending) - 1, -1, -1):
        parent = pending[index]["parents"][hypothesis]
        nodes[index]["account"] = hypothesis
        nodes[index]["new_gait"] = parent == JUMP or gait_of(parent) != gait_of(hypothesis)
        hypothesis = parent


@lean_kernel
def smooth(
    anchor: Record, anchor_time: int, pending: Array, settings: SmootherSettings, work: SmoothingBuffers
) -> None:
    """Filter and then smooth over the traced nodes.

    `anchor` is the filtered belief at the last fix that was released.
    """
    nodes = work.nodes
    for index in range(len(pending)):
        fix, node = pending[index], nodes[index]
        if node["account"] == JUMP:
            start_at(node["predicted"], fix)
        else:
            gait = gait_of(node["account"])
            seconds = (fix["time"] - (pending[index - 1]["time"] if index else anchor_time)) / SECOND
            move = motion.step(seconds, fix["speeds_m_s"][gait], settings.memories_s[gait])
            kalman.assign(node["predicted"], nodes[index - 1]["filtered"] if index else anchor)
            motion.predict(node["predicted"], move, node["new_gait"])
            node["reach"], node["decay"] = (0.0, 0.0) if node["new_gait"] else (move[0], move[1])
        kalman.assign(node["filtered"], node["predicted"])
        if not is_wild(node["account"]):
            for axis in range(2):
                observation_row, value = axis_observation(fix, axis)
                kalman.update(node["filtered"], observation_row, value, fix["error_variance"][axis])

    for index in range(len(pending) - 1, -1, -1):
        kalman.assign(nodes[index]["smoothed"], nodes[index]["filtered"])
        if index + 1 < len(pending) and nodes[index + 1]["account"] != JUMP:
            later = nodes[index + 1]
            kalman.smooth_back(
                nodes[index]["smoothed"], later["predicted"], later["smoothed"], later["reach"], later["decay"],
                work.matrices,
            )  # fmt: skip


@lean_kernel
def reweigh(pending: Array, settings: SmootherSettings, work: SmoothingBuffers) -> None:
    """Reset the error variance of each fix that is not wild, by its distance from where the others put the animal."""
    for index in range(len(pending)):
        fix, node = pending[index], work.nodes[index]
        if not is_wild(node["account"]):
            for axis in range(2):
                residual, variance = leave_one_out(node["smoothed"], fix, axis)
                weights = settings.mixtures[fix["error_kind"], axis]
                _, fresh = equivalent_variance(residual, variance, scale_squared(fix, axis), weights, work.components)
                fix["error_variance"][axis] = fresh


@lean_kernel
def leave_one_out(smoothed: Record, fix: Record, axis: int) -> tuple[float, float]:
    """Return the fix's residual, and the estimate's variance, had the smoother not seen this fix."""
    observation_row, value = axis_observation(fix, axis)
    expected, variance = kalman.predict_observation(smoothed, observation_row)
    others = max(1.0 - variance / fix["error_variance"][axis], 1e-9)
    return (value - expected) / others, variance / others
