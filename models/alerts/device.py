"""The rules on one animal's device: silence, reports with no new position, and a low battery."""

import math
from typing import NamedTuple

import numpy as np

from ethostream.models.alerts.belief import FIRST, REPEATED
from ethostream.models.alerts.episodes import OPEN
from ethostream.models.alerts.kinds import BATTERY, NO_FIX, SILENT
from ethostream.models.alerts.signals import note_all_well, switch
from ethostream.models.compiled import Array, Record, lean_kernel
from ethostream.models.parameters import DAY, HOUR, MINUTE

# Gaps are counted in classes that each reach √2 times as far as the last, from a minute to some weeks.
GAP_CLASSES, REMEMBERED_GAPS = 32, 500
USUAL_QUANTILE, TIMES_USUAL, TIMES_UNPROVEN = 0.99, 2.0, 6.0
PROVEN_AFTER_GAPS, ODD_AFTER_GAPS = 50, 4
"""After the second of these, one long gap is an accident and no habit."""
LEAST_FIXLESS_REPORTS, TIMES_FIXLESS, FIXLESS_HALF_LIFE = 4, 1.5, 30 * DAY
TIMES_IN_HOUSING = 6.0
RECHARGED_PERCENT, RECHARGED_RATIO = 10.0, 1.05
SPENT_SHARE = 0.85
"""Of its highest voltage. Lithium cells, rechargeable or not, are nearly empty by then."""
LITHIUM_FULL_V, LITHIUM_SPENT_V = 3.45, 3.25
"""No pack that has read over the first has much left under the second, even if it was never seen full."""

DEVICE = np.dtype(
    [
        ("heard", "i8"),
        ("gaps", "f4", GAP_CLASSES),
        ("fixless_reports", "i4"),
        ("fixless_h", "f4"),
        ("longest_fixless_h", "f4", 2),
        ("low_since", "i8"),
        ("device", "i8"),
        ("last_v", "f4"),
        ("highest_v", "f4"),
        ("gives_percent", "?"),
    ]
)


class DeviceSettings(NamedTuple):
    """The limits of the rules on devices. An infinite time, or a negative level, turns a rule off."""

    shortest_silence: float
    shortest_fixless: float
    percent: float
    volts: float


@lean_kernel
def patience(device: Record, settings: DeviceSettings) -> tuple[float, float]:
    """How long a silence must last, and the gap that this device seldom exceeds."""
    total = float(device["gaps"].sum())
    longest, beyond = GAP_CLASSES - 1, 0.0
    odd = max((1 - USUAL_QUANTILE) * total, 1.0 if total > ODD_AFTER_GAPS else 0.0)
    while longest and beyond + device["gaps"][longest] <= odd:
        beyond += device["gaps"][longest]
        longest -= 1
    usual = MINUTE * 2 ** (longest / 2) if total else 4.0 * HOUR
    return max(
        settings.shortest_silence, usual * (TIMES_USUAL if total >= PROVEN_AFTER_GAPS else TIMES_UNPROVEN)
    ), usual


@lean_kernel
def check_silence(device: Record, place: Record, report: Record, settings: DeviceSettings, out: Array) -> None:
    """Report a silence that has ended. One that goes on is known only from a tick."""
    gap = report["time"] - device["heard"]
    if device["heard"] and gap:
        if gap > settings.shortest_silence and gap > patience(device, settings)[0]:
            describe_silence(device, place, settings, out[place["written"]])
            out[place["written"]]["animal"] = report["animal"]
            place["written"] += 1
            place["on"][SILENT] = True
            switch(place, SILENT, False, report, device["heard"], 0.0, 0.0, out)
        for each in range(GAP_CLASSES):
            device["gaps"][each] *= 1 - 1 / REMEMBERED_GAPS
        device["gaps"][min(max(math.ceil(2 * math.log2(gap / MINUTE)), 0), GAP_CLASSES - 1)] += 1
    device["heard"] = report["time"]


@lean_kernel
def describe_silence(device: Record, place: Record, settings: DeviceSettings, row: Record) -> None:
    """Write into `row` the alert that opens if nothing more is heard."""
    limit, usual = patience(device, settings)
    row["time"] = device["heard"] + int(limit) if math.isfinite(limit) else OPEN
    row["signal"], row["opens"], row["began"] = SILENT, True, device["heard"]
    row["started"] = place["started"]
    row["value"] = usual / HOUR if device["gaps"].sum() else np.nan
    row["lon"], row["lat"] = (place["lon"], place["lat"]) if place["fixes"] else (np.nan, np.nan)


@lean_kernel
def check_fixes(
    device: Record, place: Record, report: Record, verdict: int, gap: int, settings: DeviceSettings, out: Array
) -> None:
    """Signal a device that is heard, but has given no new position for longer than it has twice recovered from."""
    longest = device["longest_fixless_h"]
    if verdict >= FIRST:
        switch(place, NO_FIX, False, report, report["time"], 0.0, 0.0, out)
        fading = 0.5 ** (min(gap, DAY) / FIXLESS_HALF_LIFE)
        first, second, last = fading * longest[0], fading * longest[1], device["fixless_h"]
        longest[0], longest[1] = max(first, last), max(second, min(first, last))
        device["fixless_h"] = device["fixless_reports"] = 0
        return
    if report["sensor"] and not place["fixes"]:
        # A motion sensor that has never sent a position may have no receiver.
        device["fixless_h"] = device["fixless_reports"] = 0
        return
    # Silence is another alert's matter.
    device["fixless_h"] += min(gap, settings.shortest_fixless / LEAST_FIXLESS_REPORTS) / HOUR
    device["fixless_reports"] += 1
    shortest = settings.shortest_fixless * (TIMES_IN_HOUSING if place["housed"] == place["time"] > 0 else 1.0)
    long_enough = device["fixless_h"] >= max(shortest / HOUR, TIMES_FIXLESS * longest[1])
    if long_enough and device["fixless_reports"] >= LEAST_FIXLESS_REPORTS:
        began = place["time"] if place["fixes"] else place["started"]
        repeats = 1.0 if verdict == REPEATED else 0.0
        switch(place, NO_FIX, True, report, began, float(device["fixless_reports"]), repeats, out)


@lean_kernel
def check_battery(device: Record, place: Record, report: Record, settings: DeviceSettings, out: Array) -> None:
    """Signal two low readings in a row, as a cold cell sags. A limit in volts is written as a negative one."""
    percent, volts = report["battery_pct"], report["battery_v"]
    if settings.percent <= 0 and settings.volts <= 0:
        note_all_well(place, BATTERY, report)
    by_percent = settings.percent > 0 and 0 <= percent <= 100
    if not by_percent and not volts > 0:
        return
    if report["device"] != device["device"]:
        device["device"], device["last_v"], device["highest_v"], device["gives_percent"] = report["device"], 0, 0, False
    device["gives_percent"] |= by_percent
    level, limit = (percent, settings.percent) if by_percent else (volts, _spent_v(device, volts, settings))
    if limit <= 0:
        return
    if level < limit and device["low_since"]:
        switch(place, BATTERY, True, report, device["low_since"], level, limit if by_percent else -limit, out)
    elif level >= (min(limit + RECHARGED_PERCENT, 100.0) if by_percent else limit * RECHARGED_RATIO):
        switch(place, BATTERY, False, report, report["time"], level, limit, out)
        note_all_well(place, BATTERY, report)
    device["low_since"] = (device["low_since"] or report["time"]) if level < limit else 0


@lean_kernel
def _spent_v(device: Record, volts: float, settings: DeviceSettings) -> float:
    """The voltage under which this device's battery is low, or 0 if volts are not to be judged."""
    device["highest_v"], device["last_v"] = max(device["highest_v"], min(device["last_v"], volts)), volts
    if settings.volts > 0:
        return settings.volts
    if settings.percent <= 0 or device["gives_percent"]:
        return 0.0
    highest = float(device["highest_v"])
    return max(SPENT_SHARE * highest, LITHIUM_SPENT_V if highest >= LITHIUM_FULL_V else 0.0)
