"""The results of a simulation, and the simulated GPS and Argos tags that observe its animals."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ethostream.models.compiled import Array, kernel
from ethostream.models.fix_error import ARGOS_CLASSES
from ethostream.models.geodesy import from_local
from ethostream.streams.core.records import FIXES, RecordStream
from ethostream.streams.core.rows import Column, Rows, in_order, join, key_of

START = int(np.datetime64("2016-01-04", "us").astype(np.int64))

TRUE_POSITION = np.dtype([("animal", "i8"), ("time", "i8"), ("lon", "f8"), ("lat", "f8")])
TRUE_ACTIVITY = np.dtype([("animal", "i8"), ("time", "i8"), ("end", "i8"), ("activity", "S8")])

ARGOS_CLASS_SHARES = (0.05, 0.1, 0.15, 0.1, 0.25, 0.35)
WILD_GPS_SHARE = 0.001


class Visit(NamedTuple):
    """One stage of a true route: where the animals stay, and for how long."""

    route: str
    stage: int
    place: str
    lon: float
    lat: float
    stay_days: float


@dataclass(frozen=True)
class Track:
    """One simulated animal: its records by kind, and the truth behind them."""

    name: str
    records: dict[str, Rows]
    positions: Rows
    """The animal's true position at the time of each fix."""
    activities: Rows
    route: str = ""


@dataclass(frozen=True)
class Simulation:
    """Simulated animals and their true routes. The properties join all tracks, in the order of animal and time."""

    tracks: list[Track]
    routes: list[Visit] = field(default_factory=list)

    @property
    def names(self) -> dict[int, str]:
        """Each animal's name, by its key."""
        return {key_of(track.name): track.name for track in self.tracks}

    @property
    def records(self) -> dict[str, Rows]:
        streams = dict.fromkeys(stream for track in self.tracks for stream in track.records)
        return {
            stream: in_order(join([track.records[stream] for track in self.tracks if stream in track.records]))
            for stream in streams
        }

    @property
    def positions(self) -> Rows:
        return in_order(join([track.positions for track in self.tracks]))

    @property
    def activities(self) -> Rows:
        return in_order(join([track.activities for track in self.tracks]))


def true_positions(name: str, times: Column, origin: tuple[float, float], metres: Array) -> Rows:
    """Build TRUE_POSITION rows from metres east and north of the origin."""
    rows = np.zeros(len(times), TRUE_POSITION)
    rows["animal"], rows["time"] = key_of(name), times
    rows["lon"], rows["lat"] = _displaced(np.full(len(times), origin[0]), np.full(len(times), origin[1]), metres)
    return rows


def true_activities(name: str, borders: Column, codes: Column, vocabulary: tuple[str, ...]) -> Rows:
    """Build TRUE_ACTIVITY rows, one for each run of an activity. `codes[i]` holds from `borders[i]` to the next."""
    firsts = np.flatnonzero(np.diff(codes, prepend=-1))
    rows = np.zeros(len(firsts), TRUE_ACTIVITY)
    rows["animal"], rows["time"] = key_of(name), borders[firsts]
    rows["end"], rows["activity"] = borders[np.append(firsts[1:], len(codes))], np.array(vocabulary)[codes[firsts]]
    return rows


def spans(stream: RecordStream, name: str, starts: Column, ends: Column, **values: Column) -> Rows:
    """Build one animal's records of a kind that has a start and an end, with `values` as further columns."""
    rows = stream.blank(len(starts))
    rows["animal"], rows["time"], rows["end"] = key_of(name), starts, ends
    for column, value in values.items():
        rows[column] = value
    return rows


def gps_fixes(truth: Rows, error_m: float, rng: np.random.Generator) -> Rows:
    """Observe true positions with a GPS tag.

    The error is heavy-tailed, grows with HDOP, lasts in part from one fix to the next, and is now and then wild.
    """
    hdop = np.round(rng.lognormal(0.1, 0.3, len(truth)), 1)
    fresh = rng.standard_t(4, (len(truth) + 1, 2)) * error_m
    error = hdop[:, None] * (0.9 * fresh[1:] + 0.3 * fresh[:-1])
    wild = rng.random(len(truth)) < WILD_GPS_SHARE
    error[wild] = rng.normal(0, 300 * error_m, (wild.sum(), 2))
    fixes = _fixes(truth, error, decimals=6)
    fixes["hdop"], fixes["argos_class"] = hdop, b"G"
    return fixes


def argos_fixes(truth: Rows, error_factor: float, rng: np.random.Generator) -> Rows:
    """Observe true positions with an Argos tag, whose errors are `error_factor` times those of each fix's class."""
    classes = rng.choice(len(ARGOS_CLASSES), len(truth), p=ARGOS_CLASS_SHARES)
    table = np.array(list(ARGOS_CLASSES.values()))[classes]
    fixes = _fixes(truth, error_factor * table[:, :2] * rng.standard_t(np.maximum(table[:, 2:], 2)), decimals=3)
    fixes["argos_class"] = np.array(list(ARGOS_CLASSES))[classes]
    return fixes


def _fixes(truth: Rows, error: Array, decimals: int) -> Rows:
    fixes = FIXES.adopt(truth)
    fixes["lon"], fixes["lat"] = np.round(_displaced(truth["lon"].copy(), truth["lat"].copy(), error), decimals)
    return fixes


@kernel
def _displaced(lon: Array, lat: Array, metres: Array) -> Array:
    moved = np.empty((2, len(lon)))
    for index in range(len(lon)):
        moved[0, index], moved[1, index] = from_local(lon[index], lat[index], metres[index, 0], metres[index, 1])
    return moved
