"""Finds stays in a track as it grows: the "spots" of Wang et al. 2016.

A spot starts at the first unused sample, and takes the earliest of the next few samples that is near it, until there is
none. The samples that it jumps over are used up. Zeroed state arrays stand for an animal that has had no fix.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ethostream.models import fix_rate
from ethostream.models.compiled import Array, Record, lean_kernel
from ethostream.models.geodesy import EARTH_RADIUS_M, from_vector, to_vector
from ethostream.models.patterns.parameters import SpotParameters

SPOT = np.dtype([("animal", "i8"), ("time", "i8"), ("end", "i8"), ("lon", "f8"), ("lat", "f8")])
"""A stay at its mean position, from the start of its first period to the end of its last."""

MEASURED_SPOT = np.dtype([*SPOT.descr, ("fixes", "i4"), ("radius_m", "f4"), ("after_gap", "?")])
"""A stay with the fixes in its periods, and the root mean square of its raw samples' distances from it.

It is `after_gap` if the track has had one since the stay before.
"""

SAMPLE = np.dtype([("period", "i8"), ("vector", "f8", 3)])
STAY = np.dtype(
    [
        ("candidate", SAMPLE),  # the surest position so far in the newest period
        ("candidate_radius_m", "f8"),  # 0 before the first fix
        ("members", "i8"),
        ("first_period", "i8"),
        ("last_period", "i8"),
        ("anchor", "f8", 3),
        ("vector_sum", "f8", 3),
        ("waiting", "i8"),
    ]
)

DETAIL = np.dtype([("further_fixes", "i4"), ("offset", "f8", 3)])
"""Of a sample, or summed over a stay: the fixes beyond one a sample, and the raw fix's vector less the position's."""

TALLY = np.dtype([("members", DETAIL), ("candidate", DETAIL), ("after_gap", "?")])


class SpotState(NamedTuple):
    """What is kept between batches: each animal's open STAY, and the samples that have not yet joined or ended it."""

    stays: Array
    waiting: Array
    tallies: Array
    details: Array
    rates: Array


class SpotSettings(NamedTuple):
    """SpotParameters in the form that the kernels take."""

    period: int
    from_first: bool
    shortest_stay: int
    longest_gap: int
    gaps_follow_fix_rate: bool


class SpotFinder:
    """Turns smoothed positions into MEASURED_SPOT rows, for many animals at once."""

    def __init__(self, parameters: SpotParameters) -> None:
        self.settings = SpotSettings(
            parameters.period,
            parameters.measure_from == "first",
            parameters.shortest_stay,
            parameters.longest_gap,
            parameters.gaps_follow_fix_rate,
        )
        self.layout = (
            STAY,
            np.dtype((SAMPLE, (parameters.look_ahead,))),
            TALLY,
            np.dtype((DETAIL, (parameters.look_ahead,))),
            fix_rate.FIX_RATE,
        )

    def advance(
        self,
        state: SpotState,
        animals: Array,
        bounds: Array,
        positions: Array,
        radius_at: Callable[[Array], Array],
        finish: bool,
    ) -> Array:
        """Take in `positions[bounds[i]:bounds[i + 1]]` for each animal i, and return the stays that have ended.

        `radius_at` gives the stay radius at some times. `finish` ends the tracks, and with them the open stays.
        """
        out = np.zeros(len(positions) + (state.stays["waiting"] + 2).sum(), MEASURED_SPOT)
        # A sample is judged by the radius at the start of its period.
        periods = state.stays["candidate"]["period"], positions["time"] // self.settings.period
        radii = (radius_at(each * self.settings.period) for each in periods)
        of_candidates, of_positions = (2 * np.sin(each / (2 * EARTH_RADIUS_M)) for each in radii)
        return out[
            : _advance(state, animals, bounds, positions, (of_candidates, of_positions), finish, self.settings, out)
        ]

    def latest(self, state: SpotState, animals: Array) -> Array:
        """Return each animal's unfinished stay, once it is long enough."""
        out = np.zeros(len(animals), MEASURED_SPOT)
        out["animal"] = animals
        _latest(state, self.settings, out)
        return out[out["end"] > out["time"]]


@lean_kernel
def _advance(
    state: SpotState,
    animals: Array,
    bounds: Array,
    positions: Array,
    chords: tuple[Array, Array],
    finish: bool,
    settings: SpotSettings,
    out: Array,
) -> int:
    written = 0
    for animal in range(len(animals)):
        stay, tally, rate = state.stays[animal], state.tallies[animal], state.rates[animal]
        candidate, chord, first_written = stay["candidate"], chords[0][animal], written
        for index in range(bounds[animal], bounds[animal + 1]):
            position = positions[index]
            if position["outlier"]:
                continue
            period = position["time"] // settings.period
            if stay["candidate_radius_m"] and period > candidate["period"]:
                elapsed = (period - candidate["period"]) * settings.period
                ends = fix_rate.is_gap(
                    rate, elapsed, settings.longest_gap + settings.period, settings.gaps_follow_fix_rate
                )
                fix_rate.note(rate, elapsed)
                if ends or stay["waiting"] or not _is_near(stay, candidate, chord):
                    written = _take_candidate(state, animal, chord, ends, settings, out, written)
                    tally["after_gap"] |= ends
                else:
                    # The usual case needs no place in the queue.
                    _join(stay, tally, candidate, tally["candidate"], settings)
                    stay["candidate_radius_m"] = 0.0
            detail = tally["candidate"]
            detail["further_fixes"] = detail["further_fixes"] + 1 if stay["candidate_radius_m"] else 0
            if not stay["candidate_radius_m"] or position["radius95_m"] < stay["candidate_radius_m"]:
                vector, raw = (
                    to_vector(position["lon"], position["lat"]),
                    to_vector(position["raw_lon"], position["raw_lat"]),
                )
                for axis in range(3):
                    candidate["vector"][axis], detail["offset"][axis] = vector[axis], raw[axis] - vector[axis]
                candidate["period"], stay["candidate_radius_m"], chord = (
                    period,
                    position["radius95_m"],
                    chords[1][index],
                )
        if finish and stay["candidate_radius_m"]:
            written = _take_candidate(state, animal, chord, True, settings, out, written)
        for row in range(first_written, written):
            out[row]["animal"] = animals[animal]
    return written


@lean_kernel
def _take_candidate(
    state: SpotState, animal: int, chord: float, ends: bool, settings: SpotSettings, out: Array, written: int
) -> int:
    """Make the candidate a sample. When the track `ends` there, every waiting sample is settled."""
    stay, tally = state.stays[animal], state.tallies[animal]
    waiting, details = state.waiting[animal], state.details[animal]
    waiting[stay["waiting"]], details[stay["waiting"]] = stay["candidate"], tally["candidate"]
    stay["waiting"] += 1
    stay["candidate_radius_m"] = 0.0
    while stay["waiting"] or (ends and stay["members"]):
        joining = _first_near(stay, waiting, chord)
        if joining >= 0:
            _join(stay, tally, waiting[joining], details[joining], settings)
            stay["waiting"] -= joining + 1
            for index in range(stay["waiting"]):
                waiting[index], details[index] = (
                    waiting[index + joining + 1],
                    details[index + joining + 1],
                )
        elif ends or stay["waiting"] == len(waiting):
            if _write(stay, tally, settings, out[written]):
                written, tally["after_gap"] = written + 1, False
            stay["members"] = 0
        else:
            break
    return written


@lean_kernel
def _first_near(stay: Record, waiting: Array, chord: float) -> int:
    for index in range(stay["waiting"]):
        if _is_near(stay, waiting[index], chord):
            return index
    return -1


@lean_kernel
def _is_near(stay: Record, sample: Record, chord: float) -> bool:
    squared = 0.0
    for axis in range(3):
        squared += (stay["anchor"][axis] - sample["vector"][axis]) ** 2
    return not stay["members"] or squared <= chord**2


@lean_kernel
def _join(stay: Record, tally: Record, sample: Record, detail: Record, settings: SpotSettings) -> None:
    summed, kept = tally["members"], stay["members"] > 0
    summed["further_fixes"] = kept * summed["further_fixes"] + detail["further_fixes"]
    for axis in range(3):
        summed["offset"][axis] = kept * summed["offset"][axis] + detail["offset"][axis]
        stay["vector_sum"][axis] = sample["vector"][axis] + (stay["vector_sum"][axis] if stay["members"] else 0.0)
        if not stay["members"] or not settings.from_first:
            stay["anchor"][axis] = sample["vector"][axis]
    if not stay["members"]:
        stay["first_period"] = sample["period"]
    stay["last_period"] = sample["period"]
    stay["members"] += 1


@lean_kernel
def _write(stay: Record, tally: Record, settings: SpotSettings, row: Record) -> bool:
    """Write the stay if it is long enough, and say whether it was."""
    start, end = stay["first_period"] * settings.period, (stay["last_period"] + 1) * settings.period
    if end - start < settings.shortest_stay:
        return False
    x, y, z = stay["vector_sum"][0], stay["vector_sum"][1], stay["vector_sum"][2]
    row["time"], row["end"], row["fixes"] = start, end, stay["members"] + tally["members"]["further_fixes"]
    row["lon"], row["lat"] = from_vector(x, y, z)
    row["after_gap"] = tally["after_gap"]
    # The squared distance between unit vectors is 2 less twice their product, so the mean of the raw ones is enough.
    length, offset = math.sqrt(x * x + y * y + z * z), tally["members"]["offset"]
    product = (length + (x * offset[0] + y * offset[1] + z * offset[2]) / length) / stay["members"]
    row["radius_m"] = EARTH_RADIUS_M * math.sqrt(max(2 - 2 * product, 0.0))
    return True


@lean_kernel
def _latest(state: SpotState, settings: SpotSettings, out: Array) -> None:
    for animal in range(len(out)):
        if state.stays[animal]["members"]:
            _write(state.stays[animal], state.tallies[animal], settings, out[animal])
