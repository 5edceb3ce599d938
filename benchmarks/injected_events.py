"""Events written into real tracks. Each takes a herd's fixes, and changes one animal's from one time on."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ethostream.models.geodesy import from_local, to_local
from ethostream.models.parameters import DAY, HOUR, MINUTE
from ethostream.streams.core.rows import Column, Rows

STILL_NOISE_M = 5.0

Injection = Callable[[Rows, int, np.random.Generator], Rows]
"""From an animal's fixes and the event's start, to its changed fixes."""


class Event(NamedTuple):
    name: str
    kind: str
    solar_hour: float
    lasts: int
    inject: Injection


def _moved(fixes: Rows, which: Column, change: Callable[[Column], Column]) -> Rows:
    """`change` works on metres from the first of these fixes."""
    origin, fixes = fixes[which][["lon", "lat"]][0].tolist(), fixes.copy()
    metres = change(np.array([to_local(*origin, *place) for place in fixes[which][["lon", "lat"]].tolist()]))
    fixes["lon"][which], fixes["lat"][which] = np.array([from_local(*origin, *each) for each in metres.tolist()]).T
    return fixes


def _during(fixes: Rows, start: int, lasts: int) -> Column:
    return (fixes["time"] >= start) & (fixes["time"] < start + lasts)


def walks_off(metres: float, lasts: int) -> Injection:
    """At 40 m a minute, and then it does what it really did, so much further north."""

    def inject(fixes: Rows, start: int, rng: np.random.Generator) -> Rows:
        which = _during(fixes, start, lasts)
        away = np.minimum(40 * (fixes["time"][which] - start) / MINUTE, metres)
        return _moved(fixes, which, lambda path: path + np.outer(away, [0, 1]))

    return inject


def lies_down(lasts: int) -> Injection:
    def inject(fixes: Rows, start: int, rng: np.random.Generator) -> Rows:
        which = _during(fixes, start, lasts)
        return _moved(fixes, which, lambda path: STILL_NOISE_M * rng.standard_t(4, path.shape))

    return inject


def _changes_steps(change: Callable[[Column, Column], Column]) -> Injection:
    """For a day, `change` turns the times and the steps of its path into other steps.

    Its real jitter about that path stays, and later fixes carry on from where the day ends.
    """

    def inject(fixes: Rows, start: int, rng: np.random.Generator) -> Rows:
        which, count = fixes["time"] >= start, int(_during(fixes, start, DAY).sum())

        def alter(path: Column) -> Column:
            windows = np.lib.stride_tricks.sliding_window_view(np.pad(path, ((2, 2), (0, 0)), "edge"), 5, axis=0)
            steps = np.diff(np.median(windows, axis=2), axis=0, prepend=path[:1])[:count]
            added = np.cumsum(change(fixes["time"][which][:count], steps) - steps, axis=0)
            return path + added[np.minimum(np.arange(len(path)), count - 1)]

        return _moved(fixes, which, alter)

    return inject


rests_half_the_time = _changes_steps(lambda times, steps: steps * (times // (3 * HOUR) % 2)[:, None])
moves_twice_as_much = _changes_steps(lambda times, steps: steps + np.roll(steps, len(steps) // 4, axis=0))
half_pace = _changes_steps(lambda times, steps: steps / 2)
twice_the_pace = _changes_steps(lambda times, steps: steps * 2)


def goes_silent(fixes: Rows, start: int, rng: np.random.Generator) -> Rows:
    return fixes[~_during(fixes, start, DAY)]


def battery_drops(fixes: Rows, start: int, rng: np.random.Generator) -> Rows:
    fixes = fixes.copy()
    fixes["battery_pct"] = np.where(fixes["time"] < start, 20, 12) + rng.normal(0, 1, len(fixes))
    return fixes


EVENTS = (
    Event("walks 2.5 km off", "fence", 9, 6 * HOUR, walks_off(2500, 6 * HOUR)),
    Event("goes down at 07:00", "immobile", 7, DAY, lies_down(DAY)),
    Event("is silent for a day", "silent", 9, DAY, goes_silent),
    Event("battery falls to 12%", "battery", 9, DAY, battery_drops),
    Event("moves half as often", "low_activity", 4, DAY + 3 * HOUR, rests_half_the_time),
    Event("moves twice as often", "high_activity", 4, DAY + 3 * HOUR, moves_twice_as_much),
    Event("moves at half the pace", "low_activity", 4, DAY + 3 * HOUR, half_pace),
    Event("moves at twice the pace", "high_activity", 4, DAY + 3 * HOUR, twice_the_pace),
    Event("stays 2.5 km off for 16 h", "separated", 7, 16 * HOUR, walks_off(2500, 16 * HOUR)),
    Event("stays put for 30 h", "off_pattern", 12, 30 * HOUR, lies_down(30 * HOUR)),
)
