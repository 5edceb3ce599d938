"""Cuts each animal's stays into migrations: from one residence, through its stopovers, to the next that is far away."""

from itertools import pairwise

import numpy as np

from ethostream.models.compiled import Array
from ethostream.models.geodesy import distance_m
from ethostream.models.patterns.calendar import FLYOVER, STOPOVER

MIGRATION = np.dtype(
    [
        ("animal", "i8"),
        ("time", "i8"),  # the end of the stay that it left
        ("end", "i8"),  # the start of the stay that it reached
        ("origin", "i8"),  # indices of those two stays
        ("destination", "i8"),
        ("complete", "?"),  # both are residences
        ("stopovers", "i8"),
        ("stopover_time", "i8"),
        ("longest_leg", "i8"),  # the longest time between two stays
        ("direct_m", "f8"),
        ("route_m", "f8"),  # through the stays between
    ]
)


def migrations_of(spots: Array, names: Array, shortest_m: float, site_radius_m: float) -> Array:
    """Return the migrations of at least `shortest_m`, as MIGRATION rows.

    `names` are those of `calendar.name_stays`. A track's first and last stay also bound a migration, which is then
    incomplete.
    """
    resident = (names != STOPOVER) & (names != FLYOVER)
    outermost = (np.diff(spots["animal"], prepend=-1) != 0) | (np.diff(spots["animal"], append=-1) != 0)
    places = list(zip(spots["lon"].tolist(), spots["lat"].tolist(), strict=True))

    def apart(one: int, other: int) -> float:
        return distance_m(*places[one], *places[other])

    found = []
    for left, reached in pairwise(np.flatnonzero(resident | outermost).tolist()):
        if spots["animal"][left] != spots["animal"][reached] or apart(left, reached) < shortest_m:
            continue
        # Short stays around a residence are part of it, and no stopovers.
        first = max(stay for stay in range(left, reached) if apart(left, stay) <= site_radius_m)
        last = min(stay for stay in range(first + 1, reached + 1) if apart(reached, stay) <= site_radius_m)
        way, stops = spots[first : last + 1], spots[first + 1 : last][names[first + 1 : last] == STOPOVER]
        found.append(
            (
                *(way["animal"][0], way["end"][0], way["time"][-1], left, reached, resident[left] & resident[reached]),
                *(len(stops), (stops["end"] - stops["time"]).sum(), (way["time"][1:] - way["end"][:-1]).max()),
                apart(left, reached),
                sum(apart(*leg) for leg in pairwise([left, *range(first + 1, last), reached])),
            )
        )
    return np.array(found, MIGRATION)
