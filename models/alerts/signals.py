"""What the rules of one animal share: which signals are on, and the transitions that they write."""

import numpy as np

from ethostream.models.alerts.episodes import CROSSINGS
from ethostream.models.alerts.kinds import SIGNALS
from ethostream.models.compiled import Array, Record, lean_kernel

REPORT = np.dtype(
    [
        ("animal", "i8"),
        ("time", "i8"),
        ("device", "i8"),
        ("lon", "f8"),  # NaN in a sign of life
        ("lat", "f8"),
        ("radius_m", "f8"),
        ("stated_m", "f8"),  # the error that the fix itself reports, or 0
        ("good", "?"),  # by its HDOP and satellites
        ("daylight", "?"),
        ("dark", "?"),
        ("hauled_out", "?"),
        ("housed", "?"),
        ("moved", "?"),  # a move says which zones keep it in
        ("underway", "?"),  # within a move's grace
        ("mortality", "u1"),
        ("sensor", "u1"),  # the motion sensor's verdict, or 0 if it has none
        ("still_since", "i8"),
        ("still_h", "f8"),
        ("breach_m", "f8", CROSSINGS),
        ("zones", "i8", CROSSINGS),
        ("battery_v", "f8"),
        ("battery_pct", "f8"),
    ]
)
"""A fix or a sign of life, with all that the rules ask about it."""

OUTSIDE, KEPT_OUT, LEFT_BEHIND = 0, 1, 2
"""The ways to be over a fence. They are stored."""

ACTIVE, QUIET, DOWN = 1, 2, 3
"""A motion sensor's stored verdicts: its animal has been up lately, has not, or has not stirred for too long."""

PLACE = np.dtype(
    [
        ("on", "u1", SIGNALS),
        ("time", "i8"),
        ("lon", "f8"),
        ("lat", "f8"),
        ("fixes", "i8"),
        ("housed", "i8"),  # the time of its last fix in housing
        ("put_down", "i8"),  # that of its first fix, or of its last jump
        ("started", "i8"),
        ("cleared", "i8", 4),
        ("digest", "i8"),
        ("written", "i8"),
    ]
)
"""The state that all rules share: the signals that are on, the last believed position, and a count of output rows."""


@lean_kernel
def write(place: Record, signal: int, on: bool, report: Record, began: int, out: Array) -> Record:
    """Write a transition at the last believed position, and give it for the rule to add its figures."""
    row = out[place["written"]]
    place["written"] += 1
    row["animal"], row["time"], row["signal"], row["opens"] = report["animal"], report["time"], signal, on
    row["began"], row["started"] = began, place["started"]
    row["lon"], row["lat"] = (place["lon"], place["lat"]) if place["fixes"] else (np.nan, np.nan)
    return row


@lean_kernel
def switch(
    place: Record, signal: int, on: bool, report: Record, began: int, value: float, limit: float, out: Array
) -> None:
    """Turn a signal on or off, and write a transition if that changes it."""
    if place["on"][signal] != on:
        place["on"][signal] = on
        row = write(place, signal, on, report, began, out)
        row["value"], row["limit"] = value, limit


@lean_kernel
def note_all_well(place: Record, kind: int, report: Record) -> None:
    """Note the first time at which a rule finds nothing, which ends an alert that an earlier state left open."""
    place["cleared"][kind] = place["cleared"][kind] or report["time"]
