"""Ends the signals that an earlier state of the watch left on.

Under retention, a new profile or `state_version` starts the watch afresh, and the transitions from before the horizon
stay. The new state knows nothing of them, so it may never write the transition that would end one.
"""

import numpy as np

from ethostream.models.alerts.episodes import OPEN
from ethostream.models.alerts.kinds import BATTERY, FENCE, IMMOBILE, OVER_FENCE, RESTING, STILL
from ethostream.models.alerts.signals import KEPT_OUT
from ethostream.models.compiled import Array, Record

SUCCESSORS = {IMMOBILE: RESTING, STILL: RESTING, OVER_FENCE: FENCE}
"""The signal that is on for as long as another's cause lasts."""
CLEARED_AS = {FENCE: FENCE, RESTING: IMMOBILE, BATTERY: BATTERY}


def handed_over(transitions: Array, closings: Array, standings: Array) -> Array:
    """The closings, with those of the signals that an earlier state left on. Standings are in the order of animal."""
    if not len(standings):
        return closings
    at = np.minimum(np.searchsorted(standings["animal"], transitions["animal"]), len(standings) - 1)
    inherited = (standings["animal"][at] == transitions["animal"]) & (
        standings["started"][at] != transitions["started"]
    )
    mended, stops = closings.copy(), np.searchsorted(transitions["animal"], transitions["animal"], "right")
    for index in np.flatnonzero(inherited & transitions["opens"]).tolist():
        later = np.arange(index + 1, stops[index])
        if closings[index] > transitions["time"][later[inherited[later]]].max(initial=transitions["time"][index]):
            own = later[~inherited[later]]
            mended[index] = _ending(transitions[index], transitions[own], closings[own], standings[at[index]])
    return mended


def _ending(opening: Record, later: Array, closings: Array, standing: Record) -> int:
    """When the present state, with its transitions and their closings, shows an opening's cause to be over."""
    signal = SUCCESSORS.get(int(opening["signal"]), int(opening["signal"]))
    if signal in CLEARED_AS and (cleared := int(standing["cleared"][CLEARED_AS[signal]]) or OPEN) > opening["time"]:
        return cleared
    matter = opening["zone"] if signal == FENCE and opening["limit"] == KEPT_OUT else 0
    for first in np.flatnonzero((later["signal"] == signal) & (later["matter"] == matter))[:1].tolist():
        if not later["opens"][first]:
            return int(later["time"][first])
        return int(closings[first] if later["began"][first] <= opening["time"] else opening["time"])
    is_on = standing["over"][standing["matters"] == matter].any() if signal == FENCE else standing["on"][signal]
    return OPEN if is_on else int(opening["time"])
