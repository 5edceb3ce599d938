"""The species that can be simulated, with the default number of animals and days for each."""

import numpy as np

from ethostream.services.base.choices import Species
from ethostream.services.simulation.cattle import simulate_cattle
from ethostream.services.simulation.geese import simulate_geese
from ethostream.services.simulation.seals import simulate_seals
from ethostream.services.simulation.tracks import START, Simulation


def simulate(
    species: Species,
    animals: int | None = None,
    days: float | None = None,
    seed: int = 0,
    start: int = START,
    accelerometers: int = 0,
) -> Simulation:
    """Simulate a species. The same arguments always give the same result."""
    rng = np.random.default_rng(seed)
    match species:
        case Species.CATTLE:
            return simulate_cattle(animals or 12, days or 3, rng, start, accelerometers)
        case Species.SEALS:
            return simulate_seals(animals or 6, days or 60, rng, start)
        case Species.GEESE:
            return simulate_geese(animals or 16, days or 200, rng, start)
