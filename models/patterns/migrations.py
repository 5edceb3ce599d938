"""Cuts each animal's stays into migrations: from one residence, through its stopovers, to the next that is far away.

A journey also ends where the animal turns back, as one that winters on the move has no residence there, and where its
track has a gap, as nobody knows what it did then.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ethostream.models.compiled import Array
from ethostream.models.geodesy import EARTH_RADIUS_M, to_vectors
from ethostream.models.parameters import DAY
from ethostream.models.patterns.calendar import FLYOVER, STOPOVER, first_of_run

MIGRATION = np.dtype(
    [
        ("animal", "i8"),
        ("time", "i8"),  # the end of the stay that it left
        ("end", "i8"),  # the start of the stay that it reached
        ("origin", "i8"),  # indices of those two stays
        ("destination", "i8"),
        ("complete", "?"),  # both are residences or turning points
        ("stopovers", "i8"),
        ("stopover_time", "i8"),
        ("longest_leg", "i8"),  # the longest time between two stays
        ("direct_m", "f8"),
        ("route_m", "f8"),  # through the stays between
    ]
)

LONGEST_JOURNEY = 200 * DAY
"""No season of migration lasts so long, so a longer journey is two, with its longest stay between them."""
LEAST_RETURN = 0.25
"""The animal has turned back if it gives up this share of the distance that it had gained."""


def migrations_of(spots: Array, names: Array, shortest_m: float, site_radius_m: float) -> Array:
    """Return the migrations of at least `shortest_m`, as MIGRATION rows.

    `names` are those of `calendar.name_stays`. A track's first and last stay, and those on either side of a gap, also
    bound a migration, which is then incomplete.
    """
    route = Route(spots, shortest_m, site_radius_m)
    resident, opens = (names != STOPOVER) & (names != FLYOVER), first_of_run(spots)
    closes, found = np.roll(opens, -1), []
    for one, other in pairwise(np.flatnonzero(resident | opens | closes).tolist()):
        if closes[one]:
            continue
        for left, reached in pairwise([one, *route.turning_points(one, other), other]):
            if route.apart(left, reached) < shortest_m:
                continue
            first, last = route.journey(left, reached)
            way, stops = spots[first : last + 1], spots[first + 1 : last][names[first + 1 : last] == STOPOVER]
            complete = (resident[left] or left != one) and (resident[reached] or reached != other)
            passed = np.array([left, *range(first + 1, last), reached])
            found.append(
                (
                    *(way["animal"][0], way["end"][0], way["time"][-1], left, reached, complete),
                    *(len(stops), (stops["end"] - stops["time"]).sum(), (way["time"][1:] - way["end"][:-1]).max()),
                    *(route.apart(left, reached), route.apart(passed[:-1], passed[1:]).sum()),
                )
            )
    return np.array(found, MIGRATION)


class Route:
    """The geometry of stays that follow each other, which are named by their indices."""

    def __init__(self, spots: Array, shortest_m: float, site_radius_m: float) -> None:
        self.spots, self.shortest_m, self.site_radius_m = spots, shortest_m, site_radius_m
        self.vectors = to_vectors(spots["lon"].copy(), spots["lat"].copy())

    def apart(self, one: int | Array, other: int | Array) -> Array:
        chords = np.linalg.norm(self.vectors[one] - self.vectors[other], axis=-1)
        metres: Array = 2 * EARTH_RADIUS_M * np.arcsin(np.minimum(chords / 2, 1))
        return metres

    def journey(self, left: int, reached: int) -> tuple[int, int]:
        """Return the stays just before and after the journey. Short stays around a residence are part of it."""
        first = left + int(np.flatnonzero(self.apart(left, np.arange(left, reached)) <= self.site_radius_m)[-1])
        near = self.apart(reached, np.arange(first + 1, reached + 1)) <= self.site_radius_m
        return first, first + 1 + int(near.argmax())

    def turning_points(self, left: int, reached: int) -> Iterator[int]:
        """Give the stays between two others at which one journey ends and the next begins, in order."""
        turn = self._furthest_turn(left, reached) or self._longest_halt(left, reached)
        if turn:
            yield from self.turning_points(left, turn)
            yield turn
            yield from self.turning_points(turn, reached)

    def _furthest_turn(self, left: int, reached: int) -> int | None:
        """Find the stay after which the animal comes furthest back, seen from either end."""
        way, best, turn = np.arange(left, reached + 1), 0.0, None
        for stays in (way, way[::-1]):
            gained = self.apart(stays[0], stays)
            lost = gained - np.minimum.accumulate(gained[::-1])[::-1]
            lost[lost < np.maximum(self.shortest_m, LEAST_RETURN * gained)] = 0
            if lost.max() > best:
                best, turn = lost.max(), int(stays[lost.argmax()])
        return turn

    def _longest_halt(self, left: int, reached: int) -> int | None:
        if self.apart(left, reached) < self.shortest_m:
            return None
        first, last = self.journey(left, reached)
        between = self.spots[first + 1 : last]
        if not len(between) or self.spots["time"][last] - self.spots["end"][first] <= LONGEST_JOURNEY:
            return None
        return first + 1 + int((between["end"] - between["time"]).argmax())
