"""The rules on one animal's device: silence, and a low battery."""

import math
from typing import NamedTuple

import numpy as np

from ethostream.models.alerts.kinds import BATTERY, SILENT
from ethostream.models.alerts.signals import switch
from ethostream.models.compiled import Array, Record, kernel
from ethostream.models.parameters import HOUR, MINUTE

# Gaps are counted in classes that each reach √2 times as far as the last, from a minute to some weeks.
GAP_CLASSES, REMEMBERED_GAPS = 32, 500
USUAL_QUANTILE, TIMES_USUAL, TIMES_UNPROVEN = 0.99, 2.0, 6.0
PROVEN_AFTER_GAPS = 50
RECHARGED_PERCENT, RECHARGED_RATIO = 10.0, 1.05

DEVICE = np.dtype([("heard", "i8"), ("gaps", "f4", GAP_CLASSES), ("low_since", "i8")])


class DeviceSettings(NamedTuple):
    """The limits of the rules on devices. An infinite silence, or a negative level, turns a rule off."""

    shortest_silence: float
    percent: float
    volts: float


@kernel
def patience(device: Record, settings: DeviceSettings) -> tuple[float, float]:
    """How long a silence must last, and the gap that this device seldom exceeds."""
    total = float(device["gaps"].sum())
    longest, beyond = GAP_CLASSES - 1, 0.0
    while longest and beyond + device["gaps"][longest] <= (1 - USUAL_QUANTILE) * total:
        beyond += device["gaps"][longest]
        longest -= 1
    usual = MINUTE * 2 ** (longest / 2) if total else 4.0 * HOUR
    return max(
        settings.shortest_silence, usual * (TIMES_USUAL if total >= PROVEN_AFTER_GAPS else TIMES_UNPROVEN)
    ), usual


@kernel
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


@kernel
def describe_silence(device: Record, place: Record, settings: DeviceSettings, row: Record) -> None:
    """Write into `row` the alert that opens if nothing more is heard."""
    limit, usual = patience(device, settings)
    row["time"], row["signal"], row["opens"], row["began"] = device["heard"] + int(limit), SILENT, True, device["heard"]
    row["value"] = usual / HOUR if device["gaps"].sum() else np.nan
    row["lon"], row["lat"] = (place["lon"], place["lat"]) if place["fixes"] else (np.nan, np.nan)


@kernel
def check_battery(device: Record, place: Record, report: Record, settings: DeviceSettings, out: Array) -> None:
    """Signal two low readings in a row, as a cold cell sags. A limit in volts is written as a negative one."""
    percent, volts = report["battery_pct"], report["battery_v"]
    by_percent = settings.percent > 0 and 0 <= percent <= 100
    if not by_percent and not (settings.volts > 0 and volts > 0):
        return
    level, limit = (percent, settings.percent) if by_percent else (volts, settings.volts)
    if level < limit and device["low_since"]:
        switch(place, BATTERY, True, report, device["low_since"], level, limit if by_percent else -limit, out)
    elif level >= (min(limit + RECHARGED_PERCENT, 100.0) if by_percent else limit * RECHARGED_RATIO):
        switch(place, BATTERY, False, report, report["time"], level, limit, out)
    device["low_since"] = (device["low_since"] or report["time"]) if level < limit else 0
