"""An alert is an episode: it opens once, and closes when its cause ends."""

from typing import NamedTuple

import numpy as np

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
    ]
)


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
