"""The synthetic tracks of Wang et al. 2016: animals that follow reference sequences of spots, with a point a day.

The paper gives the noise, the share of random tracks and the chance of changing reference. The map, the speeds and
the lengths of the stays are ours.
"""

import math
from typing import NamedTuple

import numpy as np

from ethostream.models.compiled import kernel
from ethostream.models.geodesy import distance_m, from_local, to_local
from ethostream.models.parameters import DAY
from ethostream.models.patterns.parameters import PatternParameters, SpotParameters

POINT = np.dtype(
    [
        ("animal", "i8"),
        ("time", "i8"),
        ("lon", "f8"),
        ("lat", "f8"),
        ("raw_lon", "f8"),
        ("raw_lat", "f8"),
        ("radius95_m", "f4"),
        ("outlier", "?"),
    ]
)

SPOTS = SpotParameters(period="1 d", stay_radius_m=30_000, look_ahead=3, shortest_stay="1 d", longest_gap="45 d")
PATTERNS = PatternParameters(
    site_radius_m=60_000,
    stay_tolerance="8 d",
    least_animals=2,
    least_share=0.02,
    longest_journey="11 d",
    least_stages=2,
    window="3650 d",
    one_round=False,
    most_patterns=10_000,
)

MEAN_DAYS, RANDOM_SHARE, CHANGE_CHANCE = 800, 0.1, 0.1
SHIFT_M, SHIFT_DAYS, AROUND_M, STRAY_RAD = 25_000.0, 5.0, 15_000.0, math.radians(45)
LEG_M, DAILY_FLIGHT_M, NEARBY_M = (500_000.0, 1_100_000.0), (150_000.0, 300_000.0), 1_100_000.0
LEG_DAYS = 3
WEST, EAST, SOUTH, NORTH = 60.0, 130.0, 10.0, 30.0
"""Where references and random tracks start."""


class Stop(NamedTuple):
    lon: float
    lat: float
    days: float


def references(count, rng):
    """Routes of 4 to 8 stops that head roughly north."""
    routes = []
    for index in range(count):
        stages = 4 + index % 5
        stays = rng.uniform(0.3, 1.7, stages)
        stays *= (MEAN_DAYS - LEG_DAYS * (stages - 1)) / stays.sum()
        place, route = (rng.uniform(WEST, EAST), rng.uniform(SOUTH, NORTH)), []
        for days in stays:
            route.append(Stop(*place, days))
            heading, leg = rng.uniform(-1.3, 1.3), rng.uniform(*LEG_M)
            place = from_local(*place, leg * math.sin(heading), leg * math.cos(heading))
        routes.append(route)
    return routes


def tracks(count, routes, rng, first_animal=0):
    """Points in the order of animal and time."""
    found = []
    for animal in range(first_animal, first_animal + count):
        wanders = animal % round(1 / RANDOM_SHARE) == 0
        places = _follow(np.array(_random_stops(rng) if wanders else _itinerary(routes, rng)), rng)
        points = np.zeros(len(places), POINT)
        points["animal"], points["time"] = animal, (rng.integers(365) + np.arange(len(places))) * DAY
        (points["lon"], points["lat"]), points["radius95_m"] = places.T, 1
        points["raw_lon"], points["raw_lat"] = places.T
        found.append(points)
    return np.concatenate(found)


def _itinerary(routes, rng):
    """One reference, which the animal may leave for the rest of another that passes nearby."""
    route = routes[rng.integers(len(routes))]
    if rng.random() < CHANGE_CHANCE:
        last = rng.integers(len(route) - 1)
        others = [other[at:] for other in routes if other is not route for at in range(1, len(other))]
        nearby = [rest for rest in others if distance_m(*route[last][:2], *rest[0][:2]) < NEARBY_M]
        if nearby:
            return route[: last + 1] + nearby[rng.integers(len(nearby))]
    return route


def _random_stops(rng):
    """A wanderer: short stays, each a flight in any direction from the last."""
    place, stops, days = (rng.uniform(WEST, EAST), rng.uniform(SOUTH, NORTH)), [], 0
    while days < MEAN_DAYS:
        stops.append(Stop(*place, rng.uniform(1, 40)))
        days += stops[-1].days + LEG_DAYS
        heading, leg = rng.uniform(0, math.tau), rng.uniform(*LEG_M)
        place = from_local(*place, leg * math.sin(heading), leg * math.cos(heading))
    return stops


@kernel
def _follow(stops, rng):
    places = [(0.0, 0.0)][:0]
    for stop in stops:
        lon, lat = from_local(stop[0], stop[1], rng.normal(0, SHIFT_M), rng.normal(0, SHIFT_M))
        while places:
            east, north = to_local(places[-1][0], places[-1][1], lon, lat)
            flight = rng.uniform(DAILY_FLIGHT_M[0], DAILY_FLIGHT_M[1])
            if math.hypot(east, north) <= flight:
                break
            heading = math.atan2(east, north) + rng.uniform(-STRAY_RAD, STRAY_RAD)
            places.append(from_local(*places[-1], flight * math.sin(heading), flight * math.cos(heading)))
        for _ in range(max(1, round(stop[2] + rng.normal(0, SHIFT_DAYS)))):
            heading, away = rng.uniform(0, math.tau), AROUND_M * math.sqrt(rng.random())
            places.append(from_local(lon, lat, away * math.sin(heading), away * math.cos(heading)))
    return np.array(places)
