"""The rules that hold an animal against the population's patterns: staying too long, and leaving a route."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from ethostream.models.alerts.episodes import OPEN, Episode
from ethostream.models.alerts.kinds import OFF_PATTERN
from ethostream.models.alerts.reasons import length_of, time_of
from ethostream.models.compiled import Array
from ethostream.models.geodesy import EARTH_RADIUS_M, to_vectors
from ethostream.models.patterns.parameters import PatternParameters

STAGE = np.dtype([("pattern", "i8"), ("lon", "f8"), ("lat", "f8")])
STRAYED_RADII = 5
"""A stay is off the route when no other animal has stayed within so many site radii of it."""


def route_episodes(
    spots: Array, stages: Array, ratio: float, shortest_stay: int, parameters: PatternParameters
) -> Iterator[Episode]:
    """The stays that are too long or off their route. Spots are by animal and time, and stages in their order."""
    if not len(stages):
        return
    places, radius = _places(spots), parameters.site_radius_m
    stays, lengths = KDTree(places), spots["end"] - spots["time"]
    visits = KDTree(_places(stages)).query_ball_point(places, radius)
    goes_on = np.append(stages["pattern"][1:] == stages["pattern"][:-1], False)

    def others_near(index: int, reach_m: float) -> Array:
        near = np.array(stays.query_ball_point(places[index], reach_m))
        return near.compress(spots["animal"][near] != spots["animal"][index])

    def follows(index: int) -> bool:
        same = index > 0 and spots["animal"][index] == spots["animal"][index - 1]
        return bool(same and spots["time"][index] - spots["end"][index - 1] <= parameters.longest_journey)

    def episode(index: int, after: float, reason: str) -> Episode:
        spot = spots[index]
        times = int(spot["time"] + after), int(spot["end"]) if spot["final"] else OPEN, int(spot["time"])
        return Episode(int(spot["animal"]), OFF_PATTERN, *times, float(spot["lon"]), float(spot["lat"]), reason)

    # A place that is used for months has thousands of stays, and most need no search among them.
    beside = _longest_of_others(np.floor(places / radius), spots["animal"], lengths)
    for index in range(len(spots)):
        if visits[index] and lengths[index] > ratio * max(beside[index], shortest_stay) + parameters.stay_tolerance:
            longest = lengths[others_near(index, 2 * radius)].max(initial=shortest_stay)
            if lengths[index] > (limit := ratio * longest + parameters.stay_tolerance):
                yield episode(
                    index,
                    limit,
                    f"It has stayed {time_of(limit)} at a stage where no other stays over {time_of(longest)}.",
                )
        elif not visits[index] and beside[index] < 0 and follows(index) and follows(index - 1):
            route = [
                stage
                for stage in visits[index - 1]
                if goes_on[stage] and goes_on[stage - 1] and stage - 1 in visits[index - 2]
            ]
            if route and not len(others_near(index, STRAYED_RADII * radius)):
                missed = min(
                    float(np.linalg.norm(places[index] - place)) for place in _places(stages[np.array(route) + 1])
                )
                yield episode(
                    index,
                    shortest_stay,
                    f"It has left its route, and stays {length_of(missed)} from the next stage, where no other has.",
                )


def _longest_of_others(cells: Array, animals: Array, lengths: Array) -> Array:
    """For each stay, the longest of another animal in its cell, or −1."""
    cells = np.unique(cells, axis=0, return_inverse=True)[1]
    order = np.lexsort((-lengths, cells))
    leaders = order[np.unique(cells[order], return_index=True)[1]][cells]
    leads, second = animals == animals[leaders], np.full(len(cells), -1)
    np.maximum.at(second, cells[~leads], lengths[~leads])
    return np.where(leads, second[cells], lengths[leaders])


def _places(rows: Array) -> Array:
    places: Array = EARTH_RADIUS_M * to_vectors(rows["lon"].copy(), rows["lat"].copy())
    return places
