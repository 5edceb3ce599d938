"""Finds stays in a track as it grows: the "spots" of Wang et al. 2016.

A spot starts at the first unused sample, and takes the earliest of the next few samples that is near it, until there is
none. The samples that it jumps over are used up. Zeroed state arrays stand for an animal that has had no fix.
"""

from typing import NamedTuple

import numpy as np

from ethostream.models.compiled import Array, Record, kernel
from ethostream.models.geodesy import from_vector, to_vector
from ethostream.models.patterns.clusters import chord_of
from ethostream.models.patterns.parameters import SpotParameters

SPOT = np.dtype([("animal", "i8"), ("time", "i8"), ("end", "i8"), ("lon", "f8"), ("lat", "f8")])
"""A stay at its mean position, from the start of its first period to the end of its last."""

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


class SpotState(NamedTuple):
    """What is kept between batches: each animal's open STAY, and the samples that have not yet joined or ended it."""

    stays: Array
    waiting: Array


class SpotSettings(NamedTuple):
    """SpotParameters in the form that the kernels take."""

    period: int
    stay_chord: float
    from_first: bool
    shortest_stay: int
    longest_gap: int


class SpotFinder:
    """Turns smoothed positions into SPOT rows, for many animals at once."""

    def __init__(self, parameters: SpotParameters) -> None:
        self.settings = SpotSettings(
            parameters.period,
            chord_of(parameters.stay_radius_m),
            parameters.measure_from == "first",
            parameters.shortest_stay,
            parameters.longest_gap,
        )
        self.layout = (STAY, np.dtype((SAMPLE, (parameters.look_ahead,))))

    def advance(self, state: SpotState, animals: Array, bounds: Array, positions: Array, finish: bool) -> Array:
        """Take in `positions[bounds[i]:bounds[i + 1]]` for each animal i, and return the stays that have ended.

        `finish` ends the tracks, and with them the open stays.
        """
        out = np.zeros(len(positions) + (state.stays["waiting"] + 2).sum(), SPOT)
        return out[: _advance(state, animals, bounds, positions, finish, self.settings, out)]

    def latest(self, state: SpotState, animals: Array) -> Array:
        """Return each animal's unfinished stay, once it is long enough."""
        out = np.zeros(len(animals), SPOT)
        out["animal"] = animals
        _latest(state.stays, self.settings, out)
        return out[out["end"] > out["time"]]


@kernel
def _advance(
    state: SpotState, animals: Array, bounds: Array, positions: Array, finish: bool, settings: SpotSettings, out: Array
) -> int:
    written = 0
    for animal in range(len(animals)):
        stay, waiting = state.stays[animal], state.waiting[animal]
        candidate, first_written = stay["candidate"], written
        for position in positions[bounds[animal] : bounds[animal + 1]]:
            if position["outlier"]:
                continue
            period = position["time"] // settings.period
            if stay["candidate_radius_m"] and period > candidate["period"]:
                ends = (period - candidate["period"] - 1) * settings.period > settings.longest_gap
                if ends or stay["waiting"] or not _is_near(stay, candidate, settings):
                    written = _take_candidate(stay, waiting, ends, settings, out, written)
                else:
                    # The usual case needs no place in the queue.
                    _join(stay, candidate, settings)
                    stay["candidate_radius_m"] = 0.0
            if not stay["candidate_radius_m"] or position["radius95_m"] < stay["candidate_radius_m"]:
                vector = to_vector(position["lon"], position["lat"])
                for axis in range(3):
                    candidate["vector"][axis] = vector[axis]
                candidate["period"], stay["candidate_radius_m"] = period, position["radius95_m"]
        if finish and stay["candidate_radius_m"]:
            written = _take_candidate(stay, waiting, True, settings, out, written)
        for row in range(first_written, written):
            out[row]["animal"] = animals[animal]
    return written


@kernel
def _take_candidate(stay: Record, waiting: Array, ends: bool, settings: SpotSettings, out: Array, written: int) -> int:
    """Make the candidate a sample. When the track `ends` there, every waiting sample is settled."""
    waiting[stay["waiting"]] = stay["candidate"]
    stay["waiting"] += 1
    stay["candidate_radius_m"] = 0.0
    while stay["waiting"] or (ends and stay["members"]):
        joining = _first_near(stay, waiting, settings)
        if joining >= 0:
            _join(stay, waiting[joining], settings)
            stay["waiting"] -= joining + 1
            for index in range(stay["waiting"]):
                waiting[index] = waiting[index + joining + 1]
        elif ends or stay["waiting"] == len(waiting):
            written += _write(stay, settings, out[written])
            stay["members"] = 0
        else:
            break
    return written


@kernel
def _first_near(stay: Record, waiting: Array, settings: SpotSettings) -> int:
    for index in range(stay["waiting"]):
        if _is_near(stay, waiting[index], settings):
            return index
    return -1


@kernel
def _is_near(stay: Record, sample: Record, settings: SpotSettings) -> bool:
    squared = 0.0
    for axis in range(3):
        squared += (stay["anchor"][axis] - sample["vector"][axis]) ** 2
    return not stay["members"] or squared <= settings.stay_chord**2


@kernel
def _join(stay: Record, sample: Record, settings: SpotSettings) -> None:
    for axis in range(3):
        stay["vector_sum"][axis] = sample["vector"][axis] + (stay["vector_sum"][axis] if stay["members"] else 0.0)
        if not stay["members"] or not settings.from_first:
            stay["anchor"][axis] = sample["vector"][axis]
    if not stay["members"]:
        stay["first_period"] = sample["period"]
    stay["last_period"] = sample["period"]
    stay["members"] += 1


@kernel
def _write(stay: Record, settings: SpotSettings, row: Record) -> bool:
    """Write the stay if it is long enough, and say whether it was."""
    start, end = stay["first_period"] * settings.period, (stay["last_period"] + 1) * settings.period
    if end - start < settings.shortest_stay:
        return False
    row["time"], row["end"] = start, end
    row["lon"], row["lat"] = from_vector(stay["vector_sum"][0], stay["vector_sum"][1], stay["vector_sum"][2])
    return True


@kernel
def _latest(stays: Array, settings: SpotSettings, out: Array) -> None:
    for animal in range(len(out)):
        if stays[animal]["members"]:
            _write(stays[animal], settings, out[animal])
