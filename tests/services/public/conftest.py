import polars as pl
import pytest

import ethostream
from ethostream.services.base.choices import Species
from ethostream.services.results.records import record_frame
from ethostream.services.simulation.species import simulate
from ethostream.streams.core.records import FIXES


@pytest.fixture(scope="session")
def cows():
    """Three simulated cows over five days, with a fix about every ten minutes."""
    herd = simulate(Species.CATTLE, 3, 5)
    fixes = record_frame(FIXES, herd.records[FIXES.name][::10], herd.names)
    return fixes.select("animal", "time", "lon", "lat", pl.col("hdop").cast(pl.Float64).round(1))


@pytest.fixture(scope="session")
def results(cows):
    return ethostream.run(cows, "cattle")
