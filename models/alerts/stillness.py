"""Follows how long one animal keeps still, and learns how long it has done so before and walked away.

A **spell** lasts while fixes keep within a radius of their running centre. Its **length** counts only observed time,
and is 1 at the profile's least for an alert. Spells lie within a wider **site**, which a device's scatter does not
leave: only leaving that shows that the animal is alive. The signals are hints, which `immobility.py` holds against the
group: RESTING for a stay of ordinary length, and STILL, again at each step, while a spell is long enough for an alert.
"""

import math
from typing import NamedTuple

import numpy as np

from ethostream.models.alerts.kinds import IMMOBILE, MORTALITY, RESTING, STILL
from ethostream.models.alerts.signals import ACTIVE, DOWN, note_all_well, switch, write
from ethostream.models.compiled import Array, Record, lean_kernel
from ethostream.models.geodesy import distance_m, from_local, to_local
from ethostream.models.parameters import DAY, HOUR, MINUTE

REST, LONG_REST, STEP = 0.5, 0.75, 1.12
"""The lengths from which a spell is a rest and helps to make a home, and the ratio between those that are hinted."""
TIMES_LONGEST, HOME_AFTER = 1.5, 2
"""A spell may last so many times those before it. So many long rests make a place a home."""
SITE_RADII, VAGUE_RADII = 2.5, 4.0
STRAYING = 15 * MINUTE
"""A receiver's error wanders, so on a quick collar several fixes in a row can be off together."""
RECENT_FIXES, RECENT_INSIDE = 10, 8
STEPS_IN_A_RADIUS, WIDEST, SCATTER_GAIN = 2.5, 2.0, 0.02
LONGEST_CREDIT_SHARE = 0.2
"""A gap counts for at most this share of the time that it takes to open the alert, or for two usual intervals."""
HALF_LIFE, PROVEN_AFTER = 100, 20
"""In multiples of `at_all` and of `at_first`: how fast a rest is forgotten, and when an animal's habits are known."""
REPEAT_AFTER = 5
"""In multiples of `at_all`: a rest that goes on is hinted again, so that its group knows that it is still there."""
HAUNTS = 6
BY_FLAG, BY_SENSOR = 1, 2
"""Why the signal MORTALITY is on. They are stored."""

STILLNESS = np.dtype(
    [
        ("lon", "f8"),
        ("lat", "f8"),
        ("since", "i8"),
        ("strayed_since", "i8"),
        ("site_lon", "f8"),
        ("site_lat", "f8"),
        ("site_since", "i8"),
        ("rest_hinted", "i8"),
        ("left_since", "i8"),
        ("still_h", "f8"),
        ("by_day_h", "f8"),
        ("site_h", "f8"),
        ("longest", "f4"),  # of its spells at this site
        ("longest_away", "f8", 3),  # of those at earlier sites that were no home, longest first
        ("next_hint", "f4"),
        ("scatter_m", "f4"),  # the median step while it keeps still
        ("interval_h", "f4"),  # the median time between fixes
        ("watched_h", "f8"),
        ("fixes", "i4"),
        ("recent", "u2"),  # a bit for each of the last fixes, set if it was inside
        ("fixes_left", "u2"),
    ]
)
HAUNT = np.dtype([("lon", "f4"), ("lat", "f4"), ("longest", "f4"), ("day", "u2"), ("rests", "u2")])
"""A place where the animal has had long rests and walked away."""


class StillnessSettings(NamedTuple):
    """The limits of the rule on stillness. An infinite radius turns it off."""

    radius_m: float
    by_day_h: float
    at_all_h: float
    at_most_h: float
    at_home_h: float
    at_first_h: float
    least_fixes: int


@lean_kernel
def note_doubted(stillness: Record) -> None:
    """Count a doubted fix as one that is not inside, since the animal may be on a lorry."""
    stillness["recent"] <<= 1


@lean_kernel
def check_mortality(place: Record, report: Record, new_day: bool, settings: StillnessSettings, out: Array) -> None:
    """Pass on the tag's own flag, and a motion sensor that lies still.

    Not every report carries the flag, so that ends only when the animal walks away. The other ends when it stirs.
    """
    on = place["on"][MORTALITY]
    if report["mortality"] and math.isfinite(settings.radius_m):
        if not on:
            switch(place, MORTALITY, True, report, report["time"], 0.0, 0.0, out)
        place["on"][MORTALITY] = BY_FLAG
    elif report["sensor"] == DOWN:
        if not on:
            switch(place, MORTALITY, True, report, report["still_since"], report["still_h"], 0.0, out)
            place["on"][MORTALITY] = BY_SENSOR
    elif report["sensor"] and not report["still_h"] and (on == BY_SENSOR or (new_day and not on)):
        # The stage is given all the sensor's hours since its last output, so it says once a day that all is well.
        place["on"][MORTALITY] = 0
        write(place, MORTALITY, False, report, report["time"], out)


@lean_kernel
def check_stillness(
    stillness: Record,
    haunts: Array,
    place: Record,
    report: Record,
    elapsed: int,
    step_m: float,
    settings: StillnessSettings,
    out: Array,
) -> None:
    """Take in a believed fix, which came `elapsed` after the last and `step_m` from it."""
    if not stillness["fixes"]:
        _start_site(stillness, report)
        _start_spell(stillness, report)
        return
    hours = min(elapsed / HOUR, max(LONGEST_CREDIT_SHARE * settings.by_day_h, 2 * stillness["interval_h"]))
    hours = min(hours, 2 * LONGEST_CREDIT_SHARE * settings.by_day_h)
    stillness["interval_h"] = _towards_median(stillness["interval_h"] or hours, elapsed / HOUR, 0.1)
    stillness["watched_h"] += hours
    for rank in range(len(stillness["longest_away"])):
        faded = stillness["longest_away"][rank] * (1 - math.log(2) * hours / (HALF_LIFE * settings.at_all_h))
        stillness["longest_away"][rank] = faded if faded >= REST else 0.0
    radius = min(max(settings.radius_m, STEPS_IN_A_RADIUS * stillness["scatter_m"]), WIDEST * settings.radius_m)

    if report["hauled_out"] or _has_left_site(stillness, report, radius):
        _leave(stillness, haunts, place, report, radius, settings, out)
        return
    stillness["site_h"] += 0.0 if stillness["fixes_left"] else hours
    # Over longer intervals the animal's own steps cannot be told from its device's.
    if stillness["fixes"] >= settings.least_fixes and elapsed <= HOUR:
        stillness["scatter_m"] = _towards_median(
            stillness["scatter_m"] or settings.radius_m / STEPS_IN_A_RADIUS, step_m, SCATTER_GAIN
        )
    if not _extend_spell(stillness, report, hours, radius):
        return

    length = max(stillness["by_day_h"] / settings.by_day_h, stillness["still_h"] / settings.at_all_h)
    if length < REST or 2 * stillness["fixes"] < settings.least_fixes:
        return
    stillness["site_lon"], stillness["site_lat"] = stillness["lon"], stillness["lat"]
    stillness["longest"] = max(stillness["longest"], length)
    if not place["on"][RESTING] or report["time"] - stillness["rest_hinted"] >= REPEAT_AFTER * settings.at_all_h * HOUR:
        stillness["rest_hinted"] = report["time"]
        _hint(stillness, place, RESTING, True, report, radius, out)["value"] = place["cleared"][IMMOBILE] > 0
    # Out of doors, an animal that is active in one spot may be caught in a fence.
    if report["sensor"] == ACTIVE and _is_at_home(stillness, haunts, report, radius):
        return
    if length >= stillness["next_hint"] and stillness["fixes"] >= settings.least_fixes and _is_steady(stillness):
        allowed = _allowed_here(stillness, haunts, report, length, radius, settings)
        row = _hint(stillness, place, STILL, True, report, radius, out)
        row["began"], row["length"], row["allowed"] = stillness["since"], length, allowed
        row["value"], row["observed_h"] = stillness["by_day_h"], stillness["still_h"]
        row["penned"] = report["housed"] or stillness["site_since"] - place["put_down"] <= settings.at_all_h * HOUR
        stillness["next_hint"] = min(STEP * length, allowed) if length < allowed else STEP * length


@lean_kernel
def _towards_median(estimate: float, value: float, gain: float) -> float:
    return estimate * (1 + gain) if value > estimate else estimate / (1 + gain)


@lean_kernel
def _start_spell(stillness: Record, report: Record) -> None:
    stillness["lon"], stillness["lat"], stillness["since"] = report["lon"], report["lat"], report["time"]
    stillness["fixes"] = stillness["recent"] = stillness["next_hint"] = 1
    stillness["strayed_since"] = stillness["still_h"] = stillness["by_day_h"] = 0


@lean_kernel
def _start_site(stillness: Record, report: Record) -> None:
    stillness["site_lon"], stillness["site_lat"], stillness["site_since"] = report["lon"], report["lat"], report["time"]
    stillness["longest"] = stillness["site_h"] = stillness["fixes_left"] = 0


@lean_kernel
def _extend_spell(stillness: Record, report: Record, hours: float, radius: float) -> bool:
    """Say whether the fix shows that the spell goes on. Three in a row outside end it, or two if one is far out."""
    east, north = to_local(stillness["lon"], stillness["lat"], report["lon"], report["lat"])
    off = math.hypot(east, north) / max(radius, report["stated_m"])
    strayed = stillness["strayed_since"]
    lasting = not stillness["recent"] & 0b11 and report["time"] - strayed >= STRAYING
    if off > 1 and (stillness["fixes"] == 1 or (strayed and (off > 2 or lasting))):
        _start_spell(stillness, report)
        return False
    stillness["still_h"] += hours
    stillness["by_day_h"] += hours * report["daylight"]
    if off > 1:
        stillness["strayed_since"] = strayed or report["time"]
        stillness["recent"] <<= 1
    if off > 1 or report["stated_m"] > VAGUE_RADII * radius:
        return False
    stillness["strayed_since"], stillness["recent"] = 0, stillness["recent"] << 1 | 1
    stillness["fixes"] += 1
    stillness["lon"], stillness["lat"] = from_local(
        stillness["lon"], stillness["lat"], east / stillness["fixes"], north / stillness["fixes"]
    )
    return True


@lean_kernel
def _is_steady(stillness: Record) -> bool:
    inside = 0
    for back in range(RECENT_FIXES):
        inside += stillness["recent"] >> back & 1
    return bool(inside >= min(RECENT_INSIDE, stillness["fixes"]))


@lean_kernel
def _has_left_site(stillness: Record, report: Record, radius: float) -> bool:
    metres = distance_m(stillness["site_lon"], stillness["site_lat"], report["lon"], report["lat"])
    off = metres / max(SITE_RADII * radius, report["stated_m"])
    if off <= 1:
        stillness["fixes_left"] = 0
        return False
    if not stillness["fixes_left"]:
        stillness["left_since"] = report["time"]
    stillness["fixes_left"] += 1
    lasting = stillness["fixes_left"] >= 3 and report["time"] - stillness["left_since"] >= STRAYING
    return bool(lasting or (stillness["fixes_left"] >= 2 and off > 2))


@lean_kernel
def _leave(
    stillness: Record,
    haunts: Array,
    place: Record,
    report: Record,
    radius: float,
    settings: StillnessSettings,
    out: Array,
) -> None:
    rest = max(stillness["longest"], stillness["site_h"] / settings.at_all_h) if stillness["longest"] else 0.0
    if rest >= LONG_REST:
        _remember(stillness, haunts, report, rest, radius, settings)
    if place["on"][STILL]:
        _hint(stillness, place, STILL, False, report, radius, out)
    if place["on"][RESTING]:
        row = _hint(stillness, place, RESTING, False, report, radius, out)
        row["length"], row["allowed"] = rest, _allowed_anywhere(stillness)
    if not report["mortality"] and report["sensor"] != DOWN:
        switch(place, MORTALITY, False, report, report["time"], 0.0, 0.0, out)
    note_all_well(place, IMMOBILE, report)
    _start_site(stillness, report)
    # A spell that began at the site's edge, or since the animal left, goes on.
    if report["hauled_out"] or stillness["still_h"] > LONGEST_CREDIT_SHARE * settings.by_day_h:
        _start_spell(stillness, report)
    else:
        _extend_spell(stillness, report, 0.0, radius)


@lean_kernel
def _hint(stillness: Record, place: Record, signal: int, on: bool, report: Record, radius: float, out: Array) -> Record:
    place["on"][signal] = on
    row = write(place, signal, on, report, stillness["site_since"], out)
    row["lon"], row["lat"], row["limit"] = stillness["site_lon"], stillness["site_lat"], radius
    return row


@lean_kernel
def _remembered(haunt: Record, report: Record, settings: StillnessSettings) -> float:
    days = report["time"] // DAY - np.int64(haunt["day"])
    return float(haunt["longest"] * 0.5 ** (24 * days / (HALF_LIFE * settings.at_all_h)))


@lean_kernel
def _haunt_at(haunts: Array, lon: float, lat: float, radius: float) -> int:
    for index in range(HAUNTS):
        haunt = haunts[index]
        if (
            haunt["rests"]
            and distance_m(np.float64(haunt["lon"]), np.float64(haunt["lat"]), lon, lat) <= SITE_RADII * radius
        ):
            return index
    return -1


@lean_kernel
def _remember(
    stillness: Record, haunts: Array, report: Record, rest: float, radius: float, settings: StillnessSettings
) -> None:
    """Add a long rest to its haunt. A new haunt takes the place of the one that tells least."""
    chosen = _haunt_at(haunts, stillness["site_lon"], stillness["site_lat"], radius)
    if chosen < 0:
        least = np.inf
        for index in range(HAUNTS):
            worth = _remembered(haunts[index], report, settings) * min(haunts[index]["rests"], HOME_AFTER)
            if worth < least:
                chosen, least = index, worth
        haunts[chosen]["lon"], haunts[chosen]["lat"] = stillness["site_lon"], stillness["site_lat"]
        haunts[chosen]["longest"] = haunts[chosen]["rests"] = 0
    haunt = haunts[chosen]
    if haunt["rests"] < HOME_AFTER and stillness["longest"] >= LONG_REST:
        away, length = stillness["longest_away"], stillness["longest"]
        for rank in range(len(away)):
            away[rank], length = max(away[rank], length), min(away[rank], length)
    haunt["longest"] = max(_remembered(haunt, report, settings), rest)
    haunt["day"], haunt["rests"] = max(report["time"] // DAY, 0), min(haunt["rests"] + 1, 1000)


@lean_kernel
def _allowed_anywhere(stillness: Record) -> float:
    """The length that its spells away from home explain. Until they are a habit, the longest may have been a pen."""
    longest = stillness["longest_away"]
    return max(1.0, TIMES_LONGEST * float(longest[0] if longest[-1] else longest[1]))


@lean_kernel
def _allowed_here(
    stillness: Record, haunts: Array, report: Record, length: float, radius: float, settings: StillnessSettings
) -> float:
    unproven = 1 - stillness["watched_h"] / (PROVEN_AFTER * settings.at_first_h)
    anywhere = min(_allowed_anywhere(stillness), length * settings.at_most_h / stillness["still_h"])
    allowed = max(anywhere, unproven * settings.at_first_h / settings.at_all_h)
    index = _haunt_at(haunts, stillness["lon"], stillness["lat"], radius)
    if index >= 0:
        allowed = max(allowed, TIMES_LONGEST * _remembered(haunts[index], report, settings))
    if _is_at_home(stillness, haunts, report, radius):
        allowed = max(allowed, settings.at_home_h / settings.at_all_h)
    return float(allowed)


@lean_kernel
def _is_at_home(stillness: Record, haunts: Array, report: Record, radius: float) -> bool:
    index = _haunt_at(haunts, stillness["lon"], stillness["lat"], radius)
    return bool(report["housed"] or (index >= 0 and haunts[index]["rests"] >= HOME_AFTER))
