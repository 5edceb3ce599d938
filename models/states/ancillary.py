"""Computes the ancillary value a of a step (Bestley et al. 2016), from 0 (busy) to 1 (inactive), from the sensors."""

import numpy as np

from ethostream.models.compiled import Array, Record, lean_kernel
from ethostream.models.states.parameters import TrackerSettings

# The values of a report's `kind`.
HAULOUT, BETWEEN_HAULOUTS, DIVING, INACTIVITY = 0, 1, 2, 3
REPORT = np.dtype([("animal", "i8"), ("time", "i8"), ("end", "i8"), ("kind", "i8"), ("share", "f8"), ("usual", "f8")])
"""What a sensor said about a span of time. An animal's reports are sorted by `time`."""

SENSORS = np.dtype(
    [
        ("largest_dive_share", "f8"),
        ("usual_excess", "f8"),  # of the usual haulout share over the profile's `unreported_inactive`
        # All that the activity sensor has said, in steps.
        ("ever_sensed", "f8"),
        ("ever_inactive", "f8"),
        # The classifier's newest interval, and what the earlier ones gave to the open step, in steps of the grid.
        ("interval_start", "i8"),
        ("interval_end", "i8"),
        ("interval_resting", "f8"),
        ("classified", "f8"),
        ("resting", "f8"),
    ]
)


@lean_kernel
def overlap(start: int, end: int, other_start: int, other_end: int) -> float:
    """Return the share of the first span that the other covers."""
    return max(min(end, other_end) - max(start, other_start), 0) / (end - start)


@lean_kernel
def credit_interval(sensors: Record, start: int, end: int, step: int) -> None:
    """Count the part of the classifier's newest interval from `start` to `end` towards the open step."""
    share = (min(end, sensors["interval_end"]) - max(start, sensors["interval_start"])) / step
    if share > 0:
        sensors["classified"] += share
        sensors["resting"] += share * sensors["interval_resting"]


@lean_kernel
def count_ended(reports: Array, start: int) -> int:
    """Count the leading reports that ended before `start`."""
    count = 0
    while count < len(reports) and reports[count]["end"] < start:
        count += 1
    return count


@lean_kernel
def close_step(sensors: Record, reports: Array, start: int, end: int, settings: TrackerSettings) -> float:
    """Return the step's ancillary value.

    Each source counts for the time that it covers; a better overrules a weaker.
    """
    hauled_out = _hauled_out(reports, start, end)
    value = _unreported(sensors, reports, start, end, 1 - hauled_out, settings)

    credit_interval(sensors, start, end, settings.step)
    steps = (end - start) / settings.step
    value = sensors["resting"] / steps + (1 - sensors["classified"] / steps) * value
    sensors["classified"] = sensors["resting"] = 0.0

    summarised, dive_share = _reported(reports, DIVING, start, end)
    if summarised:
        sensors["largest_dive_share"] = max(sensors["largest_dive_share"], settings.largest_dive_share, dive_share)
        idle = 0.5 * (1 - dive_share / sensors["largest_dive_share"]) if dive_share else 1.0
        value += summarised * (idle - value)

    sensed, inactive = _reported(reports, INACTIVITY, start, end)
    sensors["ever_sensed"] += sensed
    sensors["ever_inactive"] += sensed * inactive
    if sensed and 0 < hauled_out < 1:
        sensed, inactive = _sensed_outside_haulouts(reports, start, end, 1 - hauled_out, sensed, inactive)
    value += sensed * (inactive - value)
    return min(max(value + hauled_out * (1 - value), 0.0), 1.0)


@lean_kernel
def _hauled_out(reports: Array, start: int, end: int) -> float:
    share, until = 0.0, start
    for report in reports:
        if report["time"] >= end:
            break
        if report["kind"] == HAULOUT:
            share += overlap(start, end, max(report["time"], until), report["end"])
            until = max(until, report["end"])
    return share


@lean_kernel
def _sensed_outside_haulouts(
    reports: Array, start: int, end: int, rest: float, sensed: float, inactive: float
) -> tuple[float, float]:
    """Return the activity sensor's cover and mean for the `rest` of the step, lest a haulout count twice."""
    covered = total = 0.0
    has_spans = False
    for report in reports:
        if report["time"] >= end:
            break
        since, until = max(report["time"], start), min(report["end"], end)
        if report["kind"] == INACTIVITY and until > since:
            share = (until - since) / (end - start) * (1 - _hauled_out(reports, since, until))
            covered, total, has_spans = covered + share, total + share * report["share"], True
    if not has_spans:
        return sensed, inactive
    return min(covered / rest, 1.0), total / covered if covered > 0 else 0.0


@lean_kernel
def _unreported(sensors: Record, reports: Array, start: int, end: int, rest: float, settings: TrackerSettings) -> float:
    """Return the value for the `rest` of the step, outside its haulouts, if no sensor covers it."""
    if sensors["ever_sensed"]:
        return float((sensors["ever_inactive"] + settings.unreported_inactive) / (sensors["ever_sensed"] + 1))
    for report in reports:
        if report["time"] >= end:
            break
        if report["kind"] == BETWEEN_HAULOUTS and report["end"] > start:
            sensors["usual_excess"] = report["usual"] - settings.unreported_inactive
    usual: float = settings.unreported_inactive + sensors["usual_excess"]
    between, share = _reported(reports, BETWEEN_HAULOUTS, start, end)
    return share if between > rest - 1e-9 else usual + between / rest * (share - usual)


@lean_kernel
def _reported(reports: Array, kind: int, start: int, end: int) -> tuple[float, float]:
    """Return the share of the step that reports of this kind cover, and their mean.

    Readings of an instant are samples of the whole step, and count where there is no reading of a span.
    """
    covered = total = samples = sampled = 0.0
    for report in reports:
        if report["time"] >= end:
            break
        if report["kind"] == kind:
            share = overlap(start, end, report["time"], report["end"])
            covered, total = covered + share, total + share * report["share"]
            if report["end"] == report["time"] >= start:
                samples, sampled = samples + 1, sampled + report["share"]
    if covered:
        return min(covered, 1.0), total / covered
    return (1.0, sampled / samples) if samples else (0.0, 0.0)
