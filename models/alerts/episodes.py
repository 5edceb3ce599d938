"""An alert is an episode: it opens once, and closes when its cause ends."""

from typing import NamedTuple

import numpy as np

from ethostream.models.alerts.kinds import SIGNALS
from ethostream.models.compiled import Array

OPEN = 2**62
"""The closing time of an alert that has not closed."""

TRANSITION = np.dtype(
    [
        ("animal", "i8"),
        ("time", "i8"),
        ("signal", "u1"),
        ("opens", "?"),
        ("began", "i8"),  # when the cause began
        ("lon", "f8"),
        ("lat", "f8"),
        ("value", "f4"),
        ("limit", "f4"),
        ("zone", "i8"),
        ("matter", "i8"),  # tells apart the signals of one code that can be on together: a keep-out zone, or 0
        ("penned", "?"),  # it rests in housing, or where it was put down
        ("observed_h", "f4"),
        ("length", "f4"),  # of a spell of stillness, where 1 is the profile's least for an alert
        ("allowed", "f4"),  # the length that the animal's own history explains
        ("started", "i8"),  # the first report of the state that wrote it
    ]
)
"""A moment at which one of an animal's signals goes on or off."""

CROSSINGS = 3
"""The fences that an animal can be over at once: that of its keep-in zones, and those of two keep-out zones."""

STANDING = np.dtype(
    [
        *TRANSITION.descr[:2],
        ("digest", "i8"),  # changes with the animal's transitions
        *TRANSITION.descr[2:],
        ("fixed", "i8"),  # the time of its last new position, which is in `lon` and `lat`
        ("matters", "i8", CROSSINGS),
        ("out_m", "f4", CROSSINGS),
        ("over", "u1", CROSSINGS),
        ("on", "u1", SIGNALS),
        ("cleared", "i8", 4),  # by code, the first time since `started` at which a rule found all well; else 0
    ]
)
"""How an animal stands now. As a transition, it is the silence that opens if nothing more is heard."""


class Episode(NamedTuple):
    """One alert of one animal, as the rules give it. Its kind is a code."""

    animal: int
    kind: int
    opened: int
    """The time at which it could be known."""
    closed: int
    began: int
    lon: float
    lat: float
    reason: str
    urgent: bool = False
    zone: int = 0
    """The key of the keep-out zone that it is about, if any."""


def closings_of(transitions: Array) -> Array:
    """The time at which each transition's signal next goes off, for the same animal and matter."""
    order = np.lexsort((transitions["matter"], transitions["signal"], transitions["animal"]))
    ordered, count = transitions[["animal", "signal", "matter", "opens", "time"]][order], len(order)
    offs = np.append(np.flatnonzero(~ordered["opens"]), count)
    following = offs[np.searchsorted(offs, np.arange(count), "right")]
    found = ordered[np.minimum(following, count - 1)]
    same = np.all([following < count, *(found[key] == ordered[key] for key in ("animal", "signal", "matter"))], axis=0)
    closings = np.empty(count, np.int64)
    closings[order] = np.where(same, found["time"], OPEN)
    return closings
