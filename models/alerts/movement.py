"""The rules on where one animal goes: over a fence, and running at night. They see only believed fixes."""

from typing import NamedTuple

import numpy as np

from ethostream.models.alerts.belief import JUMPED, WALKED
from ethostream.models.alerts.episodes import CROSSINGS
from ethostream.models.alerts.kinds import FENCE, OVER_FENCE, RUNNING
from ethostream.models.alerts.signals import KEPT_OUT, LEFT_BEHIND, OUTSIDE, note_all_well, switch, write
from ethostream.models.compiled import Array, Record, lean_kernel
from ethostream.models.geodesy import distance_m
from ethostream.models.parameters import HOUR, MINUTE, SECOND

CONFIRMING, LINGERING, SLOW_COLLAR, RETURNED = 2 * MINUTE, 15 * MINUTE, 12 * MINUTE, 10 * MINUTE
AGAIN_WITHIN, SAME_GAP_M = 2 * HOUR, 250.0
"""An animal that goes out again so soon, and so near where it last did, goes on with the same episode."""
INDOORS_FOR = 30 * MINUTE
"""Fixes scatter through a building's walls, so for this long after one in housing they need a wider margin."""
FIXES_BEYOND_DOUBT = 3
RUNNING_SPAN, UNLOADING = 2 * MINUTE, HOUR

CROSSING = np.dtype(
    [
        ("matter", "i8"),
        ("outside_since", "i8"),
        ("over_since", "i8"),
        ("back_since", "i8"),
        ("began", "i8"),  # of its last episode
        ("closed", "i8"),
        ("gap", "f4", 2),  # where that left
        ("exit", "f4", 2),  # where the animal last left
        ("out_m", "f4"),
        ("fixes_over", "u1"),
        ("on", "?"),
        ("hinted", "?"),
        ("again", "?"),
    ]
)
PACE = np.dtype(
    [
        ("time", "i8"),
        ("lon", "f8"),
        ("lat", "f8"),
        ("unloaded", "i8"),
        ("dash_from", "f4", 2),
        ("dash_m", "f4"),
        ("dash_m_s", "f4"),
    ]
)


class MovementSettings(NamedTuple):
    """The limits of the rules on movement. An infinite one turns its rule off."""

    margin_m: float
    far_m: float
    top_speed_m_s: float
    running_m_s: float


@lean_kernel
def check_fences(
    crossings: Array, place: Record, report: Record, verdict: int, elapsed: int, settings: MovementSettings, out: Array
) -> None:
    """Follow each fence as a matter of its own: first that of the keep-in zones, then those of the keep-out zones."""
    for index in range(1, CROSSINGS):
        if report["breach_m"][index] > 0:
            _make_room(crossings, report["zones"][index], place, report, out)
    all_well = True
    for slot in range(CROSSINGS):
        crossing = crossings[slot]
        crossing["out_m"] = report["breach_m"][0] if slot == 0 else _depth_in(crossing["matter"], report)
        if slot == 0 or crossing["matter"]:
            _follow(crossing, place, report, verdict, elapsed, settings, out)
            all_well = all_well and crossing["out_m"] == 0
    if (all_well and verdict == WALKED) or settings.margin_m == np.inf:
        note_all_well(place, FENCE, report)


@lean_kernel
def _depth_in(zone: int, report: Record) -> float:
    for index in range(1, CROSSINGS):
        if report["zones"][index] == zone:
            return float(report["breach_m"][index])
    return 0.0


@lean_kernel
def _make_room(crossings: Array, zone: int, place: Record, report: Record, out: Array) -> None:
    """Give a keep-out zone a slot, in the place of the one that the animal left longest ago."""
    chosen, earliest = 0, 0
    for slot in range(1, CROSSINGS):
        if crossings[slot]["matter"] == zone:
            return
        left = crossings[slot]["back_since"] or (report["time"] if crossings[slot]["matter"] else 0)
        if not _depth_in(crossings[slot]["matter"], report) and (not chosen or left < earliest):
            chosen, earliest = slot, left
    crossing = crossings[chosen]
    _close(crossing, place, report, out)
    crossing["matter"], crossing["closed"], crossing["outside_since"], crossing["over_since"] = zone, 0, 0, 0


@lean_kernel
def _follow(
    crossing: Record, place: Record, report: Record, verdict: int, elapsed: int, settings: MovementSettings, out: Array
) -> None:
    """Decide from one fix whether an animal is over a fence, may be, or is back."""
    time, breach = report["time"], crossing["out_m"]
    if breach <= 0:
        crossing["over_since"] = crossing["outside_since"] = 0
        crossing["back_since"] = crossing["back_since"] or time
        back_for = time - crossing["back_since"]
        if back_for >= AGAIN_WITHIN or (not crossing["again"] and (back_for >= RETURNED or elapsed >= SLOW_COLLAR)):
            _close(crossing, place, report, out)
        return

    if not crossing["outside_since"]:
        crossing["outside_since"], crossing["exit"][0], crossing["exit"][1] = time, report["lon"], report["lat"]
        if crossing["again"] and time - crossing["back_since"] >= RETURNED and not _at_the_same_gap(crossing):
            _close(crossing, place, report, out)
    crossing["back_since"] = 0
    indoors = place["housed"] > 0 and time - place["housed"] <= max(INDOORS_FOR, elapsed)
    # A move's grace opens nothing, and closes nothing for an animal that is still lost.
    excused = report["underway"] and not crossing["matter"]
    if excused or breach <= max(settings.far_m if indoors else settings.margin_m, report["radius_m"]):
        crossing["over_since"] = 0
        return

    crossing["fixes_over"] = min(crossing["fixes_over"] + 1, FIXES_BEYOND_DOUBT) if crossing["over_since"] else 1
    crossing["over_since"] = crossing["over_since"] or time
    credible = verdict == WALKED and report["good"] and not indoors
    # One fix far out is enough where the next is long in coming, or where those before it were over the line too.
    hurried = elapsed >= SLOW_COLLAR or time - crossing["outside_since"] >= LINGERING
    far = breach > max(settings.far_m, 2 * report["radius_m"])
    # A quick collar's fixes can dip under the margin while the animal walks on.
    since = crossing["outside_since"] if crossing["fixes_over"] == FIXES_BEYOND_DOUBT else crossing["over_since"]
    confirmed = time - since >= CONFIRMING or (verdict == JUMPED and far)
    if crossing["on"]:
        return
    if confirmed or (credible and hurried and far):
        crossing["again"] = time - crossing["closed"] <= AGAIN_WITHIN and _at_the_same_gap(crossing)
        if not crossing["again"]:
            crossing["began"] = crossing["over_since"]
            crossing["gap"][0], crossing["gap"][1] = crossing["exit"][0], crossing["exit"][1]
        crossing["on"] = True
        _describe(crossing, report, write(place, FENCE, True, report, crossing["began"], out))
    elif credible and not crossing["hinted"]:
        crossing["hinted"] = True
        _describe(crossing, report, write(place, OVER_FENCE, True, report, crossing["over_since"], out))


@lean_kernel
def _at_the_same_gap(crossing: Record) -> bool:
    gap, now = crossing["gap"], crossing["exit"]
    return distance_m(np.float64(gap[0]), np.float64(gap[1]), np.float64(now[0]), np.float64(now[1])) <= SAME_GAP_M


@lean_kernel
def _close(crossing: Record, place: Record, report: Record, out: Array) -> None:
    if crossing["on"]:
        crossing["closed"] = report["time"]
        _describe(crossing, report, write(place, FENCE, False, report, report["time"], out))
    if crossing["hinted"]:
        _describe(crossing, report, write(place, OVER_FENCE, False, report, report["time"], out))
    crossing["on"] = crossing["hinted"] = crossing["again"] = False


@lean_kernel
def _describe(crossing: Record, report: Record, row: Record) -> None:
    row["matter"], row["zone"] = crossing["matter"], crossing["matter"] or report["zones"][0]
    row["value"] = crossing["out_m"]
    row["limit"] = KEPT_OUT if crossing["matter"] else LEFT_BEHIND if report["moved"] else OUTSIDE


@lean_kernel
def check_running(
    pace: Record, place: Record, report: Record, verdict: int, settings: MovementSettings, out: Array
) -> None:
    """Hint that an animal is running in the dark. Being carried or driven is no running."""
    time, elapsed = report["time"], report["time"] - pace["time"]
    if verdict == JUMPED:
        pace["unloaded"] = time + UNLOADING
    if elapsed < RUNNING_SPAN:
        return
    metres = distance_m(pace["lon"], pace["lat"], report["lon"], report["lat"])
    speed = (metres - report["radius_m"]) * SECOND / elapsed
    # Between slow fixes a run is diluted by whatever else the animal did.
    limit = settings.running_m_s * min(1.0, (5 * MINUTE / elapsed) ** 0.5)
    free = not report["underway"] and time >= pace["unloaded"] and place["housed"] < pace["time"]
    fast = free and report["dark"] and report["good"] and elapsed < HOUR and speed > limit

    # A quick collar's next fix tells a dash from a wild fix, which comes straight back.
    start = np.float64(pace["dash_from"][0]), np.float64(pace["dash_from"][1])
    dashed = pace["dash_m"] > 0
    returned = dashed and distance_m(start[0], start[1], report["lon"], report["lat"]) < pace["dash_m"] / 4
    if dashed and not returned and free and not place["on"][RUNNING]:
        switch(place, RUNNING, True, report, pace["time"], max(speed, pace["dash_m_s"]), limit, out)
    elif not fast or elapsed >= SLOW_COLLAR:
        switch(place, RUNNING, fast and not returned, report, pace["time"], speed, limit, out)
    pace["dash_m"], pace["dash_m_s"] = (metres if fast and not returned else 0.0), speed
    pace["dash_from"][0], pace["dash_from"][1] = pace["lon"], pace["lat"]
    pace["time"], pace["lon"], pace["lat"] = time, report["lon"], report["lat"]
