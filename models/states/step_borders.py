"""Where the tracker's steps begin and end.

They lie on a grid from 00:00 UTC as long as fixes come at least once a step. A slower device has one step from each fix
to the next, as nothing is known of the time between. Movement is stated for a step of the grid, and is stretched to
the length of any other.
"""

from ethostream.models import fix_rate
from ethostream.models.compiled import Record, lean_kernel
from ethostream.models.states.parameters import TrackerSettings

SLOWER_BEYOND, LEAST_STEPS_IN_A_PAUSE, MOST_EMPTY_STEPS = 1.25, 3, 12
BEND_EXPONENT = 0.7
"""Paths bend, so the ground gained grows as this power of the time."""


@lean_kernel
def is_break(rate: Record, sighting: Record, elapsed: int, settings: TrackerSettings) -> bool:
    """Say whether the track starts anew at this fix: after a gap, or because the animal was carried to it."""
    return bool(sighting["carried"]) or fix_rate.is_gap(
        rate, elapsed, settings.longest_gap, settings.gaps_follow_fix_rate
    )


@lean_kernel
def is_slow(rate: Record, settings: TrackerSettings) -> bool:
    """Say whether the device is known to have its steps from fix to fix."""
    return settings.steps_follow_fix_rate and fix_rate.usual_interval(rate) > SLOWER_BEYOND * settings.step


@lean_kernel
def is_one_step(rate: Record, elapsed: int, settings: TrackerSettings) -> bool:
    """Say whether the time between two fixes, which is no gap, makes one step."""
    if not settings.steps_follow_fix_rate or elapsed <= SLOWER_BEYOND * settings.step:
        return False
    usual = fix_rate.usual_interval(rate)
    paused = elapsed >= LEAST_STEPS_IN_A_PAUSE * settings.step and fix_rate.is_scheduled(rate, elapsed)
    return not 0 < usual <= SLOWER_BEYOND * settings.step or paused or elapsed > MOST_EMPTY_STEPS * settings.step


@lean_kernel
def start_after_break(rate: Record, time: int, settings: TrackerSettings) -> int:
    """Return the start of the first step of a track that begins, or begins anew, with a fix at this time."""
    return time if is_slow(rate, settings) else time // settings.step * settings.step


@lean_kernel
def next_end(track: Record, start: int, time: int, broken: bool, one_step: bool, step: int) -> int:
    """Return the end of the open step if a fix at this time closes it, and otherwise its `start`.

    The track is `broken` before that fix, or the time since the last is `one_step`, or neither.
    """
    on_grid = (start + step // 2) // step * step + step
    if broken:
        return min(on_grid, time) if track["buffered"] else start
    if one_step:
        # What is left of a burst is a step of its own.
        return int(track["last_time"]) if track["last_time"] - start >= step // 4 else time
    return on_grid if on_grid <= time else start


@lean_kernel
def stretch(length: int, step: int) -> float:
    """Return how many times longer a move is in this length of time than in a step of the grid."""
    return 1.0 if length == step else float(max(length / step, 0.25) ** BEND_EXPONENT)
