"""Runs the forward filter over whole segments of track, with no fix released on the way."""

import numpy as np

from ethostream.models.compiled import Array, lean_kernel
from ethostream.models.parameters import SECOND
from ethostream.models.smoothing import forward_filter
from ethostream.models.smoothing.backward_pass import SmoothingBuffers
from ethostream.models.smoothing.parameters import SmootherSettings
from ethostream.models.smoothing.pending import HYPOTHESES, PENDING, place
from ethostream.models.smoothing.wild_fixes import SUSPICION


def as_pending(positions: Array, origins: Array) -> Array:
    """Make PENDING fixes of positions, each in the frame of the one whose index `origins` gives."""
    fixes = np.zeros(len(positions), PENDING)
    for name in set(PENDING.names or ()) & set(positions.dtype.names or ()):
        fixes[name] = positions[name]
    _project(fixes, origins)
    return fixes


def filtered(fixes: Array, fresh: Array, settings: SmootherSettings, work: SmoothingBuffers) -> tuple[Array, Array]:
    """Return each fix's log-likelihood, and the histories after the last. A `fresh` fix starts a segment, and has 0."""
    gains, histories = np.zeros(len(fixes)), np.zeros(HYPOTHESES, forward_filter.HISTORY)
    _filter(fixes, fresh, settings, histories, np.zeros(1, SUSPICION), work, gains)
    return gains, histories


@lean_kernel
def _project(fixes: Array, origins: Array) -> None:
    for index in range(len(fixes)):
        place(fixes[index], fixes[origins[index]]["raw_lon"], fixes[origins[index]]["raw_lat"])


@lean_kernel
def _filter(
    fixes: Array,
    fresh: Array,
    settings: SmootherSettings,
    histories: Array,
    suspicions: Array,
    work: SmoothingBuffers,
    gains: Array,
) -> None:
    for index in range(len(fixes)):
        fix = fixes[index]
        if fresh[index]:
            forward_filter.begin(histories, fix, settings, work.components)
        else:
            seconds, footing = (fix["time"] - fixes[index - 1]["time"]) / SECOND, forward_filter.UNSURE
            gains[index] = forward_filter.extend(
                histories, suspicions[0], fix, seconds, footing, settings, work.histories, work.components
            )
