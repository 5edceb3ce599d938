"""Sums each animal's intervals by the hour, which is what comparisons within a herd work on."""

import numpy as np

from ethostream.models.behaviour.parameters import RESTING
from ethostream.models.compiled import Array, Record, lean_kernel
from ethostream.models.parameters import HOUR

ENTRY = np.dtype(
    [
        ("animal", "i8"),
        ("time", "i8"),
        ("end", "i8"),
        ("observed_h", "f8"),
        ("active_h", "f8"),
        ("distance_m", "f8"),
        ("lon", "f8"),
        ("lat", "f8"),
    ]
)
"""An animal's state is its open hour. All zeros is none."""


def advance(open_hours: Array, bounds: Array, intervals: Array, finish: bool) -> Array:
    seen = ~np.isnan(intervals["chances"][:, RESTING])
    out = np.zeros((seen * (intervals["end"] // HOUR - intervals["time"] // HOUR + 1)).sum() + len(open_hours), ENTRY)
    return out[: _advance(open_hours, bounds, intervals, finish, out)]


@lean_kernel
def _advance(open_hours: Array, bounds: Array, intervals: Array, finish: bool, out: Array) -> int:
    written = 0
    for animal in range(len(open_hours)):
        hour = open_hours[animal]
        for interval in intervals[bounds[animal] : bounds[animal + 1]]:
            if np.isnan(interval["chances"][RESTING]):
                continue
            for start in range(interval["time"] // HOUR * HOUR, interval["end"], HOUR):
                if hour["end"] and hour["time"] != start:
                    out[written] = hour
                    written += 1
                _credit(hour, interval, start)
        if finish and hour["end"]:
            out[written] = hour
            written += 1
    return written


@lean_kernel
def _credit(hour: Record, interval: Record, start: int) -> None:
    if hour["end"] != start + HOUR:
        hour["animal"], hour["time"], hour["end"] = interval["animal"], start, start + HOUR
        hour["observed_h"] = hour["active_h"] = hour["distance_m"] = 0.0
    shared = min(interval["end"], start + HOUR) - max(interval["time"], start)
    hour["observed_h"] += shared / HOUR
    hour["active_h"] += shared / HOUR * (1 - interval["chances"][RESTING])
    hour["distance_m"] += shared / (interval["end"] - interval["time"]) * interval["distance_m"]
    hour["lon"], hour["lat"] = interval["raw_lon"], interval["raw_lat"]
