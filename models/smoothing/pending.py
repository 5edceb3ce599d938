"""Pending fixes, which wait in their animal's frame for a final estimate, and the hypotheses about them."""

import math

import numpy as np

from ethostream.models import kalman
from ethostream.models.compiled import Record, lean_kernel
from ethostream.models.fix_error import OBSERVATION, OBSERVATION_FIELDS, axis_direction, copy_observation
from ethostream.models.geodesy import convergence, to_local
from ethostream.models.smoothing.parameters import MOST_GAITS

# A hypothesis about one fix is a gait with the fix true (0 to 2), a gait with the fix wild (3 to 5), or a jump to the
# fix. The numbers are stored in `parents`, and index the stored histories.
WILD, JUMP, HYPOTHESES = 3, 6, 7

CARRIED_FIELDS = [
    ("speeds_m_s", "f8", MOST_GAITS),  # for the step that leads to the fix, so that a new version needs no new state
    ("version", "i4"),
    ("satellites", "u1"),  # for the classifier; 0 if not reported
]
PACED_FIX = np.dtype([*OBSERVATION.descr, *CARRIED_FIELDS])
"""The smoother's input: a fix with its error, and the gait speeds of the model version that applies to it."""

PENDING = np.dtype(
    [
        ("time", "i8"),
        *OBSERVATION_FIELDS,
        *CARRIED_FIELDS,
        ("east", "f8"),
        ("north", "f8"),
        ("sin_bearing", "f8"),
        ("cos_bearing", "f8"),
        ("error_variance", "f8", 2),  # the Gaussian stand-in for the heavy-tailed error, given the other fixes
        ("parents", "u1", HYPOTHESES),  # for each hypothesis about this fix, the best about the one before
    ]
)


@lean_kernel
def is_wild(hypothesis: int) -> bool:
    """Say whether the hypothesis takes the fix for wild, that is, as saying nothing of where the animal is."""
    return WILD <= hypothesis < JUMP


@lean_kernel
def gait_of(hypothesis: int) -> int:
    return hypothesis % MOST_GAITS


@lean_kernel
def copy_fix(fix: Record, source: Record) -> None:
    """Copy the fields of a PACED_FIX, but for the animal, into a PENDING record."""
    copy_observation(fix, source)
    fix["version"], fix["satellites"] = source["version"], source["satellites"]
    for gait in range(MOST_GAITS):
        fix["speeds_m_s"][gait] = source["speeds_m_s"][gait]


@lean_kernel
def place(fix: Record, origin_lon: float, origin_lat: float) -> None:
    """Project the fix, and the bearing of its error, into the frame around this origin."""
    fix["east"], fix["north"] = to_local(origin_lon, origin_lat, fix["raw_lon"], fix["raw_lat"])
    bearing = fix["error_bearing"] - convergence(origin_lon, origin_lat, fix["raw_lon"], fix["raw_lat"])
    fix["sin_bearing"], fix["cos_bearing"] = math.sin(bearing), math.cos(bearing)


@lean_kernel
def axis_observation(fix: Record, axis: int) -> tuple[kalman.ObservationRow, float]:
    """Return the observation row for one axis of the fix's error, and the value that the fix gives along it."""
    east, north = axis_direction(fix["sin_bearing"], fix["cos_bearing"], axis)
    return (east, north, 0.0, 0.0), east * fix["east"] + north * fix["north"]


@lean_kernel
def scale_squared(fix: Record, axis: int) -> float:
    """Return the square of the fix's error scale along one axis."""
    return float(fix["error_scale_m"][axis]) ** 2


@lean_kernel
def start_at(belief: Record, fix: Record) -> None:
    """Reset the belief to a vague prior around the fix, which is about to be observed."""
    vague = 1e6 * (scale_squared(fix, 0) + scale_squared(fix, 1))
    kalman.reset(belief, kalman.POSITION, fix["east"], fix["north"], vague)
    kalman.reset(belief, kalman.VELOCITY, 0.0, 0.0, fix["speeds_m_s"][0] ** 2)
