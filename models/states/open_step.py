"""Buffers the fixes of a step until a later fix closes it. If there are too many, the closest are pooled."""

import math

import numpy as np

from ethostream.models.compiled import Array, Record, lean_kernel
from ethostream.models.fix_error import GPS, OBSERVATION_FIELDS, copy_observation
from ethostream.models.geodesy import from_local, to_local
from ethostream.models.states import ancillary
from ethostream.models.states.parameters import TrackerSettings

SIGHTING = np.dtype(
    [("animal", "i8"), ("time", "i8"), *OBSERVATION_FIELDS, ("end", "i8"), ("p_resting", "f8"), ("carried", "?")]
)
"""The tracker's input, a raw fix.

Where `end` is later than `time`, the classifier has given the time between a chance of resting.
"""

# The time comes last, or numba would take records that merely start with these fields for this kind, and warn.
BUFFERED = np.dtype([*OBSERVATION_FIELDS, ("time", "i8")])
TRACK = np.dtype(
    [
        ("sensors", ancillary.SENSORS),
        ("open_step", "i8"),  # its number
        ("last_time", "i8"),
        ("buffered", "i8"),
        ("unread", "i8"),  # closed steps whose states have not been released; none until a segment's first has closed
        ("origin_lon", "f8"),
        ("origin_lat", "f8"),
    ]
)


@lean_kernel
def take_in(track: Record, buffer: Array, sighting: Record, start: int, settings: TrackerSettings) -> None:
    """Add a fix, and the classifier's interval that starts at it, to the open step, which began at `start`."""
    sensors = track["sensors"]
    ancillary.credit_interval(sensors, start, sighting["time"], settings.step)
    sensors["interval_start"], sensors["interval_end"] = sighting["time"], sighting["end"]
    sensors["interval_resting"] = sighting["p_resting"]

    copy_observation(buffer[track["buffered"]], sighting)
    track["last_time"] = sighting["time"]
    track["buffered"] += 1
    if track["buffered"] == len(buffer):
        _pool_closest(buffer)
        track["buffered"] -= 1


@lean_kernel
def _pool_closest(buffer: Array) -> None:
    """Merge the two fixes that are nearest in time: into their weighted mean for GPS, else into the more precise."""
    at = 0
    for index in range(len(buffer) - 1):
        if buffer[index + 1]["time"] - buffer[index]["time"] < buffer[at + 1]["time"] - buffer[at]["time"]:
            at = index
    fix, other = buffer[at], buffer[at + 1]
    share = error_area(fix) / (error_area(fix) + error_area(other))
    if fix["error_kind"] == GPS and other["error_kind"] == GPS:
        east, north = to_local(fix["raw_lon"], fix["raw_lat"], other["raw_lon"], other["raw_lat"])
        fix["raw_lon"], fix["raw_lat"] = from_local(fix["raw_lon"], fix["raw_lat"], share * east, share * north)
        fix["time"] += int(share * (other["time"] - fix["time"]))
        for axis in range(2):
            fix["error_scale_m"][axis] *= math.sqrt(1 - share)
    elif share > 0.5:
        buffer[at] = buffer[at + 1]
    for index in range(at + 1, len(buffer) - 1):
        buffer[index] = buffer[index + 1]


@lean_kernel
def error_area(fix: Record) -> float:
    """Return the product of the fix's two error scales, in square metres."""
    return float(fix["error_scale_m"][0]) * float(fix["error_scale_m"][1])
