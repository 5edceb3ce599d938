"""What one motion sensor usually reads, by which its levels are told to be rest, activity, or no movement at all."""

import math

import numpy as np

from ethostream.models.compiled import Record, kernel
from ethostream.models.parameters import DAY, HOUR

# Levels are counted in classes that each reach √2 times as far as the last. The first is for those of next to 0.
CLASSES, LOWEST_EXPONENT = 88, -12
SCALE = np.dtype([("hours", "f8", CLASSES), ("watched_h", "f8"), ("windows", "i8"), ("moved", "i8")])
HALF_LIFE, KNOWN_AFTER_H, KNOWN_AFTER_WINDOWS = 7 * DAY, 8.0, 12
LONGEST_REST = 12 * HOUR
"""A sensor that has been still for longer says nothing of what is usual."""

STILL_G, NOISIEST_G, TIMES_NOISE = 0.025, 0.06, 2.0
ACTIVE_FROM, MOVED_FROM = 0.25, 0.02
"""Shares of the way from a counter's usual lowest level to its usual highest."""


@kernel
def note_level(scale: Record, level: float, time: int, length: int, moved: bool) -> None:
    """Count a window's level for its length of time."""
    if moved or not scale["moved"]:
        scale["moved"] = time
    if time - scale["moved"] <= LONGEST_REST:
        hours, fading = scale["hours"], 0.5 ** (length / HALF_LIFE)
        for each in range(CLASSES):
            hours[each] *= fading
        exponent = math.log2(max(level, 2.0**LOWEST_EXPONENT)) - LOWEST_EXPONENT
        hours[min(int(2 * exponent), CLASSES - 1)] += length / HOUR
        scale["watched_h"] += length / HOUR
        scale["windows"] += 1


@kernel
def _quantile(scale: Record, share: float) -> float:
    hours = scale["hours"]
    lacking, found = share * hours.sum(), 0
    while found < CLASSES - 1 and hours[found] < lacking:
        lacking -= hours[found]
        found += 1
    return 2.0 ** (LOWEST_EXPONENT + (found + lacking / hours[found]) / 2) if found else 0.0


@kernel
def _is_known(scale: Record) -> bool:
    return bool(scale["watched_h"] >= KNOWN_AFTER_H and scale["windows"] >= KNOWN_AFTER_WINDOWS)


@kernel
def borders_of_samples(scale: Record, resting_g: float) -> tuple[float, float]:
    """The dynamic acceleration up to which a collar lies still, and rests. Both are raised for a noisy sensor."""
    noise = TIMES_NOISE * min(_quantile(scale, 0.02), NOISIEST_G) if _is_known(scale) else 0.0
    return max(STILL_G, noise), max(resting_g, noise)


@kernel
def borders_of_counts(scale: Record) -> tuple[float, float]:
    """The same for counts, which have no unit. They are NaN until the sensor has shown both rest and activity."""
    if not _is_known(scale):
        return math.nan, math.nan
    low, high = _quantile(scale, 0.05), _quantile(scale, 0.95)
    if high <= 2 * low:
        return math.nan, math.nan
    # A level is known only to within its class.
    return math.sqrt(2) * low + MOVED_FROM * (high - low), low + ACTIVE_FROM * (high - low)
