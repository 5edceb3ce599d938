"""Decides which fixes the watch believes. It reads them raw, so that no rule waits for the smoother's lag.

A fix that the animal could reach by itself is believed at once. Any other is doubted until more follow from it: a few
if a vehicle could have made the jump, and many if nothing could. A repeated position never counts as one more.
"""

import math

import numpy as np

from ethostream.models.compiled import Record, lean_kernel
from ethostream.models.geodesy import distance_m
from ethostream.models.parameters import HOUR, MINUTE, SECOND

FAILED, REPEATED, DOUBTED, FIRST, WALKED, JUMPED = range(6)
"""The verdicts on a report. From FIRST on, it is believed."""

VEHICLE_M_S = 35.0
SPRINT_S = 120.0
"""An animal keeps its top speed for minutes, not for half an hour."""
FIXES_IF_POSSIBLE, TIME_IF_POSSIBLE = 3, 2 * MINUTE
FIXES_IF_IMPOSSIBLE, TIME_IF_IMPOSSIBLE = 8, 3 * HOUR

DOUBT = np.dtype([("time", "i8"), ("lon", "f8"), ("lat", "f8"), ("since", "i8"), ("fixes", "i4"), ("possible", "?")])
"""The last doubted fix, and the run of them that it ends."""


@lean_kernel
def judge(doubt: Record, place: Record, report: Record, top_speed_m_s: float) -> int:
    """Give the verdict on a report, against the last believed position."""
    lon, lat = report["lon"], report["lat"]
    if place["fixes"] and lon == place["lon"] and lat == place["lat"]:
        return REPEATED
    if math.isnan(lon) or (doubt["time"] and lon == doubt["lon"] and lat == doubt["lat"]):
        return FAILED
    away = distance_m(place["lon"], place["lat"], lon, lat)
    if place["fixes"] and _on_foot(away, place, report, top_speed_m_s):
        doubt["fixes"] = 0
        return WALKED
    # Devices write a failed fix with a zero, and an animal that is on that line has walked there.
    if lon == 0 or lat == 0:
        return FAILED
    if not place["fixes"]:
        return FIRST

    step = distance_m(doubt["lon"], doubt["lat"], lon, lat)
    onward = away - distance_m(place["lon"], place["lat"], doubt["lon"], doubt["lat"]) > step / 3
    follows = _on_foot(step, doubt, report, top_speed_m_s) or (onward and _driven(step, doubt, report, top_speed_m_s))
    if not (doubt["fixes"] and follows):
        doubt["since"], doubt["fixes"] = report["time"], 0
        # A track of one or two fixes may itself be the wild one.
        doubt["possible"] = place["fixes"] < FIXES_IF_POSSIBLE or _driven(away, place, report, top_speed_m_s)
    doubt["time"], doubt["lon"], doubt["lat"] = report["time"], lon, lat
    doubt["fixes"] += 1
    fixes, time = (
        (FIXES_IF_POSSIBLE, TIME_IF_POSSIBLE) if doubt["possible"] else (FIXES_IF_IMPOSSIBLE, TIME_IF_IMPOSSIBLE)
    )
    if doubt["fixes"] < fixes or report["time"] - doubt["since"] < time:
        return DOUBTED
    doubt["time"] = doubt["fixes"] = 0
    return JUMPED


@lean_kernel
def _on_foot(metres: float, origin: Record, report: Record, top_speed_m_s: float) -> bool:
    seconds = max((report["time"] - origin["time"]) / SECOND, 1.0)
    return bool(metres <= 2 * report["radius_m"] + top_speed_m_s * min(seconds, (SPRINT_S * seconds) ** 0.5))


@lean_kernel
def _driven(metres: float, origin: Record, report: Record, top_speed_m_s: float) -> bool:
    seconds = (report["time"] - origin["time"]) / SECOND
    return bool(metres <= 2 * report["radius_m"] + max(VEHICLE_M_S, top_speed_m_s) * seconds)
