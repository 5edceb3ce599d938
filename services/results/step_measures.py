"""The columns of `states` that rest on the rows around a step: its length, its turn, and its position's radius."""

import numpy as np

from ethostream.models.behaviour.daily import steps_m
from ethostream.models.parameters import DAY
from ethostream.models.step_measures import radii95_m, turns
from ethostream.services.base.columns import rounded
from ethostream.services.pipeline.smoother import POSITIONS
from ethostream.services.pipeline.tracker import STATES
from ethostream.services.results.source import StoredResults
from ethostream.streams.core.rows import Column, Rows, bounds_of, take

REACH = 15 * DAY
"""No step or position further than this from a step bears on its measures."""


def step_measures(steps: Rows, positions: Rows) -> dict[str, Column]:
    """Measure all animals' steps. A step leads to the start of the next, and has no length before a gap."""
    lengths, angles, radii = np.full((3, len(steps)), np.nan)
    joined = (steps["animal"][1:] == steps["animal"][:-1]) & (steps["time"][1:] == steps["end"][:-1])
    lengths[:-1] = np.where(joined, rounded(steps_m(steps), 1), np.nan)
    moved = lengths > 0
    angles[1:-1] = np.where(moved[:-2] & moved[1:-1], turns(steps["lon"], steps["lat"]), np.nan)

    believed = take(positions, ~positions["outlier"])
    animals = np.union1d(steps["animal"], believed["animal"])
    own_steps, own_positions = bounds_of(steps, animals), bounds_of(believed, animals)
    for index in range(len(animals)):
        own = slice(*own_steps[index : index + 2])
        radii[own] = radii95_m(steps[own], believed[slice(*own_positions[index : index + 2])], REACH)
    return {"step_m": lengths, "turn_rad": rounded(angles, 4), "radius95_m": rounded(radii, 1)}


def measures_of_page(source: StoredResults, steps: Rows) -> dict[str, Column]:
    """Measure a run of one animal's steps, from the stored rows around it."""
    if not len(steps):
        return {}
    animal, since, until = int(steps["animal"][0]), int(steps["time"][0]) - REACH, int(steps["end"][-1]) + REACH
    around, positions = (source.one_animal(stream, animal, since, until) for stream in (STATES, POSITIONS))
    own = np.searchsorted(around["time"], steps["time"])
    return {name: values[own] for name, values in step_measures(around, positions).items()}
