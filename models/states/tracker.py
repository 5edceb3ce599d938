"""Runs the particle filter along tracks, in steps (see `step_borders`), and reads it a few steps late.

A step's fixes wait until a later fix closes it, because its ancillary value must be known before its state is drawn. A
step runs under the model version that applies at its start. Zeroed state arrays stand for an animal with no fix yet.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ethostream.models import draws, fix_rate
from ethostream.models.compiled import Array, Record, lean_kernel
from ethostream.models.geodesy import convergence, from_local, to_local
from ethostream.models.states import ancillary, packing, particles, step_borders
from ethostream.models.states.motion import (
    MotionVersions,
    StateModel,
    motion_at,
    motion_versions,
    precision_of,
    stretch_motion,
)
from ethostream.models.states.open_step import BUFFERED, TRACK, error_area, take_in
from ethostream.models.states.parameters import TrackerParameters, TrackerSettings
from ethostream.models.states.particles import GuidingFix, ParticleBuffers, ParticleCloud

STEP = np.dtype(
    [
        ("animal", "i8"),
        ("time", "i8"),
        ("end", "i8"),
        ("chances", "f4", 3),
        ("lon", "f8"),
        ("lat", "f8"),
        ("ancillary", "f4"),
        ("version", "i4"),  # 0 is the profile's values
        ("variances", "f4", 3),  # summed over steps, the variance of the count of steps in each state
        ("log_likelihood", "f4"),  # of its fixes, given all earlier ones; 0 in the first step of a track
    ]
)
"""A step with its state probabilities. The steps of a long silence are one row, whose numbers are NaN."""

UNREAD = np.dtype([("lon", "f8"), ("lat", "f8"), ("ancillary", "f4"), ("log_likelihood", "f4"), ("version", "i8")])


class TrackerState(NamedTuple):
    """What is kept between batches, with a row for each animal in each array."""

    tracks: Array
    particles: Array
    trails: Array
    """Both as in `packing`."""
    buffers: Array
    unread: Array
    rates: Array
    shifts: Array
    """For each step that is unread or open, how much later it starts than its number times the grid's step."""


class Tracker:
    """Turns fixes and sensor reports into STEP rows with hidden states, for many animals at once."""

    def __init__(self, parameters: TrackerParameters, versions: Sequence[tuple[int, int, StateModel]] = ()) -> None:
        self.settings, self.versions = parameters.settings(), motion_versions(parameters, versions)
        self.cloud_size = parameters.particles, parameters.lag_steps
        self.layout = (
            TRACK,
            *packing.packed_layout(parameters.particles, parameters.lag_steps),
            np.dtype((BUFFERED, parameters.fixes_per_step + 1)),
            np.dtype((UNREAD, parameters.lag_steps + 1)),
            fix_rate.FIX_RATE,
            np.dtype((np.int64, parameters.lag_steps + 2)),
        )

    def advance(
        self, state: TrackerState, animals: Array, bounds: Array, sightings: Array, reports: Array, finish: bool
    ) -> Array:
        """Take in `sightings[bounds[i]:bounds[i + 1]]` for each animal i, and return the steps that become final.

        `finish` ends the tracks, which releases all that is left.
        """
        out = np.zeros(_most_steps(state.tracks, bounds, sightings, self.settings), STEP)
        report_bounds = np.append(np.searchsorted(reports["animal"], animals), len(reports))
        work = particles.workspace(*self.cloud_size)
        written = _advance(
            state, animals, bounds, sightings, report_bounds, reports, finish, self.versions, self.settings, work, out
        )
        return out[:written]

    def latest(self, state: TrackerState, animals: Array) -> Array:
        """Return each animal's newest closed step, without the benefit of later ones."""
        out = np.zeros(len(animals), STEP)
        out["animal"] = animals
        _latest(state, self.settings, out)
        return out[state.tracks["unread"] > 0]

    def from_unpacked(self, saved: bytes) -> bytes:
        """Convert one animal's state from the layout in which its particles were kept as they are worked on."""
        cloud, packed = particles.new_cloud(*self.cloud_size), [np.zeros((), part) for part in self.layout[1:3]]
        at = TRACK.itemsize
        for part in cloud:
            part[:] = np.frombuffer(saved, part.dtype, part.size, at).reshape(part.shape)
            at += part.nbytes
        packing.pack(cloud, np.frombuffer(saved, TRACK, 1)["open_step"][0] - 1, ParticleCloud(*packed))
        return b"".join([saved[: TRACK.itemsize], *(part.tobytes() for part in packed), saved[at:]])


@lean_kernel
def _most_steps(tracks: Array, bounds: Array, sightings: Array, settings: TrackerSettings) -> int:
    longest = max(settings.longest_gap, fix_rate.LONGEST_EXPECTED * settings.gaps_follow_fix_rate)
    most_crossed = step_borders.MOST_EMPTY_STEPS + 1 if settings.steps_follow_fix_rate else longest // settings.step + 1
    steps = 0
    for animal in range(len(tracks)):
        steps += tracks[animal]["unread"] + 1
        previous = tracks[animal]["last_time"]
        for sighting in sightings[bounds[animal] : bounds[animal + 1]]:
            elapsed, crossed = (
                sighting["time"] - previous,
                sighting["time"] // settings.step - previous // settings.step,
            )
            # A break, or a step from fix to fix, can close two steps that the grid does not count.
            steps += (0 if elapsed > longest else min(abs(crossed), most_crossed)) + 2 * (
                crossed != 0 or sighting["carried"]
            )
            previous = sighting["time"]
    return steps


@lean_kernel
def _advance(
    state: TrackerState,
    animals: Array,
    bounds: Array,
    sightings: Array,
    report_bounds: Array,
    reports: Array,
    finish: bool,
    versions: MotionVersions,
    settings: TrackerSettings,
    work: ParticleBuffers,
    out: Array,
) -> int:
    written = 0
    for animal in range(len(animals)):
        track, rate, shifts = state.tracks[animal], state.rates[animal], state.shifts[animal]
        packed = ParticleCloud(state.particles[animal], state.trails[animal])
        own_reports, first_written = reports[report_bounds[animal] : report_bounds[animal + 1]], written
        for index in range(bounds[animal], bounds[animal + 1] + finish):
            ended, begun = index == bounds[animal + 1], track["buffered"] > 0 or track["unread"] > 0
            time = track["last_time"] + 2 * settings.step if ended else sightings[index]["time"]
            elapsed, start = time - track["last_time"], _start_of(shifts, track["open_step"], settings)
            broken = ended or not begun or step_borders.is_break(rate, sightings[index], elapsed, settings)
            one_step = not broken and step_borders.is_one_step(rate, elapsed, settings)
            if one_step and not track["unread"] and not fix_rate.usual_interval(rate):
                start = _set_start(shifts, track["open_step"], state.buffers[animal][0]["time"], settings)

            if broken and start == track["last_time"] and step_borders.is_slow(rate, settings):
                track["buffered"] = 0  # One fix makes no move.

            taken_in = False
            while True:
                end = step_borders.next_end(track, start, time, broken, one_step, settings.step)
                if end <= start:
                    break
                if one_step and end == time:
                    take_in(track, state.buffers[animal], sightings[index], start, settings)
                    taken_in = True
                own_reports, motion = (
                    own_reports[ancillary.count_ended(own_reports, start) :],
                    motion_at(versions, start),
                )
                precision = precision_of(versions, motion, animals[animal])
                draws.start(work.generator, settings.seed, animals[animal], track["open_step"])
                packing.unpack(packed, track["open_step"] - 1, work.cloud)
                _close_step(state, animal, end, own_reports, motion, precision, settings, work)
                packing.pack(work.cloud, track["open_step"] - 1, packed)
                start = _set_start(shifts, track["open_step"], end, settings)
                written = _release(state, animal, work.cloud, False, settings, out, written)
            if broken:
                packing.unpack(packed, track["open_step"] - 1, work.cloud)
                written = _release(state, animal, work.cloud, True, settings, out, written)
                track["buffered"] = 0
            if ended:
                break

            if broken:
                resumes = step_borders.start_after_break(rate, time, settings)
                if begun and resumes > start:
                    _write_silence(out[written], start, resumes)
                    written += 1
                track["open_step"] = time // settings.step
                start = _set_start(shifts, track["open_step"], max(start, resumes) if begun else resumes, settings)
            fix_rate.note(rate, elapsed * begun)
            if not taken_in:
                take_in(track, state.buffers[animal], sightings[index], start, settings)
        for row in range(first_written, written):
            out[row]["animal"] = animals[animal]
    return written


@lean_kernel
def _start_of(shifts: Array, step: int, settings: TrackerSettings) -> int:
    return int(step * settings.step + shifts[step % len(shifts)])


@lean_kernel
def _set_start(shifts: Array, step: int, start: int, settings: TrackerSettings) -> int:
    shifts[step % len(shifts)] = start - step * settings.step
    return start


@lean_kernel
def _close_step(
    state: TrackerState,
    animal: int,
    end: int,
    reports: Array,
    motion: Record,
    precision: float,
    settings: TrackerSettings,
    work: ParticleBuffers,
) -> None:
    track, cloud = state.tracks[animal], work.cloud
    fixes, start = (
        state.buffers[animal][: track["buffered"]],
        _start_of(state.shifts[animal], track["open_step"], settings),
    )
    before = (
        start - _start_of(state.shifts[animal], track["open_step"] - 1, settings) if track["unread"] else end - start
    )
    stretches = step_borders.stretch(end - start, settings.step), step_borders.stretch(before, settings.step)
    motion = stretch_motion(work.motion, motion, *stretches)
    if track["unread"]:
        particles.remember(cloud, track["open_step"] - 1)
    else:
        track["origin_lon"], track["origin_lat"] = fixes[0]["raw_lon"], fixes[0]["raw_lat"]
        vague_variance = 400 * (error_area(fixes[0]) / precision + max(motion["process_variance"]))
        particles.initialise(cloud, vague_variance, motion)

    value = ancillary.close_step(track["sensors"], reports, start, end, settings)
    origin, log_likelihood = (track["origin_lon"], track["origin_lat"]), 0.0
    guide = GuidingFix(0.0, 0.0, 0.0, 0.0)
    if len(fixes) and track["unread"]:
        last = fixes[-1]
        east, north = to_local(*origin, last["raw_lon"], last["raw_lat"])
        error_variance = (float(max(last["error_scale_m"])) ** 2 + settings.detour_variance) / precision
        guide = GuidingFix(east, north, (last["time"] - start) / (end - start), error_variance)
    particles.propagate(cloud, value, guide, motion, settings.formulation, work.generator)
    # The fix that guided the states goes first, or a resampling would undo its guidance.
    for fix in fixes[::-1]:
        east, north = to_local(*origin, fix["raw_lon"], fix["raw_lat"])
        bearing = fix["error_bearing"] - convergence(*origin, fix["raw_lon"], fix["raw_lat"])
        fraction = (fix["time"] - start) / (end - start)
        log_likelihood += particles.update(cloud, fix, (east, north, bearing), fraction, precision, settings, work)

    east, north = particles.step_start(cloud)
    lon, lat = from_local(*origin, east, north)
    particles.move_origin(cloud, east, north, convergence(*origin, lon, lat))
    track["origin_lon"], track["origin_lat"] = lon, lat

    unread = state.unread[animal][track["open_step"] % state.unread.shape[1]]
    unread["lon"], unread["lat"], unread["ancillary"], unread["version"] = lon, lat, value, motion["version"]
    unread["log_likelihood"] = log_likelihood if track["unread"] else 0.0
    track["unread"] += 1
    track["open_step"] += 1
    track["buffered"] = 0


@lean_kernel
def _release(
    state: TrackerState,
    animal: int,
    cloud: ParticleCloud,
    everything: bool,
    settings: TrackerSettings,
    out: Array,
    written: int,
) -> int:
    track = state.tracks[animal]
    while track["unread"] >= (1 if everything else state.unread.shape[1]):
        track["unread"] -= 1
        steps_ago = track["unread"]
        start = particles.earlier_start(cloud, track["open_step"] - 1 - steps_ago) if steps_ago else (0.0, 0.0)
        _write_step(state, animal, steps_ago, start, settings, out[written])
        written += 1
    return written


@lean_kernel
def _write_step(
    state: TrackerState, animal: int, steps_ago: int, start: tuple[float, float], settings: TrackerSettings, row: Record
) -> None:
    step = state.tracks[animal]["open_step"] - 1 - steps_ago
    unread = state.unread[animal][step % state.unread.shape[1]]
    row["time"], row["end"] = (
        _start_of(state.shifts[animal], step, settings),
        _start_of(state.shifts[animal], step + 1, settings),
    )
    row["lon"], row["lat"] = from_local(unread["lon"], unread["lat"], *start)
    row["ancillary"], row["version"] = unread["ancillary"], unread["version"]
    row["log_likelihood"] = unread["log_likelihood"]
    particles.read_states(state.particles[animal], steps_ago, row["chances"], row["variances"])


@lean_kernel
def _write_silence(row: Record, start: int, end: int) -> None:
    row["time"], row["end"] = start, end
    row["lon"] = row["lat"] = row["ancillary"] = row["log_likelihood"] = math.nan
    for state in range(3):
        row["chances"][state] = row["variances"][state] = math.nan


@lean_kernel
def _latest(state: TrackerState, settings: TrackerSettings, out: Array) -> None:
    for animal in range(len(out)):
        if state.tracks[animal]["unread"]:
            _write_step(state, animal, 0, (0.0, 0.0), settings, out[animal])
