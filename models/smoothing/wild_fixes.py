"""What speaks against a fix before the filter weighs it: a blank coordinate, a placeholder, an impossible speed.

A collar that fails often writes one made-up position again and again. Such fixes agree with each other perfectly, so
their likelihood alone would make them true.
"""

import math

import numpy as np

from ethostream.models.compiled import Record, lean_kernel
from ethostream.models.smoothing import motion
from ethostream.models.smoothing.parameters import MOST_GAITS, SmootherSettings
from ethostream.models.smoothing.pending import is_wild, scale_squared

SUSPICION = np.dtype(
    [
        ("placeholder_lon", "f8"),
        ("placeholder_lat", "f8"),
        ("believed_time", "i8"),  # of the last believed fix that was released
        ("unseen_s", "f4", MOST_GAITS),  # for each wild history, the time since the last fix that it believes
        ("votes", "i2"),  # for the placeholder; other wild fixes take one away
        ("doubted", "i2"),  # wild fixes released in a row, without blanks and placeholders
    ]
)
"""What an animal's wild fixes have shown so far. All zeros is nothing."""

MOST_VOTES = 4
MOST_DOUBTED = 24
"""After so many wild fixes in a row, the filter's own idea of where the animal is may be the mistake."""
OWN_REACH_SIGMAS, FITTED_SPEED_RATIO = 8.0, 1.5


@lean_kernel
def repeats(fix: Record, other: Record) -> bool:
    """Say whether two fixes coincide, in which case the second is no new measurement."""
    return bool(fix["raw_lon"] == other["raw_lon"] and fix["raw_lat"] == other["raw_lat"])


@lean_kernel
def is_blank(fix: Record) -> bool:
    """Say whether a coordinate is exactly zero, as it is in many a failed fix."""
    return bool(fix["raw_lon"] == 0.0 or fix["raw_lat"] == 0.0)


@lean_kernel
def is_placeholder(suspicion: Record, fix: Record) -> bool:
    """Say whether the fix repeats a position that was found to be made up."""
    same = fix["raw_lon"] == suspicion["placeholder_lon"] and fix["raw_lat"] == suspicion["placeholder_lat"]
    return bool(same and suspicion["votes"] > 0)


@lean_kernel
def vote(suspicion: Record, fix: Record) -> None:
    """Count a made-up position towards the placeholder, which is the commonest of them (Boyer and Moore's vote)."""
    if not suspicion["votes"]:
        suspicion["placeholder_lon"], suspicion["placeholder_lat"], suspicion["votes"] = (
            fix["raw_lon"],
            fix["raw_lat"],
            1,
        )
    else:
        suspicion["votes"] = min(suspicion["votes"] + (1 if is_placeholder(suspicion, fix) else -1), MOST_VOTES)


@lean_kernel
def unseen_s(suspicion: Record, hypothesis: int) -> float:
    """Return the time for which a history has believed no fix."""
    return float(suspicion["unseen_s"][hypothesis % MOST_GAITS]) if is_wild(hypothesis) else 0.0


@lean_kernel
def metres_from(belief: Record, fix: Record) -> float:
    return math.sqrt((fix["east"] - belief["mean"][0]) ** 2 + (fix["north"] - belief["mean"][1]) ** 2)


@lean_kernel
def error_m(fix: Record) -> float:
    return math.sqrt(scale_squared(fix, 0) + scale_squared(fix, 1))


@lean_kernel
def is_impossible(metres: float, seconds: float, fix: Record, settings: SmootherSettings) -> bool:
    """Say whether nothing could have taken the animal this far, to the fix, in this time."""
    return metres > settings.top_speed_m_s * seconds + 2 * error_m(fix)


@lean_kernel
def own_reach_m(seconds: float, fix: Record, settings: SmootherSettings) -> float:
    """Return how far the animal could have come by itself.

    Fitted speeds count only a little: a population may have been sluggish so far, or much on the road.
    """
    variance = 0.0
    for gait in range(len(settings.shares)):
        speed = min(
            max(fix["speeds_m_s"][gait], settings.speeds_m_s[gait]), FITTED_SPEED_RATIO * settings.speeds_m_s[gait]
        )
        variance = max(variance, motion.travel_variance(motion.step(seconds, speed, settings.memories_s[gait])))
    return OWN_REACH_SIGMAS * (math.sqrt(variance) + error_m(fix))


@lean_kernel
def was_carried(before: Record, after: Record, seconds: float, fix: Record, settings: SmootherSettings) -> bool:
    """Say whether the way from one belief to the next, at this fix, is beyond the animal's own reach."""
    metres = math.sqrt((after["mean"][0] - before["mean"][0]) ** 2 + (after["mean"][1] - before["mean"][1]) ** 2)
    doubt_m = 3 * math.sqrt(before["cov"][0, 0] + before["cov"][1, 1])
    return metres > doubt_m and metres > own_reach_m(seconds, fix, settings) + doubt_m


@lean_kernel
def unseen_variance(seconds: float, fix: Record, settings: SmootherSettings) -> float:
    """Return the variance, along one axis, of the animal's travel in a time for which its gait is not known."""
    variance = 0.0
    for gait in range(len(settings.shares)):
        move = motion.step(seconds, fix["speeds_m_s"][gait], settings.memories_s[gait])
        variance += settings.shares[gait] * motion.travel_variance(move)
    return variance
