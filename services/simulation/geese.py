"""Simulated geese on two flyways, with a GPS fix every two hours."""

from itertools import cycle

import numpy as np

from ethostream.models.geodesy import from_local, to_local
from ethostream.models.parameters import DAY, HOUR, SECOND
from ethostream.services.simulation import tracks
from ethostream.services.simulation.tracks import START, Simulation, Track, Visit
from ethostream.streams.core.records import FIXES

FLYWAYS = {
    "western": (
        Visit("western", 1, "wintering", 5.5, 53.2, 80),
        Visit("western", 2, "spring stopover", 18.4, 57.2, 20),
        Visit("western", 3, "last stopover", 39.5, 64.8, 10),
        Visit("western", 4, "breeding", 52.3, 68.6, 100),
    ),
    "eastern": (
        Visit("eastern", 1, "wintering", 28.5, 43.6, 70),
        Visit("eastern", 2, "spring stopover", 42.8, 46.3, 30),
        Visit("eastern", 3, "last stopover", 64.5, 53.0, 15),
        Visit("eastern", 4, "breeding", 82.0, 71.5, 90),
    ),
}
FIX_INTERVAL = 2 * HOUR
FLIGHT_M_S = 16.0
SITE_SPREAD_M, DAILY_RANGE_M, STAY_SPREAD_DAYS = 12_000.0, 2_500.0, 2.0


def simulate_geese(animals: int, days: float, rng: np.random.Generator, start: int = START) -> Simulation:
    """Simulate the GPS fixes of geese, which are given to the flyways in turn."""
    flyways = zip(range(animals), cycle(FLYWAYS.values()))
    flock = [_goose(f"goose-{index + 1:02}", visits, start, days, rng) for index, visits in flyways]
    return Simulation(flock, [visit for visits in FLYWAYS.values() for visit in visits])


def _goose(name: str, visits: tuple[Visit, ...], start: int, days: float, rng: np.random.Generator) -> Track:
    origin, end = (visits[1].lon, visits[1].lat), start + round(days * DAY)
    borders: list[float] = []
    places: list[tuple[float, float]] = []
    # After breeding it goes back the way it came, and so on from year to year.
    for visit in cycle([*visits, *visits[-2:0:-1]]):
        place = to_local(*origin, *from_local(visit.lon, visit.lat, *rng.normal(0, SITE_SPREAD_M, 2)))
        flight = np.hypot(*np.subtract(place, places[-1])) / FLIGHT_M_S * SECOND if places else 0
        arrival = borders[-1] + flight if borders else start
        borders += [arrival, arrival + max(rng.normal(visit.stay_days, STAY_SPREAD_DAYS), 3) * DAY]
        places += [place, place]
        if borders[-1] >= end:
            break

    times = np.arange(start, end, FIX_INTERVAL) + rng.integers(600) * SECOND
    metres = np.column_stack([np.interp(times, borders, axis) for axis in zip(*places, strict=True)])
    roosts = np.arange(start, end + DAY, DAY // 4)
    metres += np.column_stack([np.interp(times, roosts, rng.normal(0, DAILY_RANGE_M, len(roosts))) for _ in range(2)])
    positions = tracks.true_positions(name, times, origin, metres)

    whole_seconds = np.unique(np.minimum(borders, end).astype(np.int64) // SECOND * SECOND)
    flying = np.arange(len(whole_seconds) - 1) % 2
    activities = tracks.true_activities(name, whole_seconds, flying, ("resident", "directed"))
    return Track(name, {FIXES.name: tracks.gps_fixes(positions, 8.0, rng)}, positions, activities, visits[0].route)
