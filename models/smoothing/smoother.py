"""The fixed-lag smoother, for many animals at once.

Each animal has a track record, its histories (see `forward_filter`) and its pending fixes (see `backward_pass`). Zeroed
state arrays stand for an animal that has had no fix.
"""

import math
from typing import NamedTuple

import numpy as np

from ethostream.models import kalman
from ethostream.models.compiled import Array, Record, kernel
from ethostream.models.fix_error import FIRST_ARGOS_CLASS, GPS, OBSERVATION_FIELDS, SMALLEST_SCALE_M, copy_observation
from ethostream.models.geodesy import convergence, from_local, to_local
from ethostream.models.parameters import SECOND
from ethostream.models.smoothing import backward_pass, forward_filter, motion
from ethostream.models.smoothing.backward_pass import SmoothingBuffers
from ethostream.models.smoothing.parameters import SmootherParameters, SmootherSettings
from ethostream.models.smoothing.pending import (
    HYPOTHESES,
    JUMP,
    PENDING,
    axis_observation,
    copy_fix,
    is_wild,
    place,
    scale_squared,
)

POSITION = np.dtype(
    [
        ("animal", "i8"),
        ("time", "i8"),
        ("lon", "f8"),
        ("lat", "f8"),
        ("radius95_m", "f4"),
        ("outlier", "?"),
        ("version", "i4"),  # 0 is the profile's own speeds
        ("satellites", "u1"),
        *OBSERVATION_FIELDS,
    ]
)

TRACK = np.dtype(
    [
        ("anchor", kalman.BELIEF),
        ("anchor_time", "i8"),
        ("origin_lon", "f8"),
        ("origin_lat", "f8"),
        ("pending", "i8"),
        ("confirmed", "i8"),  # believed fixes released in this segment
        ("log_noise", "f8"),  # of the factor by which this device's GPS error exceeds what it reports
        ("noise_samples", "i8"),
    ]
)

LEAST_LATER_FIXES = 3
FRAME_REACH_M = 20_000.0
# About the 99.5th percentile of the error, in scales: for GPS, Argos ellipses and Argos classes.
OUTLIER_SCALES = (6.0, 8.0, 14.0)
# Neighbouring fixes err together, so an estimate's error keeps heavy tails. Their degrees of freedom, for the same
# three kinds, and the 95% radius of such a plane Student-t over that of a Gaussian.
ESTIMATE_FREEDOMS = (8.0, 3.0, 4.0)
TAIL_FACTORS = tuple(math.sqrt(nu * (20 ** (2 / nu) - 1) / (2 * math.log(20))) for nu in ESTIMATE_FREEDOMS)
NOISE_PRIOR_SAMPLES, NOISE_MEMORY_SAMPLES, LARGEST_LOG_NOISE = 5, 200, 2.5


class SmootherState(NamedTuple):
    """What is kept between batches, with a row for each animal in each array."""

    tracks: Array
    histories: Array
    pending: Array


class Smoother:
    """Turns fixes into POSITION rows: smoothed, with a 95% radius, and marked if they are outliers."""

    def __init__(self, parameters: SmootherParameters) -> None:
        self.settings = parameters.settings()
        self.capacity = parameters.lag_fixes + 1
        self.layout = (TRACK, np.dtype((forward_filter.HISTORY, HYPOTHESES)), np.dtype((PENDING, self.capacity)))

    def advance(self, state: SmootherState, animals: Array, bounds: Array, fixes: Array, finish: bool) -> Array:
        """Take in the PACED_FIX rows `fixes[bounds[i]:bounds[i + 1]]` of each animal i, and return the final positions.

        `finish` ends the tracks, which makes every pending fix final.
        """
        out = np.zeros(len(fixes) + state.tracks["pending"].sum(), POSITION)
        work = backward_pass.workspace(self.capacity)
        return out[: _advance(state, animals, bounds, fixes, finish, self.settings, work, out)]

    def latest(self, state: SmootherState, animals: Array) -> Array:
        """Return the filter's provisional estimate at each animal's newest fix."""
        out = np.zeros(len(animals), POSITION)
        out["animal"] = animals
        _latest(state, self.settings, out)
        return out[state.tracks["pending"] > 0]


@kernel
def _advance(
    state: SmootherState,
    animals: Array,
    bounds: Array,
    fixes: Array,
    finish: bool,
    settings: SmootherSettings,
    work: SmoothingBuffers,
    out: Array,
) -> int:
    written = 0
    for animal in range(len(animals)):
        track, histories, pending = state.tracks[animal], state.histories[animal], state.pending[animal]
        first_written, index = written, bounds[animal]
        while True:
            more = index < bounds[animal + 1]
            following = fixes[index]["time"] if more else 0
            if track["pending"] and _must_release(track, pending, more, following, finish, settings):
                _release(track, histories, pending, settings, work, out[written])
                written += 1
            elif more:
                _add_fix(track, histories, pending, fixes[index], settings, work)
                index += 1
            else:
                break
        for row in range(first_written, written):
            out[row]["animal"] = animals[animal]
    return written


@kernel
def _must_release(
    track: Record, pending: Array, more: bool, following: int, finish: bool, settings: SmootherSettings
) -> bool:
    count = track["pending"]
    oldest, newest = pending[0]["time"], pending[count - 1]["time"]
    if count == len(pending) or (following - newest > settings.longest_gap if more else finish):
        return True
    if more and following == newest:
        return False
    # Fixes that share a time leave together, so that a time marks the border between final and pending.
    tied = oldest == track["anchor_time"]
    return bool(tied or (count > LEAST_LATER_FIXES and newest - oldest >= settings.lag))


@kernel
def _add_fix(
    track: Record, histories: Array, pending: Array, source: Record, settings: SmootherSettings, work: SmoothingBuffers
) -> None:
    count = track["pending"]
    previous = pending[count - 1]["time"] if count else track["anchor_time"]
    fresh = count == 0 and (track["confirmed"] == 0 or source["time"] - previous > settings.longest_gap)
    fix = pending[count]
    copy_fix(fix, source)
    if fix["error_kind"] == GPS:
        for axis in range(2):
            fix["error_scale_m"][axis] = max(
                fix["error_scale_m"][axis] * math.exp(track["log_noise"]), SMALLEST_SCALE_M
            )
    track["pending"] += 1

    if fresh:
        track["origin_lon"], track["origin_lat"] = fix["raw_lon"], fix["raw_lat"]
        track["confirmed"], track["anchor_time"] = 0, fix["time"] - 1
    place(fix, track["origin_lon"], track["origin_lat"])
    if fresh:
        forward_filter.begin(histories, fix, settings, work.components)
    else:
        forward_filter.extend(
            histories, fix, (fix["time"] - previous) / SECOND, settings, work.histories, work.components
        )
        _recentre_frame(track, histories, pending)


@kernel
def _recentre_frame(track: Record, histories: Array, pending: Array) -> None:
    """Move the frame to the animal once it has strayed from the origin."""
    mean = histories[forward_filter.best(histories)]["belief"]["mean"]
    if math.hypot(mean[0], mean[1]) < FRAME_REACH_M:
        return
    lon, lat = from_local(track["origin_lon"], track["origin_lat"], mean[0], mean[1])
    _change_frame(track["anchor"], track, lon, lat)
    for hypothesis in range(HYPOTHESES):
        _change_frame(histories[hypothesis]["belief"], track, lon, lat)
    for index in range(track["pending"]):
        place(pending[index], lon, lat)
    track["origin_lon"], track["origin_lat"] = lon, lat


@kernel
def _change_frame(belief: Record, track: Record, lon: float, lat: float) -> None:
    mean = belief["mean"]
    own_lon, own_lat = from_local(track["origin_lon"], track["origin_lat"], mean[0], mean[1])
    kalman.move_origin(belief, 0.0, 0.0, convergence(track["origin_lon"], track["origin_lat"], lon, lat))
    mean[0], mean[1] = to_local(lon, lat, own_lon, own_lat)


@kernel
def _release(
    track: Record, histories: Array, pending: Array, settings: SmootherSettings, work: SmoothingBuffers, row: Record
) -> None:
    """Write the final estimate of the oldest pending fix, and drop the histories that disagree about it."""
    waiting, nodes, leader = pending[: track["pending"]], work.nodes, forward_filter.best(histories)
    backward_pass.trace(waiting, leader, nodes)
    backward_pass.smooth(track["anchor"], track["anchor_time"], waiting, settings, work)
    backward_pass.reweigh(waiting, settings, work)
    backward_pass.smooth(track["anchor"], track["anchor_time"], waiting, settings, work)

    fix, believed = waiting[0], not is_wild(nodes[0]["account"])
    true_start = _true_start(track, nodes, len(waiting))
    if true_start:
        kalman.assign(nodes[0]["smoothed"], nodes[true_start]["smoothed"])
        seconds = (waiting[true_start]["time"] - fix["time"]) / SECOND
        spread = motion.step(seconds, fix["speeds_m_s"].max(), settings.memories_s.max())[2]
        kalman.add_noise(nodes[0]["smoothed"], spread, 0.0, 0.0)
        believed = False
    _write_position(track, nodes[0]["smoothed"], fix, believed, settings, row)
    if believed:
        track["confirmed"] += 1
        if fix["error_kind"] == GPS and len(waiting) > 1 and not _repeats(fix, waiting[1]):
            _learn_noise(track, nodes[0]["smoothed"], fix)

    kalman.assign(track["anchor"], nodes[0]["filtered"])
    kalman.assign(histories[leader]["belief"], nodes[len(waiting) - 1]["filtered"])
    track["anchor_time"] = fix["time"]
    for hypothesis in range(HYPOTHESES):
        if (
            histories[hypothesis]["score"] > -math.inf
            and _hypothesis_of_oldest(waiting, hypothesis) != nodes[0]["account"]
        ):
            histories[hypothesis]["score"] = -math.inf
    for index in range(len(waiting) - 1):
        waiting[index] = waiting[index + 1]
    track["pending"] -= 1


@kernel
def _hypothesis_of_oldest(pending: Array, hypothesis: int) -> int:
    for index in range(len(pending) - 1, 0, -1):
        hypothesis = pending[index]["parents"][hypothesis]
    return hypothesis


@kernel
def _true_start(track: Record, nodes: Array, count: int) -> int:
    """Find where the track really starts, if a jump follows a first fix that nothing else supports; else 0."""
    support = track["confirmed"]
    for index in range(count):
        if index and nodes[index]["account"] == JUMP:
            return index if support <= 1 and track["confirmed"] == 0 else 0
        support += not is_wild(nodes[index]["account"])
    return 0


@kernel
def _repeats(fix: Record, other: Record) -> bool:
    """Say whether two fixes coincide. Some loggers repeat their last position, which says nothing about their noise."""
    return bool(fix["raw_lon"] == other["raw_lon"] and fix["raw_lat"] == other["raw_lat"])


@kernel
def _learn_noise(track: Record, smoothed: Record, fix: Record) -> None:
    """Take one step of online expectation-maximisation for the device's error scale.

    Only for GPS: neighbouring Argos fixes err together, which would pass for precision.
    """
    excess = 0.0
    for axis in range(2):
        observation_row, value = axis_observation(fix, axis)
        expected, variance = kalman.predict_observation(smoothed, observation_row)
        excess += ((value - expected) ** 2 + variance) / fix["error_variance"][axis] - 1.0
    track["noise_samples"] += 1
    step = min(excess, 10.0) / 2 / min(NOISE_PRIOR_SAMPLES + track["noise_samples"], NOISE_MEMORY_SAMPLES)
    track["log_noise"] = min(max(track["log_noise"] + step, -LARGEST_LOG_NOISE), LARGEST_LOG_NOISE)


@kernel
def _write_position(
    track: Record, belief: Record, fix: Record, believed: bool, settings: SmootherSettings, row: Record
) -> None:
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


@kernel
def _latest(state: SmootherState, settings: SmootherSettings, out: Array) -> None:
    for animal in range(len(out)):
        track, histories = state.tracks[animal], state.histories[animal]
        if track["pending"]:
            leader, fix = forward_filter.best(histories), state.pending[animal][track["pending"] - 1]
            _write_position(track, histories[leader]["belief"], fix, not is_wild(leader), settings, out[animal])
