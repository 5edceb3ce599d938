"""What the rules of one animal share: which signals are on, and the transitions that they write."""

import numpy as np

from ethostream.models.alerts.kinds import SIGNALS
from ethostream.models.compiled import Array, Record, kernel

REPORT = np.dtype(
    [
        ("animal", "i8"),
        ("time", "i8"),
        ("lon", "f8"),  # NaN in a sign of life
        ("lat", "f8"),
        ("radius_m", "f8"),
        ("good", "?"),  # by its HDOP and satellites
        ("daylight", "?"),
        ("dark", "?"),
        ("hauled_out", "?"),
        ("breach_m", "f8"),
        ("zone", "i8"),
        ("breach_kind", "f8"),
        ("battery_v", "f8"),
        ("battery_pct", "f8"),
    ]
)
"""A fix or a sign of life, with all that the rules ask about it."""

OUTSIDE, KEPT_OUT, LEFT_BEHIND = 0, 1, 2
"""The ways to be over a fence. They are stored."""

PLACE = np.dtype(
    [("on", "u1", SIGNALS), ("time", "i8"), ("lon", "f8"), ("lat", "f8"), ("fixes", "i8"), ("written", "i8")]
)
"""The state that all rules share: the signals that are on, the last new position, and a count of output rows."""


@kernel
def switch(
    place: Record, signal: int, on: bool, report: Record, began: int, value: float, limit: float, out: Array
) -> None:
    """Turn a signal on or off, and write a transition if that changes it."""
    if place["on"][signal] == on:
        return
    place["on"][signal] = on
    row = out[place["written"]]
    place["written"] += 1
    row["animal"], row["time"], row["signal"], row["opens"] = report["animal"], report["time"], signal, on
    row["began"], row["value"], row["limit"], row["zone"] = began, value, limit, report["zone"]
    if not np.isnan(report["lon"]):
        row["lon"], row["lat"] = report["lon"], report["lat"]
    else:
        row["lon"], row["lat"] = (place["lon"], place["lat"]) if place["fixes"] else (np.nan, np.nan)
