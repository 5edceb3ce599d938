"""Step lengths and turning angles, from the tracker's positions."""

import math

import numpy as np

from ethostream.models.compiled import Array, kernel
from ethostream.models.geodesy import to_local


@kernel
def lengths_and_turns(steps: Array) -> tuple[Array, Array]:
    """Return each step's metres, and its anticlockwise turn from the step before. NaN where a neighbour is missing."""
    lengths, turns = np.full(len(steps), np.nan), np.full(len(steps), np.nan)
    for index in range(len(steps) - 1):
        here, following = steps[index], steps[index + 1]
        if following["animal"] != here["animal"]:
            continue
        east, north = to_local(here["lon"], here["lat"], following["lon"], following["lat"])
        lengths[index] = math.hypot(east, north)
        if index and lengths[index - 1] > 0 and lengths[index] > 0:
            back_east, back_north = to_local(here["lon"], here["lat"], steps[index - 1]["lon"], steps[index - 1]["lat"])
            turns[index] = math.atan2(east * back_north - north * back_east, -east * back_east - north * back_north)
    return lengths, turns
