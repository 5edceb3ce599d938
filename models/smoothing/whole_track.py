"""The smoother's account of a whole stretch of track at once: the gait before each fix, and each fix's error."""

from typing import NamedTuple

import numpy as np

from ethostream.models.compiled import Array, kernel
from ethostream.models.parameters import SECOND
from ethostream.models.smoothing import backward_pass, forward_filter
from ethostream.models.smoothing.backward_pass import SmoothingBuffers
from ethostream.models.smoothing.parameters import SmootherSettings
from ethostream.models.smoothing.pending import HYPOTHESES, JUMP, PENDING, gait_of, place
from ethostream.models.smoothing.wild_fixes import SUSPICION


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
    fixes = np.zeros(len(positions), PENDING)
    for name in set(PENDING.names or ()) & set(positions.dtype.names or ()):
        fixes[name] = positions[name]
    fixes["speeds_m_s"] = speeds_m_s
    histories, work = np.zeros(HYPOTHESES, forward_filter.HISTORY), backward_pass.workspace(len(fixes))
    _filter(fixes, histories, np.zeros(1, SUSPICION), settings, work)
    backward_pass.trace(fixes, forward_filter.best(histories), work.nodes)
    backward_pass.smooth(histories[JUMP]["belief"], int(fixes["time"][0]), fixes, settings, work)
    backward_pass.reweigh(fixes, settings, work)

    hypotheses = work.nodes["account"]
    # The animal did get there, so a jump is its fastest gait.
    gaits = np.where(hypotheses == JUMP, settings.speeds_m_s.argmax(), [gait_of(each) for each in hypotheses.tolist()])
    speeds = speeds_m_s[np.arange(len(fixes)), gaits]
    new_gait = work.nodes["new_gait"] | (hypotheses == JUMP)
    return Account(gaits, speeds, settings.memories_s[gaits], new_gait, fixes["error_variance"])


@kernel
def _filter(
    fixes: Array, histories: Array, suspicions: Array, settings: SmootherSettings, work: SmoothingBuffers
) -> None:
    middle = fixes[len(fixes) // 2]
    for fix in fixes:
        place(fix, middle["raw_lon"], middle["raw_lat"])
    forward_filter.begin(histories, fixes[0], settings, work.components)
    for index in range(1, len(fixes)):
        seconds = (fixes[index]["time"] - fixes[index - 1]["time"]) / SECOND
        forward_filter.extend(
            histories,
            suspicions[0],
            fixes[index],
            seconds,
            forward_filter.UNSURE,
            settings,
            work.histories,
            work.components,
        )
