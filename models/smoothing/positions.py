"""The smoother's output rows, and the radius that says how sure each is."""

import math

import numpy as np

from ethostream.models import kalman
from ethostream.models.compiled import Array, Record, lean_kernel
from ethostream.models.fix_error import FIRST_ARGOS_CLASS, GPS, OBSERVATION_FIELDS, copy_observation
from ethostream.models.geodesy import from_local
from ethostream.models.parameters import SECOND
from ethostream.models.smoothing import wild_fixes
from ethostream.models.smoothing.parameters import SmootherSettings
from ethostream.models.smoothing.pending import JUMP, axis_observation, is_wild, scale_squared

POSITION = np.dtype(
    [
        ("animal", "i8"),
        ("time", "i8"),
        ("lon", "f8"),
        ("lat", "f8"),
        ("radius95_m", "f4"),
        ("outlier", "?"),
        ("carried", "?"),  # it came here faster than it can by itself
        ("version", "i4"),  # 0 is the profile's own speeds
        ("satellites", "u1"),
        *OBSERVATION_FIELDS,
    ]
)
"""A smoothed fix. An outlier has no position (NaN) if the animal has never had a true fix."""

# About the 99.5th percentile of the error, in scales: for GPS, Argos ellipses and Argos classes.
OUTLIER_SCALES = (6.0, 8.0, 14.0)
# Neighbouring fixes err together, so an estimate's error keeps heavy tails. Their degrees of freedom, for the same
# three kinds, and the 95% radius of such a plane Student-t over that of a Gaussian.
ESTIMATE_FREEDOMS = (8.0, 3.0, 4.0)
TAIL_FACTORS = tuple(math.sqrt(nu * (20 ** (2 / nu) - 1) / (2 * math.log(20))) for nu in ESTIMATE_FREEDOMS)


@lean_kernel
def write_position(
    track: Record, belief: Record, fix: Record, believed: bool, settings: SmootherSettings, row: Record
) -> None:
    """Write the row of a fix, from a belief in the track's frame."""
    mean, cov = belief["mean"], belief["cov"]
    copy_observation(row, fix)
    row["version"], row["satellites"] = fix["version"], fix["satellites"]
    row["lon"], row["lat"] = from_local(track["origin_lon"], track["origin_lat"], mean[0], mean[1])
    lasting = settings.lasting_error**2 * min(scale_squared(fix, 0), scale_squared(fix, 1))
    kind = min(fix["error_kind"], FIRST_ARGOS_CLASS)
    row["radius95_m"] = TAIL_FACTORS[kind] * kalman.radius95(cov[0, 0] + lasting, cov[1, 1] + lasting, cov[0, 1])
    misfit = 0.0
    for axis in range(2):
        observation_row, value = axis_observation(fix, axis)
        expected, variance = kalman.predict_observation(belief, observation_row)
        misfit += (value - expected) ** 2 / (variance + scale_squared(fix, axis))
    row["outlier"] = not believed or misfit > OUTLIER_SCALES[kind] ** 2


@lean_kernel
def until_believed_s(pending: Array, nodes: Array) -> float:
    """Return the time from the oldest pending fix to the next that is believed."""
    for index in range(1, len(pending)):
        if not is_wild(nodes[index]["account"]):
            return float(pending[index]["time"] - pending[0]["time"]) / SECOND
    return math.inf


@lean_kernel
def widen_for_wild(
    belief: Record, fix: Record, since_s: float, until_s: float, settings: SmootherSettings, row: Record
) -> None:
    """Widen the radius of a wild fix's row for the histories that lost, in which the animal had another gait.

    If it could have been at a GPS fix by itself, nothing proves the fix wrong, and the radius reaches it.
    """
    variance = wild_fixes.unseen_variance(min(since_s, until_s), fix, settings)
    radius = math.hypot(row["radius95_m"], kalman.radius95(variance, variance, 0.0) if variance else 0.0)
    metres = wild_fixes.metres_from(belief, fix)
    in_doubt = fix["error_kind"] == GPS and metres < wild_fixes.own_reach_m(since_s, fix, settings) / 2
    row["radius95_m"] = math.hypot(radius, 1.01 * metres) if in_doubt else radius


@lean_kernel
def widen_before_jump(pending: Array, nodes: Array, row: Record) -> None:
    """Let a wild fix's radius reach the place to which the animal jumps before the next true fix."""
    for index in range(1, len(pending)):
        if nodes[index]["account"] == JUMP:
            row["radius95_m"] += wild_fixes.metres_from(nodes[0]["smoothed"], pending[index])
        if not is_wild(nodes[index]["account"]):
            break
