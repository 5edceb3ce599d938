"""Simulated seals and geese, whose tags send faster once the demo has started."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ethostream.models.parameters import DAY, MINUTE, SECOND
from ethostream.services.demo.scene import LENGTH, Scene, own_profile
from ethostream.services.populations.animals import AnimalChange
from ethostream.services.profiles import load_profile
from ethostream.services.simulation import tracks
from ethostream.services.simulation.geese import simulate_geese
from ethostream.services.simulation.seals import simulate_seals
from ethostream.services.simulation.tracks import Simulation
from ethostream.streams.core.records import FIXES, HAULOUTS
from ethostream.streams.core.rows import Rows, in_order, join, take

SEALS, SEAL_DAYS, SEAL_INTERVAL = 6, 30, MINUTE
# By then most have reached their breeding grounds, and the last are on their way.
GEESE, GOOSE_DAYS, GOOSE_INTERVAL = 12, 121, 10 * SECOND
DAYS_AHEAD = 2


def seals(rng: np.random.Generator) -> Scene:
    colony = simulate_seals(SEALS, SEAL_DAYS + DAYS_AHEAD, rng, -SEAL_DAYS * DAY)
    fixes = _fixes(colony, SEAL_INTERVAL, partial(tracks.argos_fixes, error_factor=1.0, rng=rng))
    records = {FIXES.name: fixes, HAULOUTS.name: colony.records[HAULOUTS.name]}
    return Scene("simulated-seals", own_profile("seals"), _animals(colony), records)


def geese(rng: np.random.Generator) -> Scene:
    flock = simulate_geese(GEESE, GOOSE_DAYS + DAYS_AHEAD, rng, -GOOSE_DAYS * DAY)
    fixes = _fixes(flock, GOOSE_INTERVAL, partial(tracks.gps_fixes, error_m=8.0, rng=rng))
    # They migrate whatever today's date is, so a calendar would misname their stays.
    profile = load_profile("migratory-bird")
    assert profile.patterns
    undated = profile.model_copy(update={"patterns": profile.patterns.model_copy(update={"calendar": None})})
    return Scene("simulated-geese", undated, _animals(flock), {FIXES.name: fixes})


def _fixes(simulation: Simulation, interval: int, tag: Callable[[Rows], Rows]) -> Rows:
    parts, times = [], np.arange(0, LENGTH, interval)
    for index, track in enumerate(simulation.tracks):
        usual, truth = track.records[FIXES.name], np.zeros(len(times), tracks.TRUE_POSITION)
        truth["animal"], truth["time"] = usual["animal"][0], times + index * interval // len(simulation.tracks)
        for axis in ("lon", "lat"):
            truth[axis] = np.interp(truth["time"], track.positions["time"], track.positions[axis])
        parts += [take(usual, usual["time"] < 0), tag(truth)]
    return in_order(join(parts))


def _animals(simulation: Simulation) -> list[AnimalChange]:
    return [
        AnimalChange(animal=track.name, attributes={"sex": "fm"[index // 2 % 2]})
        for index, track in enumerate(simulation.tracks)
    ]
