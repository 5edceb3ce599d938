"""The smoother's account of a whole stretch of track at once: the gait before each fix, and each fix's error."""

from typing import NamedTuple

import numpy as np

from ethostream.models.compiled import Array
from ethostream.models.smoothing import backward_pass, forward_filter
from ethostream.models.smoothing.parameters import SmootherSettings
from ethostream.models.smoothing.pending import JUMP, gait_of
from ethostream.models.smoothing.segments import as_pending, filtered


class Account(NamedTuple):
    """What the most probable history says of each fix, and of the interval that leads to it."""

    gaits: Array
    speeds_m_s: Array
    memories_s: Array
    new_gait: Array
    error_variances: Array
    """Along the two axes of the fix's error: the Gaussian stand-in for its heavy tails, given all other fixes."""


def account_of(positions: Array, speeds_m_s: Array, settings: SmootherSettings) -> Account:
    """Explain POSITION rows that are no outliers and have no gap, given the gaits' speeds at each."""
    fixes = as_pending(positions, np.full(len(positions), len(positions) // 2))
    fixes["speeds_m_s"], work = speeds_m_s, backward_pass.workspace(len(fixes))
    _, histories = filtered(fixes, np.arange(len(fixes)) == 0, settings, work)
    backward_pass.trace(fixes, forward_filter.best(histories), work.nodes)
    backward_pass.smooth(histories[JUMP]["belief"], int(fixes["time"][0]), fixes, settings, work)
    backward_pass.reweigh(fixes, settings, work)

    hypotheses = work.nodes["account"]
    # The animal did get there, so a jump is its fastest gait.
    gaits = np.where(hypotheses == JUMP, settings.speeds_m_s.argmax(), [gait_of(each) for each in hypotheses.tolist()])
    speeds = speeds_m_s[np.arange(len(fixes)), gaits]
    new_gait = work.nodes["new_gait"] | (hypotheses == JUMP)
    return Account(gaits, speeds, settings.memories_s[gaits], new_gait, fixes["error_variance"])
