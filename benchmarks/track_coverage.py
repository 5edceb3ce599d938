"""How often `radius95_m` of the regular track and of the states holds simulated animals whose fixes are thinned.

Run with `python -m benchmarks.track_coverage`.
"""

import numpy as np
import polars as pl

import ethostream
from ethostream.models.parameters import parse_duration
from ethostream.services.base.choices import Species
from ethostream.services.base.tables import frame_of, times
from ethostream.services.results.records import record_frame
from ethostream.services.simulation.species import simulate
from ethostream.streams.core.records import FIXES
from tests.support.tracks import SPHERE

CASES = (
    (Species.CATTLE, 4, "cattle", "1 min", (1, 5, 15, 60)),
    (Species.GEESE, 200, "migratory-bird", "2 h", (1, 2, 6)),
    (Species.SEALS, 60, "seal-haulout", "10 min", (1, 3)),
)


def main() -> None:
    for species, days, name, step, thinnings in CASES:
        simulation = simulate(species, 4, days, seed=21)
        fixes, truth = simulation.records[FIXES.name], simulation.positions
        # The truth is known only at the fixes, so their times are rounded down to the step.
        for rows in (fixes, truth):
            rows["time"] -= rows["time"] % parse_duration(step)
        true = frame_of(truth, simulation.names, time=times(truth["time"]), east=truth["lon"], north=truth["lat"])
        profile = ethostream.load_profile(name, classifier=False, patterns=False, alerts=False)
        for every in thinnings:
            given = record_frame(FIXES, fixes[::every], simulation.names)
            results = ethostream.run(given.select("animal", "time", "lon", "lat", "hdop", "argos_class"), profile)
            both = results.regular_track(step).join(true, on=["animal", "time"])
            states = results.states.drop_nulls("radius95_m").join(
                true, left_on=["animal", "start"], right_on=["animal", "time"]
            )
            print(
                f"{species}, one fix in {every}: track {_held(both):.1%}, states {_held(states):.1%} of {len(states)}"
            )


def _held(table: pl.DataFrame) -> float:
    missed = SPHERE.inv(*table.select("lon", "lat", "east", "north").to_numpy().T)[2]
    return float(np.mean(missed < table["radius95_m"].to_numpy()))


if __name__ == "__main__":
    main()
