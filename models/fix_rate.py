"""A device's fix rate, learned from its intervals as they pass, so that no time scale need be set for it.

The usual interval is a running median, which follows a change of rate within three fixes. A duty cycle or a series of
bursts also has a long pause that comes round again and again: that is the scheduled pause.
"""

import numpy as np

from ethostream.models.compiled import Array, Record, kernel, lean_kernel
from ethostream.models.parameters import DAY, HOUR, SECOND

RECENT = 5
FIX_RATE = np.dtype(
    [
        ("recent_s", "f4", RECENT),  # the newest first; 0 where there has been none
        ("pause_s", "f4"),
        ("pause_age_s", "f4"),
        ("rival_s", "f4"),  # the longest other interval of late, which may yet prove to be the scheduled pause
        ("rival_age_s", "f4"),
        ("rival_count", "i4"),
    ]
)
"""What a device's intervals have shown. All zeros is nothing."""

SLOWEST = DAY
INTERVALS_IN_A_GAP = 4.5
"""Three fixes in a row may be missed, and the next be late."""
LONGEST_EXPECTED = int(INTERVALS_IN_A_GAP * SLOWEST)
LONGEST_PAUSE = 13 * HOUR // 2
"""A collar that sleeps for longer, as through the night, leaves a gap however regular that is."""
TOLERANCE, TIMES_TO_BE_SCHEDULED, MEMORY_S = 0.08, 3, 36 * HOUR / SECOND


@lean_kernel
def note(rate: Record, elapsed: int) -> None:
    """Take in the time between two fixes."""
    if elapsed <= 0:
        return
    seconds, recent = elapsed / SECOND, rate["recent_s"]
    for index in range(RECENT - 1, 0, -1):
        recent[index] = recent[index - 1]
    recent[0] = seconds

    rate["pause_age_s"] += seconds
    rate["rival_age_s"] += seconds
    if _is_about(seconds, rate["pause_s"]):
        rate["pause_age_s"] = 0.0
        return
    if rate["pause_age_s"] > MEMORY_S + rate["pause_s"]:
        rate["pause_s"] = 0.0
    remembered = rate["rival_age_s"] <= MEMORY_S + rate["rival_s"]
    if remembered and _is_about(seconds, rate["rival_s"]):
        rate["rival_age_s"] = 0.0
        rate["rival_count"] += 1
    elif seconds > rate["rival_s"] or not remembered:
        rate["rival_s"], rate["rival_age_s"], rate["rival_count"] = seconds, 0.0, 1
    if rate["rival_count"] >= TIMES_TO_BE_SCHEDULED and rate["rival_s"] > rate["pause_s"]:
        rate["pause_s"], rate["pause_age_s"] = rate["rival_s"], 0.0
        rate["rival_s"], rate["rival_count"] = 0.0, 0
    rate["rival_count"] = min(rate["rival_count"], TIMES_TO_BE_SCHEDULED)


@lean_kernel
def _is_about(seconds: float, other: float) -> bool:
    return abs(seconds - other) <= TOLERANCE * other


@lean_kernel
def usual_interval(rate: Record) -> float:
    """Return the lower median of the recent intervals, in microseconds; 0 before the first."""
    recent, known = rate["recent_s"], 0
    for seconds in recent:
        known += seconds > 0
    median = np.inf
    for candidate in range(known):
        no_longer = 0
        for other in range(known):
            no_longer += recent[other] <= recent[candidate]
        if 2 * no_longer >= known:
            median = min(median, recent[candidate])
    return float(median) * SECOND if known else 0.0


@lean_kernel
def is_scheduled(rate: Record, elapsed: int) -> bool:
    """Say whether a silence is no longer than the device's scheduled pause."""
    return bool(elapsed <= (1 + TOLERANCE) * rate["pause_s"] * SECOND)


@lean_kernel
def is_gap(rate: Record, elapsed: int, limit: float, follows: bool) -> bool:
    """Say whether a silence is a gap: longer than the limit and, if that `follows` the fix rate, unexpected."""
    if elapsed <= limit or not follows:
        return elapsed > limit
    return elapsed > INTERVALS_IN_A_GAP * min(usual_interval(rate), SLOWEST) and not (
        elapsed <= LONGEST_PAUSE and is_scheduled(rate, elapsed)
    )


@kernel
def gaps_of(times: Array, limit: float) -> Array:
    """Say for each interval of one whole track whether it is a gap."""
    # A record does not keep its array alive in compiled code, so the array is held and indexed.
    rates, gaps = np.zeros(1, FIX_RATE), np.zeros(max(len(times) - 1, 0), np.bool_)
    for index in range(len(gaps)):
        elapsed = times[index + 1] - times[index]
        gaps[index] = is_gap(rates[0], elapsed, limit, True)
        note(rates[0], elapsed)
    return gaps
