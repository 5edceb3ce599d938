"""A simulated herd that makes the same round each day, with a GPS fix a minute."""

import numpy as np

from ethostream.models.behaviour.parameters import BEHAVIOURS, FORAGING, RESTING, WALKING
from ethostream.models.compiled import Array
from ethostream.models.geodesy import from_local
from ethostream.models.parameters import MINUTE, SECOND
from ethostream.services.simulation import tracks
from ethostream.services.simulation.accelerometer import BURST_S, bursts
from ethostream.services.simulation.tracks import START, Simulation, Track, Visit
from ethostream.streams.core.records import FIXES, LABELS, MOTION

FARM = (-3.05, 54.45)
MINUTES_A_DAY = 1440
# The place, metres east and north of the farm, the hour at which the herd sets out for it, and whether it grazes there.
ROUND = (
    ("east pasture", 700, 250, 5.0, True),
    ("water", 250, -450, 10.0, False),
    ("shade", -250, -350, 11.5, False),
    ("west pasture", -750, 300, 14.5, True),
    ("night camp", 0, 0, 20.5, False),
)
WALKING_M_PER_MIN, FORAGING_M_PER_MIN = 45.0, 5.0
PASTURE_RADIUS_M, ARRIVAL_M = 200.0, 50.0
GRAZING_BOUT_MIN, IDLING_BOUT_MIN = 120, 35
LOST_FIX_SHARE, LABELS_A_DAY = 0.02, 60


def simulate_cattle(
    animals: int, days: float, rng: np.random.Generator, start: int = START, accelerometers: int = 0
) -> Simulation:
    """Simulate a herd's GPS fixes, with behaviour labels for every other cow, and accelerometers on the first ones."""
    times = start + MINUTE * np.arange(round(days * MINUTES_A_DAY) + 1)
    paths, behaviours = graze(animals, times // MINUTE, rng)
    herd = []
    for index in range(animals):
        name, clock = f"cow-{index + 1:03}", times + rng.integers(60) * (MINUTE // 60)
        heard = rng.random(len(times)) > LOST_FIX_SHARE
        positions = tracks.true_positions(name, clock[heard], FARM, paths[heard, index])
        records = {FIXES.name: tracks.gps_fixes(positions, rng.uniform(2, 5), rng)}
        # Every other cow goes unwatched, so that a classifier can be scored on animals that it has not seen.
        if index % 2 == 0:
            watched = np.flatnonzero(rng.random(len(times) - 1) < LABELS_A_DAY / MINUTES_A_DAY)
            seen, names = clock[watched] + MINUTE // 2, np.array(BEHAVIOURS)[behaviours[watched, index]]
            records[LABELS.name] = tracks.spans(LABELS, name, seen, seen, behaviour=names)
        if index < accelerometers:
            # It has draws of its own, so that the rest is the same with it and without. A burst holds any label's time.
            starts = clock[:-1] + MINUTE // 2 - BURST_S * SECOND // 2
            records[MOTION.name] = bursts(name, starts, behaviours[:-1, index], rng.spawn(1)[0])
        activities = tracks.true_activities(name, clock, behaviours[:-1, index], BEHAVIOURS)
        herd.append(Track(name, records, positions, activities, "daily round"))

    stays = np.diff([hour for *_, hour, _ in ROUND], append=ROUND[0][3] + 24) / 24
    routes = [
        Visit("daily round", stage, place, *from_local(*FARM, float(east), float(north)), stay)
        for stage, ((place, east, north, _, _), stay) in enumerate(zip(ROUND, stays.tolist(), strict=True), 1)
    ]
    return Simulation(herd, routes)


def graze(animals: int, minutes: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Simulate each cow's position at each minute, in metres from the farm, and what she does in the next minute."""
    places = np.array([complex(east, north) for _, east, north, _, _ in ROUND])
    departures, grazed = np.array([60 * hour for *_, hour, _ in ROUND]), np.array([stage[4] for stage in ROUND])
    delay, favourite = rng.normal(0, 8, animals), rng.normal(0, 12, (animals, 2)) @ [1, 1j]
    paths, behaviours = np.zeros((len(minutes), animals), complex), np.zeros((len(minutes), animals), int)

    def stages_at(minute: int) -> Array:
        return (np.searchsorted(departures, (minute - delay) % MINUTES_A_DAY) - 1) % len(ROUND)

    reached = stages_at(minutes[0])
    position, heading = places[reached] + favourite, rng.uniform(-np.pi, np.pi, animals)
    idling = np.zeros(animals, bool)
    for index, minute in enumerate(minutes):
        stage = stages_at(minute)
        away = places[stage] + favourite - position
        idling ^= rng.random(animals) < 1 / np.where(idling, IDLING_BOUT_MIN, GRAZING_BOUT_MIN)
        walking, foraging = stage != reached, grazed[stage] & ~idling
        aimed, wobble = walking | (abs(away) > PASTURE_RADIUS_M), rng.normal(0, 1, animals)
        heading = np.where(aimed, np.angle(away) + 0.15 * wobble, heading + 0.5 * wobble)
        speed = np.where(walking, WALKING_M_PER_MIN, foraging * FORAGING_M_PER_MIN) * rng.lognormal(0, 0.25, animals)
        arriving = walking & (abs(away) < ARRIVAL_M)
        paths[index], behaviours[index] = position, np.where(walking, WALKING, np.where(foraging, FORAGING, RESTING))
        position = position + np.where(arriving, away, speed * np.exp(1j * heading))
        reached = np.where(arriving, stage, reached)
    return np.stack([paths.real, paths.imag], axis=-1), behaviours
