"""The classifier's features, which describe the movement around one interval.

One step between fixes is mostly noise, so the features describe windows around it. They come from raw and from
smoothed positions: a still collar's jitter is a cue that smoothing erases.
"""

import math

import numpy as np

from ethostream.models.compiled import Array, Record, lean_kernel
from ethostream.models.fix_error import OBSERVATION_FIELDS
from ethostream.models.median import median
from ethostream.models.parameters import DAY, MINUTE, SECOND

NODE = np.dtype(
    [
        ("time", "i8"),
        *OBSERVATION_FIELDS,
        ("satellites", "u1"),
        # Metres along a path that is laid flat step by step, so that no track is too long for it.
        ("east", "f8"),
        ("north", "f8"),
        ("raw_east", "f8"),
        ("raw_north", "f8"),
    ]
)
"""A fix at which one interval ends and the next starts."""

# Time back, time ahead, and the least number of further fixes on each side, which widens it for slow collars.
WINDOWS = {
    "4min": (90 * SECOND, 90 * SECOND, 0),
    "9min": (4 * MINUTE, 4 * MINUTE, 0),
    "20min": (10 * MINUTE, 10 * MINUTE, 0),
    "40min": (30 * MINUTE, 10 * MINUTE, 1),
}
WINDOW_TABLE = np.array(list(WINDOWS.values()))
LOOK_BACK, LOOK_AHEAD, FIXES_AROUND = 30 * MINUTE, 30 * MINUTE, 1
# A window cannot tell on which side of a change of behaviour the interval lies, so some features look to one side.
SIDES = ("before", "after")
SIDE_MINUTES = (3, 10)
RADII_M = (5, 12, 30)

OF_THE_INTERVAL = ("minutes", "noise_m", "step_m_per_min", "turn_cos", "sun_sin", "sun_cos")
OF_THE_RECEIVER = ("usual_minutes", "satellites", "satellites_over_usual")
OF_A_WINDOW = ("raw_m_per_min", "path_m_per_min", "net_m_per_min", "gyration_m", "shift_m")
OF_WINDOWS = tuple(f"{name}_{window}" for window in WINDOWS for name in OF_A_WINDOW)
OF_SIDES = tuple(f"net_m_per_min_{minutes}min_{side}" for minutes in SIDE_MINUTES for side in SIDES)
OF_A_RADIUS = ("near_share_before", "near_share_after", "stay_share")
OF_RADII = tuple(f"{name}_{radius}m" for radius in RADII_M for name in OF_A_RADIUS)
FEATURES = (*OF_THE_INTERVAL, *OF_THE_RECEIVER, *OF_WINDOWS, *OF_SIDES, *OF_RADII)
FIRST_OF_RECEIVER, FIRST_OF_WINDOWS, FIRST_OF_SIDES, FIRST_OF_RADII = (
    FEATURES.index(group[0]) for group in (OF_THE_RECEIVER, OF_WINDOWS, OF_SIDES, OF_RADII)
)
PER_WINDOW, PER_RADIUS = len(OF_A_WINDOW), len(OF_A_RADIUS)


@lean_kernel
def describe(nodes: Array, index: int, work: Array, out: Array) -> None:
    """Write the FEATURES of the interval that starts at `nodes[index]`. `work` has room for a number a node."""
    start, end = nodes[index], nodes[index + 1]
    minutes = (end["time"] - start["time"]) / MINUTE
    solar_angle = 2 * math.pi * ((start["time"] + end["time"]) // 2 % DAY / DAY + start["raw_lon"] / 360)
    out[0] = minutes
    out[1] = (start["error_scale_m"][0] + end["error_scale_m"][0]) / 2
    out[2] = _raw_step(start, end) / minutes
    out[3] = _turn_cos(nodes[index - 1], start, end) if index else math.nan
    out[4], out[5] = math.sin(solar_angle), math.cos(solar_angle)

    for window in range(len(WINDOW_TABLE)):
        first, stop = _around(nodes, index, WINDOW_TABLE[window, 0], WINDOW_TABLE[window, 1], WINDOW_TABLE[window, 2])
        _describe_window(nodes[first:stop], work, out[FIRST_OF_WINDOWS + window * PER_WINDOW :])
    for length in range(len(SIDE_MINUTES)):
        for side in range(2):
            first, stop = _beside(nodes, index, side, SIDE_MINUTES[length] * MINUTE, 0)
            out[FIRST_OF_SIDES + 2 * length + side] = _net_m_per_min(nodes[first:stop])
    _describe_receiver(nodes, index, out[FIRST_OF_RECEIVER:])
    _describe_dwelling(nodes, index, out[FIRST_OF_RADII:])


@lean_kernel
def _around(nodes: Array, index: int, back: int, ahead: int, further: int) -> tuple[int, int]:
    """Find the slice of nodes from `back` before the interval to `ahead` after it.

    It has at least `further` more nodes on each side, where the track has them.
    """
    first, last = max(index - further, 0), min(index + 1 + further, len(nodes) - 1)
    while first > 0 and nodes[index]["time"] - nodes[first - 1]["time"] <= back:
        first -= 1
    while last + 1 < len(nodes) and nodes[last + 1]["time"] - nodes[index + 1]["time"] <= ahead:
        last += 1
    return first, last + 1


@lean_kernel
def _beside(nodes: Array, index: int, side: int, length: int, further: int) -> tuple[int, int]:
    """Find the slice of nodes that holds the interval and what comes before (side 0) or after it.

    What the track lacks on that side is taken from the other, so that its newest interval does not look like a halt.
    """
    if side:
        lacking = max(length - (nodes[-1]["time"] - nodes[index + 1]["time"]), 0)
        first, _ = _around(nodes, index, lacking, 0, further if index + 2 == len(nodes) else 0)
        return first, _around(nodes, index, 0, length, further)[1]
    lacking = max(length - (nodes[index]["time"] - nodes[0]["time"]), 0)
    _, stop = _around(nodes, index, 0, lacking, 0 if index else further)
    return _around(nodes, index, length, 0, further)[0], stop


@lean_kernel
def _describe_receiver(nodes: Array, index: int, out: Array) -> None:
    """Write the usual fix interval and the satellite counts.

    A lowered head, or a body lying in the shade, changes how much sky the antenna sees.
    """
    first, stop = _around(nodes, index, 4 * MINUTE, 4 * MINUTE, 0)
    out[1] = _mean_satellites(nodes[first:stop])
    first, stop = _around(nodes, index, LOOK_BACK, LOOK_AHEAD, FIXES_AROUND)
    out[0] = (nodes[stop - 1]["time"] - nodes[first]["time"]) / MINUTE / (stop - 1 - first)
    out[2] = out[1] / _mean_satellites(nodes[first:stop])


@lean_kernel
def _mean_satellites(nodes: Array) -> float:
    total = count = 0
    for node in nodes:
        total += node["satellites"]
        count += node["satellites"] > 0
    return total / count if count else math.nan


@lean_kernel
def _describe_dwelling(nodes: Array, index: int, out: Array) -> None:
    """Write, for each radius around the interval's middle, the share of raw fixes within it and the path's stay there.

    A fix at distance d counts 1 / (1 + d²/r²)². The stay is a share of the time that can be seen from the interval.
    """
    east = (nodes[index]["east"] + nodes[index + 1]["east"]) / 2
    north = (nodes[index]["north"] + nodes[index + 1]["north"]) / 2
    for side in range(2):
        first, stop = _beside(nodes, index, side, LOOK_AHEAD if side else LOOK_BACK, FIXES_AROUND)
        for ring in range(len(RADII_M)):
            area, near = float(RADII_M[ring] ** 2), 0.0
            for node in nodes[first:stop]:
                near += (area / (area + (node["raw_east"] - east) ** 2 + (node["raw_north"] - north) ** 2)) ** 2
            out[ring * PER_RADIUS + side] = near / (stop - first)

    first, stop = _around(nodes, index, LOOK_BACK, LOOK_AHEAD, FIXES_AROUND)
    came, left = index, index + 1
    for ring in range(len(RADII_M)):
        while came > first and _length(nodes[came]["east"] - east, nodes[came]["north"] - north) <= RADII_M[ring]:
            came -= 1
        while left < stop - 1 and _length(nodes[left]["east"] - east, nodes[left]["north"] - north) <= RADII_M[ring]:
            left += 1
        stay = nodes[left]["time"] - nodes[came]["time"]
        out[ring * PER_RADIUS + 2] = stay / (nodes[stop - 1]["time"] - nodes[first]["time"])


@lean_kernel
def _net_m_per_min(nodes: Array) -> float:
    net = _length(nodes[-1]["east"] - nodes[0]["east"], nodes[-1]["north"] - nodes[0]["north"])
    return float(net * MINUTE / (nodes[-1]["time"] - nodes[0]["time"]))


@lean_kernel
def _describe_window(nodes: Array, work: Array, out: Array) -> None:
    minutes = (nodes[-1]["time"] - nodes[0]["time"]) / MINUTE
    raw_path = smooth_path = 0.0
    for index in range(len(nodes) - 1):
        raw_path += _raw_step(nodes[index], nodes[index + 1])
        smooth_path += smooth_step(nodes[index], nodes[index + 1])
    out[0], out[1], out[2] = raw_path / minutes, smooth_path / minutes, _net_m_per_min(nodes)

    east_spread, east_shift = _spread_and_shift(nodes["raw_east"], work)
    north_spread, north_shift = _spread_and_shift(nodes["raw_north"], work)
    out[3] = math.sqrt(east_spread + north_spread)
    out[4] = _length(east_shift, north_shift)


@lean_kernel
def _spread_and_shift(values: Array, work: Array) -> tuple[float, float]:
    """Return the variance, and the median of the later half less that of the earlier half."""
    count, total, squares = len(values), 0.0, 0.0
    for index in range(count):
        work[index] = values[index] - values[0]
        total += work[index]
        squares += work[index] ** 2
    half = count // 2
    return max(squares / count - (total / count) ** 2, 0.0), median(work[count - half : count]) - median(work[:half])


@lean_kernel
def _length(east: float, north: float) -> float:
    return math.sqrt(east * east + north * north)


@lean_kernel
def smooth_step(start: Record, end: Record) -> float:
    """Return the distance in metres between the smoothed positions of two nodes."""
    return _length(end["east"] - start["east"], end["north"] - start["north"])


@lean_kernel
def _raw_step(start: Record, end: Record) -> float:
    return _length(end["raw_east"] - start["raw_east"], end["raw_north"] - start["raw_north"])


@lean_kernel
def _turn_cos(before: Record, at: Record, after: Record) -> float:
    """Return the cosine of the turning angle; NaN, not zero, where a step has no length."""
    lengths = _raw_step(before, at) * _raw_step(at, after)
    if lengths < 1e-6:
        return math.nan
    east = (at["raw_east"] - before["raw_east"]) * (after["raw_east"] - at["raw_east"])
    north = (at["raw_north"] - before["raw_north"]) * (after["raw_north"] - at["raw_north"])
    return float(east + north) / lengths
