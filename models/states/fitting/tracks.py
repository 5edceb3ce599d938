"""Prepares tracks for the fit: on the tracker's steps, with its pooled fixes and ancillary values, and on a plane.

A track is cut into segments at its longer gaps, which say little about movement and slow the sampler. A segment of n
steps has n + 1 nodes.
"""

import math
from typing import NamedTuple

import numpy as np

from ethostream.models import fix_rate
from ethostream.models.compiled import Array, kernel
from ethostream.models.fix_error import OBSERVATION, axis_direction, copy_observation
from ethostream.models.geodesy import convergence, to_local
from ethostream.models.states import ancillary, step_borders
from ethostream.models.states.open_step import BUFFERED, TRACK, take_in
from ethostream.models.states.parameters import TrackerParameters, TrackerSettings

LONGEST_GAP_STEPS = 8

STEP = np.dtype(
    [
        ("animal", "i8"),
        ("time", "i8"),
        ("end", "i8"),
        ("node", "i8"),
        ("fixes", "i8"),
        ("ancillary", "f8"),
        ("stretch", "f8"),
        ("first", "?"),
    ],
    align=True,
)
"""A step of the fit. `node` is where it starts, and the `first` of a segment has no move before it."""

READING = np.dtype(
    [
        ("animal", "i8"),
        ("node", "i8"),
        ("fraction", "f8"),
        ("east", "f8"),
        ("north", "f8"),
        ("value", "f8"),
        ("scale_squared", "f8"),
        ("mixture", "i8"),
    ]
)
"""A fix along one axis of its error, whose direction is `east` and `north`."""


class StepGrid(NamedTuple):
    """The data of a fit: the STEP and READING rows of all its animals."""

    animals: Array
    """The animals' keys. Steps and readings name an animal by its index here."""
    steps: Array
    readings: Array
    moves_m: Array
    """The raw distances from each step's first fix to the next step's, where both have one, for a step of the grid."""


def lay_out(sightings: Array, reports: Array, parameters: TrackerParameters) -> StepGrid:
    """Build the data of a fit from SIGHTING and REPORT rows, each sorted by animal and time."""
    settings = parameters.settings()
    animals, starts = np.unique(sightings["animal"], return_index=True)
    crossed = np.clip(np.diff(sightings["time"] // settings.step), 0, LONGEST_GAP_STEPS + 1).sum()
    steps, fixes = np.zeros(crossed + 2 * len(sightings), STEP), np.zeros(len(sightings), OBSERVATION)
    report_bounds = np.column_stack([np.searchsorted(reports["animal"], animals, side) for side in ("left", "right")])
    tracks, buffer = np.zeros(len(animals), TRACK), np.zeros(parameters.fixes_per_step + 1, BUFFERED)
    bounds = np.append(starts, len(sightings))
    steps = steps[: _gather(tracks, buffer, bounds, sightings, report_bounds, reports, settings, steps, fixes)].copy()
    steps["node"] = np.arange(len(steps)) + np.cumsum(steps["first"]) - 1

    readings, places = np.zeros(2 * steps["fixes"].sum(), READING), np.zeros(len(steps), complex)
    _unroll(steps, fixes, settings, readings, places)
    paired = (steps["fixes"][1:] > 0) & (steps["fixes"][:-1] > 0) & ~steps["first"][1:]
    return StepGrid(animals, steps, readings, (np.abs(np.diff(places)) / steps["stretch"][1:])[paired])


@kernel
def _gather(
    tracks: Array,
    buffer: Array,
    bounds: Array,
    sightings: Array,
    report_bounds: Array,
    reports: Array,
    settings: TrackerSettings,
    steps: Array,
    fixes: Array,
) -> int:
    written = pooled = 0
    rates = np.zeros(len(tracks), fix_rate.FIX_RATE)
    for animal in range(len(tracks)):
        track, own_reports = tracks[animal], reports[report_bounds[animal, 0] : report_bounds[animal, 1]]
        rate, start, first = rates[animal], 0, True
        for index in range(bounds[animal], bounds[animal + 1] + 1):
            ended, begun = index == bounds[animal + 1], index > bounds[animal]
            time = track["last_time"] + 2 * settings.step if ended else sightings[index]["time"]
            elapsed = time - track["last_time"]
            broken = ended or not begun or step_borders.is_break(rate, sightings[index], elapsed, settings)
            one_step = not broken and step_borders.is_one_step(rate, elapsed, settings)
            broken = broken or (not one_step and elapsed > LONGEST_GAP_STEPS * settings.step)
            if one_step and first and not fix_rate.usual_interval(rate):
                start = buffer[0]["time"]

            taken_in = False
            while True:
                end = step_borders.next_end(track, start, time, broken, one_step, settings.step)
                if end <= start:
                    break
                if one_step and end == time:
                    take_in(track, buffer, sightings[index], start, settings)
                    taken_in = True
                step, own_reports = steps[written], own_reports[ancillary.count_ended(own_reports, start) :]
                step["ancillary"] = ancillary.close_step(track["sensors"], own_reports, start, end, settings)
                step["animal"], step["time"], step["end"], step["first"] = animal, start, end, first
                step["fixes"], step["stretch"] = track["buffered"], step_borders.stretch(end - start, settings.step)
                for waiting in range(track["buffered"]):
                    copy_observation(fixes[pooled + waiting], buffer[waiting])
                written, pooled, start, first, track["buffered"] = (
                    written + 1,
                    pooled + track["buffered"],
                    end,
                    False,
                    0,
                )
            if ended:
                break

            if broken:
                resumes = step_borders.start_after_break(rate, time, settings)
                start, first, track["buffered"] = max(start, resumes) if begun else resumes, True, 0
            fix_rate.note(rate, elapsed * begun)
            if not taken_in:
                take_in(track, buffer, sightings[index], start, settings)
    return written


@kernel
def _unroll(steps: Array, fixes: Array, settings: TrackerSettings, readings: Array, places: Array) -> None:
    """Roll the globe along each segment, from fix to fix, which keeps lengths and turns however far the track goes."""
    index, place, turned = 0, 0j, 0.0
    for number in range(len(steps)):
        step = steps[number]
        for within in range(step["fixes"]):
            fix, previous = fixes[index], fixes[max(index - 1, 0)]
            if step["first"] and not within:
                place, turned = 0j, 0.0
            else:
                leg = previous["raw_lon"], previous["raw_lat"], fix["raw_lon"], fix["raw_lat"]
                east, north = to_local(*leg)
                place += complex(east, north) * complex(math.cos(turned), math.sin(turned))
                turned += convergence(*leg)
            if not within:
                places[number] = place
            bearing = fix["error_bearing"] - turned
            for axis in range(2):
                reading = readings[2 * index + axis]
                east, north = axis_direction(math.sin(bearing), math.cos(bearing), axis)
                reading["animal"], reading["node"] = step["animal"], step["node"]
                reading["fraction"] = (fix["time"] - step["time"]) / (step["end"] - step["time"])
                reading["east"], reading["north"], reading["value"] = (
                    east,
                    north,
                    east * place.real + north * place.imag,
                )
                reading["scale_squared"] = float(fix["error_scale_m"][axis]) ** 2 + settings.detour_variance
                reading["mixture"] = 2 * fix["error_kind"] + axis
            index += 1
