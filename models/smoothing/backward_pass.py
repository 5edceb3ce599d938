"""The backward look: a Kalman smoother over the pending fixes, along the best history's accounts of them."""

from typing import NamedTuple

import numpy as np

from ethostream.models import kalman
from ethostream.models.compiled import Array, Record, kernel
from ethostream.models.fix_error import COMPONENTS, weigh
from ethostream.models.parameters import SECOND
from ethostream.models.smoothing import motion
from ethostream.models.smoothing.forward_filter import HISTORY
from ethostream.models.smoothing.parameters import SmootherSettings
from ethostream.models.smoothing.pending import ACCOUNTS, JUMP, gait_of, is_wild, reading, scale_squared, start_at

NODE = np.dtype(
    [
        ("predicted", kalman.BELIEF),
        ("filtered", kalman.BELIEF),
        ("smoothed", kalman.BELIEF),
        ("reach", "f8"),
        ("decay", "f8"),
        ("account", "i8"),
        ("new_gait", "?"),
    ],
    align=True,
)


class SmoothingBuffers(NamedTuple):
    nodes: Array
    histories: Array
    matrices: Array
    components: Array


def workspace(capacity: int) -> SmoothingBuffers:
    return SmoothingBuffers(
        np.zeros(capacity, NODE), np.zeros(ACCOUNTS + 1, HISTORY), np.zeros((2, 4, 4)), np.zeros(COMPONENTS)
    )


@kernel
def trace(pending: Array, newest_account: int, nodes: Array) -> None:
    """Note one history's account of each pending fix."""
    account = newest_account
    for index in range(len(pending) - 1, -1, -1):
        parent = pending[index]["parents"][account]
        nodes[index]["account"] = account
        nodes[index]["new_gait"] = parent == JUMP or gait_of(parent) != gait_of(account)
        account = parent


@kernel
def smooth(
    anchor: Record, anchor_time: int, pending: Array, settings: SmootherSettings, work: SmoothingBuffers
) -> None:
    """Fill the traced nodes. `anchor` is the filtered belief at the last fix that was released."""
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
                gauge, value = reading(fix, axis)
                kalman.observe(node["filtered"], gauge, value, fix["error_variance"][axis])

    for index in range(len(pending) - 1, -1, -1):
        kalman.assign(nodes[index]["smoothed"], nodes[index]["filtered"])
        if index + 1 < len(pending) and nodes[index + 1]["account"] != JUMP:
            later = nodes[index + 1]
            kalman.smooth_back(
                nodes[index]["smoothed"], later["predicted"], later["smoothed"], later["reach"], later["decay"],
                work.matrices,
            )  # fmt: skip


@kernel
def reweigh(pending: Array, settings: SmootherSettings, work: SmoothingBuffers) -> None:
    """Weigh each believed fix by its distance from where all the other fixes put the animal."""
    for index in range(len(pending)):
        fix, node = pending[index], work.nodes[index]
        if not is_wild(node["account"]):
            for axis in range(2):
                residual, variance = left_out(node["smoothed"], fix, axis)
                weights = settings.mixtures[fix["error_kind"], axis]
                _, fresh = weigh(residual, variance, scale_squared(fix, axis), weights, work.components)
                fix["error_variance"][axis] = fresh


@kernel
def left_out(smoothed: Record, fix: Record, axis: int) -> tuple[float, float]:
    """The fix's residual, and the estimate's variance, had the smoother not seen this fix."""
    gauge, value = reading(fix, axis)
    expected, variance = kalman.expect(smoothed, gauge)
    others = max(1.0 - variance / fix["error_variance"][axis], 1e-9)
    return (value - expected) / others, variance / others
