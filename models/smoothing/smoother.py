"""The fixed-lag smoother, for many animals at once.

Each animal has a track record, its histories (see `forward_filter`), its pending fixes (see `backward_pass`) and what
its wild fixes have shown (see `wild_fixes`). Zeroed state arrays stand for an animal that has had no fix.
"""

import math
from typing import NamedTuple

import numpy as np

from ethostream.models import kalman
from ethostream.models.compiled import Array, Record, lean_kernel
from ethostream.models.fix_error import GPS, SMALLEST_SCALE_M
from ethostream.models.geodesy import convergence, from_local, to_local
from ethostream.models.parameters import SECOND
from ethostream.models.smoothing import backward_pass, forward_filter, motion, positions, wild_fixes
from ethostream.models.smoothing.backward_pass import SmoothingBuffers
from ethostream.models.smoothing.parameters import SmootherParameters, SmootherSettings
from ethostream.models.smoothing.pending import (
    HYPOTHESES,
    JUMP,
    PENDING,
    WILD,
    axis_observation,
    copy_fix,
    is_wild,
    place,
)
from ethostream.models.smoothing.positions import POSITION

TRACK = np.dtype(
    [
        ("anchor", kalman.BELIEF),
        ("anchor_time", "i8"),
        ("origin_lon", "f8"),
        ("origin_lat", "f8"),
        ("pending", "i8"),
        ("confirmed", "i8"),  # believed fixes released since the last jump
        ("log_noise", "f8"),  # of the factor by which this device's GPS error exceeds what it reports
        ("noise_samples", "i8"),
    ]
)

LEAST_LATER_FIXES = 3
NOWHERE = -1
FRAME_REACH_M = 20_000.0
NOISE_PRIOR_SAMPLES, NOISE_MEMORY_SAMPLES, LARGEST_LOG_NOISE = 5, 200, 2.5


class SmootherState(NamedTuple):
    """What is kept between batches, with a row for each animal in each array."""

    tracks: Array
    histories: Array
    pending: Array
    suspicions: Array


class Smoother:
    """Turns fixes into POSITION rows: smoothed, with a 95% radius, and marked if they are outliers."""

    def __init__(self, parameters: SmootherParameters) -> None:
        self.settings = parameters.settings()
        self.capacity = parameters.lag_fixes + 1
        self.layout = (
            TRACK,
            np.dtype((forward_filter.HISTORY, HYPOTHESES)),
            np.dtype((PENDING, self.capacity)),
            wild_fixes.SUSPICION,
        )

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
        return out.compress((state.tracks["pending"] > 0) & ~np.isnan(out["lon"]))


@lean_kernel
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
        suspicion, first_written, index = state.suspicions[animal], written, bounds[animal]
        while True:
            more = index < bounds[animal + 1]
            following = fixes[index]["time"] if more else 0
            if track["pending"] and _must_release(track, histories, pending, more, following, finish, settings):
                _release(track, histories, pending, suspicion, settings, work, out[written])
                written += 1
            elif more:
                _add_fix(track, histories, pending, suspicion, fixes[index], settings, work)
                index += 1
            else:
                break
        for row in range(first_written, written):
            out[row]["animal"] = animals[animal]
    return written


@lean_kernel
def _must_release(
    track: Record,
    histories: Array,
    pending: Array,
    more: bool,
    following: int,
    finish: bool,
    settings: SmootherSettings,
) -> bool:
    count = track["pending"]
    oldest, newest = pending[0]["time"], pending[count - 1]["time"]
    if count == len(pending) or (following - newest > settings.longest_gap if more else finish):
        return True
    if more and following == newest:
        return False
    # Fixes that share a time leave together, so that a time marks the border between final and pending.
    if oldest == track["anchor_time"]:
        return True
    if count <= LEAST_LATER_FIXES or newest - oldest < settings.lag:
        return False
    # Only the fixes that follow can tell a run of wild fixes from a jump, so those wait for all that there is room for.
    return _hypothesis_of_oldest(pending[:count], forward_filter.best(histories)) < WILD


@lean_kernel
def _add_fix(
    track: Record,
    histories: Array,
    pending: Array,
    suspicion: Record,
    source: Record,
    settings: SmootherSettings,
    work: SmoothingBuffers,
) -> None:
    count = track["pending"]
    previous = pending[count - 1]["time"] if count else track["anchor_time"]
    fresh = count == 0 and track["confirmed"] == 0
    unplaced = _is_unplaced(track, pending[:count])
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
        track["anchor_time"] = fix["time"] - (fix["time"] != previous)
    place(fix, track["origin_lon"], track["origin_lat"])
    if fresh:
        forward_filter.begin(histories, fix, settings, work.components)
    else:
        seconds, footing = (fix["time"] - previous) / SECOND, _footing(track, histories, pending, suspicion, previous)
        forward_filter.extend(histories, suspicion, fix, seconds, footing, settings, work.histories, work.components)
        if unplaced and histories[JUMP]["score"] > -math.inf and is_wild(forward_filter.best(histories)):
            forward_filter.keep_only_jump(histories)
        _recentre_frame(track, histories, pending)


@lean_kernel
def _footing(track: Record, histories: Array, pending: Array, suspicion: Record, previous: int) -> int:
    """Say how sure of its place the filter is: until as many fixes in a row have spoken against it as for it."""
    if suspicion["doubted"] < min(track["confirmed"], wild_fixes.MOST_DOUBTED):
        return forward_filter.SURE
    # In a new track, the leading history may have believed no fix since the first.
    believed_for_s = (previous - pending[0]["time"]) / SECOND - wild_fixes.unseen_s(
        suspicion, forward_filter.best(histories)
    )
    return forward_filter.UNSURE if track["confirmed"] or believed_for_s >= 1 else forward_filter.LONE


@lean_kernel
def _is_unplaced(track: Record, pending: Array) -> bool:
    """Say whether the track has had nothing but blank fixes."""
    if track["confirmed"]:
        return False
    blanks = 0
    for fix in pending:
        blanks += wild_fixes.is_blank(fix)
    return blanks == len(pending)


@lean_kernel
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


@lean_kernel
def _change_frame(belief: Record, track: Record, lon: float, lat: float) -> None:
    mean = belief["mean"]
    own_lon, own_lat = from_local(track["origin_lon"], track["origin_lat"], mean[0], mean[1])
    kalman.move_origin(belief, 0.0, 0.0, convergence(track["origin_lon"], track["origin_lat"], lon, lat))
    mean[0], mean[1] = to_local(lon, lat, own_lon, own_lat)


@lean_kernel
def _release(
    track: Record,
    histories: Array,
    pending: Array,
    suspicion: Record,
    settings: SmootherSettings,
    work: SmoothingBuffers,
    row: Record,
) -> None:
    """Write the final estimate of the oldest pending fix, and drop the histories that disagree about it."""
    waiting, nodes, leader = pending[: track["pending"]], work.nodes, forward_filter.best(histories)
    backward_pass.trace(waiting, leader, nodes)
    backward_pass.smooth(track["anchor"], track["anchor_time"], waiting, settings, work)
    backward_pass.reweigh(waiting, settings, work)
    backward_pass.smooth(track["anchor"], track["anchor_time"], waiting, settings, work)

    fix, node = waiting[0], nodes[0]
    believed, true_start = not is_wild(node["account"]), _true_start(track, waiting, nodes, settings)
    if true_start > 0:
        kalman.assign(node["smoothed"], nodes[true_start]["smoothed"])
        seconds = (waiting[true_start]["time"] - fix["time"]) / SECOND
        spread = motion.step(seconds, max(fix["speeds_m_s"]), max(settings.memories_s))[2]
        kalman.add_noise(node["smoothed"], spread, 0.0, 0.0)
    believed = believed and not true_start
    positions.write_position(track, node["smoothed"], fix, believed, settings, row)
    since_s = (fix["time"] - (suspicion["believed_time"] or track["anchor_time"])) / SECOND
    if true_start == NOWHERE:
        row["lon"] = row["lat"] = row["radius95_m"] = math.nan
    elif believed:
        if track["confirmed"] and not row["outlier"]:
            row["carried"] = wild_fixes.was_carried(track["anchor"], node["smoothed"], since_s, fix, settings)
        if node["account"] == JUMP:
            track["confirmed"] = 0
        # A logger that repeats its last position adds no evidence, and says nothing about its noise.
        repeated = len(waiting) > 1 and wild_fixes.repeats(fix, waiting[1])
        track["confirmed"] = max(track["confirmed"] + (not repeated), 1)
        suspicion["believed_time"], suspicion["doubted"] = fix["time"], 0
        if fix["error_kind"] == GPS and len(waiting) > 1 and not repeated:
            _learn_noise(track, node["smoothed"], fix)
    elif not true_start:
        positions.widen_for_wild(
            node["smoothed"], fix, since_s, positions.until_believed_s(waiting, nodes), settings, row
        )
        positions.widen_before_jump(waiting, nodes, row)
        _note_wild(suspicion, waiting, nodes)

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


@lean_kernel
def _hypothesis_of_oldest(pending: Array, hypothesis: int) -> int:
    for index in range(len(pending) - 1, 0, -1):
        hypothesis = pending[index]["parents"][hypothesis]
    return hypothesis


@lean_kernel
def _true_start(track: Record, pending: Array, nodes: Array, settings: SmootherSettings) -> int:
    """Find the pending fix at which a new track really starts: 0 if its first fixes are true, NOWHERE if none is.

    They are not if a jump follows them, and either they are all one position or the jump is impossible and more
    fixes follow it.
    """
    if track["confirmed"]:
        return 0
    first, last, places = -1, 0, 0
    for index in range(len(pending)):
        fix, account = pending[index], nodes[index]["account"]
        if index and account == JUMP:
            metres = wild_fixes.metres_from(nodes[last]["smoothed"], fix)
            impossible = wild_fixes.is_impossible(metres, (fix["time"] - pending[last]["time"]) / SECOND, fix, settings)
            return index if places <= 1 or (impossible and places < len(pending) - index) else 0
        if not is_wild(account):
            places += first < 0 or not wild_fixes.repeats(fix, pending[first])
            first, last = index if first < 0 else first, index
    return NOWHERE if not places or (places == 1 and wild_fixes.is_blank(pending[first])) else 0


@lean_kernel
def _note_wild(suspicion: Record, pending: Array, nodes: Array) -> None:
    fix = pending[0]
    if wild_fixes.is_blank(fix) or wild_fixes.is_placeholder(suspicion, fix):
        return
    suspicion["doubted"] = min(suspicion["doubted"] + 1, wild_fixes.MOST_DOUBTED)
    if len(pending) > 1 and is_wild(nodes[1]["account"]) and wild_fixes.repeats(fix, pending[1]):
        wild_fixes.vote(suspicion, fix)


@lean_kernel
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


@lean_kernel
def _latest(state: SmootherState, settings: SmootherSettings, out: Array) -> None:
    for animal in range(len(out)):
        track, histories = state.tracks[animal], state.histories[animal]
        if not track["pending"]:
            continue
        pending, leader, row = state.pending[animal][: track["pending"]], forward_filter.best(histories), out[animal]
        fix, belief = pending[-1], histories[leader]["belief"]
        positions.write_position(track, belief, fix, not is_wild(leader), settings, row)
        if is_wild(leader):
            positions.widen_for_wild(
                belief, fix, wild_fixes.unseen_s(state.suspicions[animal], leader), math.inf, settings, row
            )
        if _is_unplaced(track, pending) and (is_wild(leader) or wild_fixes.repeats(fix, pending[0])):
            row["lon"] = math.nan
