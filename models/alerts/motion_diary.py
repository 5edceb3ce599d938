"""Sums a motion sensor's windows by the hour, and follows how long it has shown no movement at all.

A living animal stirs even at rest, so a sensor that lies still tells of a death or a lost collar within hours,
wherever the animal is and whatever its fixes show.
"""

import math

import numpy as np

from ethostream.models.alerts.diary import ENTRY
from ethostream.models.alerts.signals import ACTIVE, DOWN, QUIET
from ethostream.models.behaviour.parameters import RESTING
from ethostream.models.behaviour.windows import COUNTS
from ethostream.models.compiled import Array, Record, kernel
from ethostream.models.parameters import DAY, HOUR

SENSED_HOUR = np.dtype(
    [
        ("animal", "i8"),
        ("time", "i8"),  # the end of the hour, which is when it is known
        ("end", "i8"),  # until when the watch may go by it
        ("sensed_h", "f8"),
        ("active_h", "f8"),
        ("verdict", "u1"),
        ("still_since", "i8"),
        ("still_h", "f8"),
    ]
)
DIARY = np.dtype(
    [
        ("hour", "i8"),  # the end of the open hour; 0 if there is none
        ("sensed_h", "f8"),
        ("active_h", "f8"),
        ("moved_h", "f8"),
        ("patience", "f8"),
        ("still_since", "i8"),
        ("still_h", "f8"),
        ("longest_h", "f8"),  # of the spells of stillness that it has risen from
        ("last_active", "i8"),
    ]
)
HOLDS_FOR = 8 * HOUR
STIRRING_SHARE, ACTIVE_SHARE = 0.03, 0.1
"""The shares of an hour that show an animal to be alive, and to be up. A nudge from another shows neither."""
ACTIVE_WITHIN = 12 * HOUR
PATIENCE_WITH_COUNTS = 2.0
"""Counts are coarse, and a sleeping animal's can be 0 for hours."""
TIMES_LONGEST, MOST_TIMES, HALF_LIFE = 1.5, 3.0, 60 * DAY

WATCHED_HOUR = np.dtype([*ENTRY.descr, ("sensed_h", "f8"), ("sensed_active_h", "f8")])
"""An hour of the diary with the sensor's. If no interval was observed in it, its place is NaN."""


def advance(diaries: Array, bounds: Array, windows: Array, still_h: float) -> Array:
    """Take in windows, and return the hours that are over. A sensor is called still after `still_h` at the least."""
    firsts, lasts = windows["time"] // HOUR, (windows["end"] - 1) // HOUR
    out = np.zeros((lasts - firsts).sum() + np.count_nonzero(firsts[1:] != lasts[:-1]) + len(diaries), SENSED_HOUR)
    return out[: _advance(diaries, bounds, windows, still_h, out)]


@kernel
def _advance(diaries: Array, bounds: Array, windows: Array, still_h: float, out: Array) -> int:
    written = 0
    for animal in range(len(diaries)):
        diary = diaries[animal]
        for window in windows[bounds[animal] : bounds[animal + 1]]:
            for start in range(window["time"] // HOUR * HOUR, window["end"], HOUR):
                if diary["hour"] and diary["hour"] != start + HOUR:
                    _close(diary, window["animal"], still_h, out[written])
                    written += 1
                diary["hour"] = start + HOUR
                if not math.isnan(window["chances"][RESTING]):
                    hours = (min(window["end"], start + HOUR) - max(window["time"], start)) / HOUR
                    diary["sensed_h"] += hours
                    diary["active_h"] += hours * (1 - window["chances"][RESTING])
                    diary["moved_h"] += hours * window["moved"]
                    diary["patience"] = PATIENCE_WITH_COUNTS if window["sensor"] == COUNTS else 1.0
    return written


@kernel
def _close(diary: Record, animal: int, still_h: float, row: Record) -> None:
    time, sensed, least = diary["hour"], diary["sensed_h"], still_h * max(diary["patience"], 1.0)
    diary["longest_h"] *= 0.5 ** (sensed * HOUR / HALF_LIFE)
    if diary["moved_h"] > STIRRING_SHARE * sensed:
        # A collar that lay for days was off its animal, and teaches nothing of the animal's sleep.
        if diary["still_h"] <= MOST_TIMES * least:
            diary["longest_h"] = max(diary["longest_h"], diary["still_h"])
        diary["still_h"] = 0.0
    else:
        diary["still_since"] = diary["still_since"] if diary["still_h"] else time - HOUR
        diary["still_h"] += sensed
    if diary["active_h"] > ACTIVE_SHARE * sensed and not diary["still_h"]:
        diary["last_active"] = time

    is_down = diary["still_h"] >= max(least, min(TIMES_LONGEST * diary["longest_h"], MOST_TIMES * least))
    row["verdict"] = DOWN if is_down else ACTIVE if time - diary["last_active"] < ACTIVE_WITHIN else QUIET
    row["animal"], row["time"], row["end"] = animal, time, time + HOLDS_FOR
    row["sensed_h"], row["active_h"] = sensed, diary["active_h"]
    row["still_since"], row["still_h"] = diary["still_since"], diary["still_h"]
    diary["sensed_h"] = diary["active_h"] = diary["moved_h"] = 0.0


@kernel
def note_verdicts(reports: Array, hours: Array) -> None:
    """Give each of the watch's reports the verdict of its animal's last hour, if that still holds."""
    passed = 0
    for report in reports:
        while passed < len(hours) and (hours[passed]["animal"], hours[passed]["time"]) <= (
            report["animal"],
            report["time"],
        ):
            passed += 1
        last = hours[passed - 1]
        if passed and last["animal"] == report["animal"] and report["time"] < last["end"]:
            report["sensor"], report["still_since"], report["still_h"] = (
                last["verdict"],
                last["still_since"],
                last["still_h"],
            )


def with_sensed(hours: Array, sensed: Array) -> Array:
    """Join the diary's hours and the sensor's, as WATCHED_HOUR rows in the order of animal and time."""
    rows = np.zeros(len(hours) + len(sensed), WATCHED_HOUR)
    rows[list(ENTRY.names or ())][: len(hours)] = hours
    if not len(sensed):
        return rows
    added = rows[len(hours) :]
    added["animal"], added["time"], added["end"] = sensed["animal"], sensed["time"] - HOUR, sensed["time"]
    added["sensed_h"], added["sensed_active_h"] = sensed["sensed_h"], sensed["active_h"]
    added["lon"] = added["lat"] = np.nan
    rows = rows[np.lexsort((rows["time"], rows["animal"]))]
    again = np.flatnonzero((np.diff(rows["animal"]) == 0) & (np.diff(rows["time"]) == 0)) + 1
    for name in ("sensed_h", "sensed_active_h"):
        rows[name][again - 1] = rows[name][again]
    return np.delete(rows, again)
