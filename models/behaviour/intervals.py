"""Cuts tracks into intervals and computes the features of each, once enough of what follows it is known.

An interval runs from one fix to the next that is at least the shortest interval later; outliers are skipped. Zeroed
state arrays stand for an animal that has had no fix.
"""

import math
from typing import NamedTuple

import numpy as np

from ethostream.models import fix_rate
from ethostream.models.behaviour.features import (
    FEATURES,
    FIXES_AROUND,
    LOOK_AHEAD,
    LOOK_BACK,
    NODE,
    describe,
    smooth_step,
)
from ethostream.models.behaviour.parameters import ClassifierParameters
from ethostream.models.compiled import Array, Record, lean_kernel
from ethostream.models.fix_error import OBSERVATION_FIELDS, copy_observation
from ethostream.models.geodesy import to_local

INTERVAL = np.dtype(
    [
        ("animal", "i8"),
        ("time", "i8"),
        ("end", "i8"),
        *OBSERVATION_FIELDS,  # of the fix at its start
        ("observed", "?"),
        ("carried", "?"),  # to the fix at its start
        ("step_m", "f4"),  # between the smoothed positions
        ("features", "f4", len(FEATURES)),
    ]
)
"""An interval with its features.

A gap is an interval that is not `observed`. So is one in which the animal was carried, and the one of no length at the
last fix of a finished track.
"""

CURSOR = np.dtype(
    [
        ("nodes", "i8"),
        ("next", "i8"),  # the first node whose interval has not been released
        ("lon", "f8"),
        ("lat", "f8"),
        ("usual_interval", "f8"),  # 0 until three intervals have shown it
    ]
)

DEVICE = np.dtype([("rate", fix_rate.FIX_RATE), ("carried_until", "i8")])

MISSED_FIXES_IN_A_GAP = 6
FIRST_INTERVALS = 3
"""How many intervals give a device's fix rate. None is released before that is known."""


class IntervalState(NamedTuple):
    """What is kept between batches: for each animal, a CURSOR, its latest NODE rows and its DEVICE."""

    cursors: Array
    nodes: Array
    devices: Array


class IntervalSettings(NamedTuple):
    """The limits of intervals and gaps, in the form that the kernels take."""

    shortest_interval: int
    shortest_gap: int
    longest_gap: int
    gaps_follow_fix_rate: bool


class Intervals:
    """Turns smoothed positions into INTERVAL rows, for many animals at once."""

    def __init__(self, parameters: ClassifierParameters) -> None:
        self.settings = IntervalSettings(
            parameters.shortest_interval,
            parameters.shortest_gap,
            parameters.longest_gap,
            parameters.gaps_follow_fix_rate,
        )
        self.capacity = (LOOK_BACK + LOOK_AHEAD) // parameters.shortest_interval + 2 * FIXES_AROUND + 3
        self.layout = (CURSOR, np.dtype((NODE, self.capacity)), DEVICE)

    def advance(self, state: IntervalState, animals: Array, bounds: Array, positions: Array, finish: bool) -> Array:
        """Take in `positions[bounds[i]:bounds[i + 1]]` for each animal i, and return the intervals that become final.

        `finish` ends the tracks, which releases all that is left.
        """
        out = np.zeros(len(positions) + (state.cursors["nodes"] - state.cursors["next"]).sum(), INTERVAL)
        return out[: _advance(state, animals, bounds, positions, finish, self.settings, np.zeros(self.capacity), out)]

    def of_whole_tracks(self, positions: Array) -> Array:
        """Return all intervals of complete tracks, whose positions are sorted by animal and time."""
        animals, starts = np.unique(positions["animal"], return_index=True)
        state = IntervalState(*(np.zeros(len(animals), dtype) for dtype in self.layout))
        return self.advance(state, animals, np.append(starts, len(positions)), positions, finish=True)

    def latest(self, state: IntervalState, animals: Array) -> Array:
        """Return each animal's newest interval, with provisional features that lack what will follow it."""
        out = np.zeros(len(animals), INTERVAL)
        out["animal"] = animals
        _latest(state, np.zeros(self.capacity), out)
        return out.compress(out["observed"])


@lean_kernel
def _advance(
    state: IntervalState,
    animals: Array,
    bounds: Array,
    positions: Array,
    finish: bool,
    settings: IntervalSettings,
    work: Array,
    out: Array,
) -> int:
    written = 0
    for animal in range(len(animals)):
        cursor, nodes, device = state.cursors[animal], state.nodes[animal], state.devices[animal]
        rate, marked = device["rate"], written
        for position in positions[bounds[animal] : bounds[animal + 1]]:
            elapsed = position["time"] - nodes[cursor["nodes"] - 1]["time"] if cursor["nodes"] else 0
            carried = position["carried"] and elapsed > 0
            if position["outlier"] or (cursor["nodes"] and elapsed < settings.shortest_interval and not carried):
                continue
            if not cursor["usual_interval"] and cursor["nodes"] == FIRST_INTERVALS:
                cursor["usual_interval"] = _first_rate(nodes, elapsed, settings)
                written = _close_at_early_gaps(cursor, nodes, settings, work, out, written)
            if cursor["nodes"] and (carried or _is_gap(cursor, rate, elapsed, settings)):
                written = _close(cursor, nodes, position["time"], work, out, written)
            if carried:
                _mark(out[marked:written], animals[animal], device)
                marked, device["carried_until"] = written, position["time"]
            fix_rate.note(rate, elapsed)
            if cursor["usual_interval"] and elapsed:
                cursor["usual_interval"] *= math.pow(min(elapsed, settings.longest_gap) / cursor["usual_interval"], 0.2)
            _append(cursor, nodes, position)
            while cursor["usual_interval"] and _is_ready(cursor, nodes):
                _write(nodes[: cursor["nodes"]], cursor["next"], work, out[written])
                cursor["next"] += 1
                written += 1
        if finish and cursor["nodes"]:
            written = _close(cursor, nodes, nodes[cursor["nodes"] - 1]["time"], work, out, written)
        _mark(out[marked:written], animals[animal], device)
    return written


@lean_kernel
def _mark(rows: Array, animal: int, device: Record) -> None:
    for row in rows:
        row["animal"], row["carried"] = animal, row["time"] == device["carried_until"]


@lean_kernel
def _is_gap(cursor: Record, rate: Record, elapsed: int, settings: IntervalSettings) -> bool:
    """Say whether a silence is a gap, by the device's own fix rate once that is known."""
    limit = min(_longest_at_usual_rate(cursor, settings), settings.longest_gap)
    return fix_rate.is_gap(rate, elapsed, limit, settings.gaps_follow_fix_rate)


@lean_kernel
def _longest_at_usual_rate(cursor: Record, settings: IntervalSettings) -> float:
    usual = cursor["usual_interval"] or float(settings.longest_gap)
    return float(max(MISSED_FIXES_IN_A_GAP * usual, settings.shortest_gap))


@lean_kernel
def _first_rate(nodes: Array, elapsed: int, settings: IntervalSettings) -> float:
    """Return the median of the first three intervals, so that neither one silence nor one extra fix sets the rate."""
    first, second = nodes[1]["time"] - nodes[0]["time"], nodes[2]["time"] - nodes[1]["time"]
    return float(min(max(min(first, second), min(max(first, second), elapsed)), settings.longest_gap))


@lean_kernel
def _close_at_early_gaps(
    cursor: Record, nodes: Array, settings: IntervalSettings, work: Array, out: Array, written: int
) -> int:
    """Look for a gap among the two intervals that came before the rate was known. Only the longer can be one."""
    for after in range(1, FIRST_INTERVALS):
        if nodes[after]["time"] - nodes[after - 1]["time"] > _longest_at_usual_rate(cursor, settings):
            cursor["nodes"] = after
            written = _close(cursor, nodes, nodes[after]["time"], work, out, written)
            cursor["nodes"] = FIRST_INTERVALS - after
            for index in range(cursor["nodes"]):
                nodes[index] = nodes[after + index]
            break
    return written


@lean_kernel
def _append(cursor: Record, nodes: Array, position: Record) -> None:
    if cursor["nodes"] == len(nodes):
        for index in range(len(nodes) - 1):
            nodes[index] = nodes[index + 1]
        cursor["nodes"] -= 1
        cursor["next"] -= 1
    node = nodes[cursor["nodes"]]
    copy_observation(node, position)
    node["satellites"], node["east"], node["north"] = position["satellites"], 0.0, 0.0
    if cursor["nodes"]:
        previous = nodes[cursor["nodes"] - 1]
        east, north = to_local(cursor["lon"], cursor["lat"], position["lon"], position["lat"])
        node["east"], node["north"] = previous["east"] + east, previous["north"] + north
    east, north = to_local(position["lon"], position["lat"], position["raw_lon"], position["raw_lat"])
    node["raw_east"], node["raw_north"] = node["east"] + east, node["north"] + north
    cursor["lon"], cursor["lat"] = position["lon"], position["lat"]
    cursor["nodes"] += 1


@lean_kernel
def _is_ready(cursor: Record, nodes: Array) -> bool:
    end, newest = cursor["next"] + 1, cursor["nodes"] - 1
    return bool(newest - end >= FIXES_AROUND and nodes[newest]["time"] - nodes[end]["time"] >= LOOK_AHEAD)


@lean_kernel
def _close(cursor: Record, nodes: Array, until: int, work: Array, out: Array, written: int) -> int:
    """Release the rest of a segment, and the unobserved time from its last fix."""
    for index in range(cursor["next"], cursor["nodes"] - 1):
        _write(nodes[: cursor["nodes"]], index, work, out[written])
        written += 1
    copy_observation(out[written], nodes[cursor["nodes"] - 1])
    out[written]["end"] = until
    cursor["nodes"] = cursor["next"] = 0
    return written + 1


@lean_kernel
def _write(nodes: Array, index: int, work: Array, row: Record) -> None:
    copy_observation(row, nodes[index])
    row["end"], row["observed"] = nodes[index + 1]["time"], True
    row["step_m"] = smooth_step(nodes[index], nodes[index + 1])
    describe(nodes, index, work, row["features"])


@lean_kernel
def _latest(state: IntervalState, work: Array, out: Array) -> None:
    for animal in range(len(out)):
        count = state.cursors[animal]["nodes"]
        if count > 1:
            _write(state.nodes[animal][:count], count - 2, work, out[animal])
