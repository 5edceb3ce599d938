"""Two groups of simulated cattle in their paddocks, some of them in trouble.

Places are complex numbers: metres east and north of the farm.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from shapely import Polygon

from ethostream.models.behaviour.parameters import BEHAVIOURS
from ethostream.models.compiled import Array
from ethostream.models.geodesy import from_local
from ethostream.models.parameters import DAY, HOUR, MINUTE, SECOND
from ethostream.services.demo.scene import LENGTH, Scene, own_profile
from ethostream.services.inputs.files.zones import Zone
from ethostream.services.populations.animals import AnimalChange
from ethostream.services.simulation import tracks
from ethostream.services.simulation.accelerometer import BURST_S, LYING_DEAD, bursts
from ethostream.services.simulation.cattle import FARM, MINUTES_A_DAY, ROUND, WALKING_M_PER_MIN, graze
from ethostream.streams.core.records import FIXES, LABELS, MOTION
from ethostream.streams.core.rows import LATEST, Rows, in_order, join


class Group(NamedTuple):
    member: str
    size: int
    camp: complex
    driven: bool
    """It is moved on to the next place of its round as the demo starts, so that something walks at any hour."""


GROUPS = {"cows": Group("cow", 12, 0j, driven=True), "heifers": Group("heifer", 8, 150 + 1450j, driven=False)}
HISTORY, PAST_INTERVAL, LIVE_INTERVAL = 3 * DAY, 2 * MINUTE, 4 * SECOND
MINUTES = np.arange(-HISTORY, LENGTH + MINUTE, MINUTE)
LIVE_FROM, DRIVEN_FROM = -6 * MINUTE, -3 * MINUTE
LABELS_AN_ANIMAL, LAST_SETS_OUT_MIN = 40, 20

EAST_FENCE_M = 1200
HOME_PADDOCK = (-1150 + 700j, 1200 + 700j, 1200 - 150j, 600 - 700j, -500 - 650j, -1150 - 50j)
TOP_PADDOCK = (-1150 + 700j, -950 + 2100j, 200 + 2250j, 1200 + 2050j, 1200 + 700j)
QUARRY = (650 - 250j, 850 - 150j, 930 - 290j, 720 - 430j)

# When each is well through the east fence. Its alert opens some 80 seconds later.
BREAKS_OUT = {"heifer-02": -50 * MINUTE, "heifer-05": -35 * SECOND, "heifer-07": 4 * MINUTE}
WELL_THROUGH_M, STRAYS_M = 30, 350
GOES_DOWN = {"cow-04": -17 * HOUR}
WITH_ACCELEROMETERS = ("cow-01", "cow-02", "cow-03", "cow-04")
FALLS_SILENT = {"cow-09": -9 * HOUR}
BATTERY_RUNS_LOW = {"cow-07": -5 * HOUR, "cow-11": 2 * MINUTE}
LOW_BATTERY_PCT, DRAIN_PCT_A_DAY = 15, 4


def farm(rng: np.random.Generator, now: int) -> Scene:
    """The herds keep their round by the time of day."""
    animals, fixes, labels, motion = [], [], [], []
    for group_name, group in GROUPS.items():
        paths, behaviours = graze(group.size, _clock_of(group, now), rng)
        for index in range(group.size):
            name = f"{group.member}-{index + 1:02}"
            animals.append(AnimalChange(animal=name, group=group_name, attributes={"sex": "f"}))
            fixes.append(_collar(name, _in_trouble(name, paths[:, index] @ [1, 1j] + group.camp), rng))
            if name in WITH_ACCELEROMETERS:
                motion.append(_accelerometer(name, behaviours[:, index], rng.spawn(1)[0]))
            if name not in BREAKS_OUT | GOES_DOWN:
                labels.append(_labels(name, behaviours[:, index], rng))
    zones = [
        Zone("Home paddock", _outline(HOME_PADDOCK), group="cows"),
        Zone("Top paddock", _outline(TOP_PADDOCK), group="heifers"),
        Zone("Quarry", _outline(QUARRY), keep_out=True),
    ]
    records = {FIXES.name: in_order(join(fixes)), LABELS.name: in_order(join(labels))}
    records[MOTION.name] = in_order(join(motion))
    return Scene("simulated-cattle", own_profile("cattle"), animals, records, zones)


def _clock_of(group: Group, now: int) -> Array:
    """The minute of its round at each of `MINUTES`. A driven group's jumps to where the last cow has set out."""
    set_out = np.array([round(60 * hour) + LAST_SETS_OUT_MIN for *_, hour, _ in ROUND])
    minute = (now + DRIVEN_FROM) // MINUTE + 2 * LAST_SETS_OUT_MIN
    jump = ((set_out - minute) % MINUTES_A_DAY).min() + 2 * LAST_SETS_OUT_MIN
    minutes: Array = (now + MINUTES) // MINUTE + group.driven * jump * (MINUTES >= DRIVEN_FROM)
    return minutes


def _in_trouble(name: str, path: Array) -> Array:
    if name in GOES_DOWN:
        return np.where(GOES_DOWN[name] < MINUTES, np.interp(GOES_DOWN[name], MINUTES, path), path)
    if name in BREAKS_OUT:
        through, east = BREAKS_OUT[name], EAST_FENCE_M + WELL_THROUGH_M
        walked = WALKING_M_PER_MIN * (MINUTES - through) / MINUTE
        # It leaves the herd where a steady walk east brings it to the fence on time.
        leaves = np.argmax(east + walked >= path.real)
        strayed = east + np.minimum(walked, STRAYS_M + np.sqrt(np.abs(walked))) + 1j * path[leaves].imag
        return np.concatenate([path[:leaves], strayed[leaves:]])
    return path


def _collar(name: str, path: Array, rng: np.random.Generator) -> Rows:
    times = np.concatenate([np.arange(-HISTORY, LIVE_FROM, PAST_INTERVAL), np.arange(LIVE_FROM, LENGTH, LIVE_INTERVAL)])
    times = times[times < FALLS_SILENT.get(name, LATEST)] + rng.integers(LIVE_INTERVAL // SECOND) * SECOND
    places = np.interp(times, MINUTES, path)
    truth = tracks.true_positions(name, times, FARM, np.column_stack([places.real, places.imag]))
    fixes = tracks.gps_fixes(truth, rng.uniform(1.5, 3), rng)
    runs_low = BATTERY_RUNS_LOW.get(name, rng.uniform(8, 17) * DAY)
    fixes["battery_pct"] = np.floor(LOW_BATTERY_PCT + DRAIN_PCT_A_DAY * (runs_low - times) / DAY)
    return fixes


def _accelerometer(name: str, behaviours: Array, rng: np.random.Generator) -> Rows:
    doings = np.where(GOES_DOWN.get(name, LATEST) < MINUTES, LYING_DEAD, behaviours)
    return bursts(name, MINUTES + MINUTE // 2 - BURST_S * SECOND // 2, doings, rng)


def _labels(name: str, behaviours: Array, rng: np.random.Generator) -> Rows:
    watched = rng.choice(HISTORY // MINUTE - 60, LABELS_AN_ANIMAL, replace=False)
    seen = MINUTES[watched] + MINUTE // 2
    return tracks.spans(LABELS, name, seen, seen, behaviour=np.array(BEHAVIOURS)[behaviours[watched]])


def _outline(corners: Sequence[complex]) -> Polygon:
    return Polygon([from_local(*FARM, corner.real, corner.imag) for corner in corners])
