import numpy as np
import pytest

from ethostream.models.alerts.routes import STAGE, route_episodes
from ethostream.models.geodesy import distance_m
from ethostream.models.parameters import HOUR
from ethostream.services.profiles import load_profile

STAY = np.dtype([("animal", "i8"), ("time", "i8"), ("end", "i8"), ("lon", "f8"), ("lat", "f8"), ("final", "?")])


@pytest.mark.parametrize("seed", range(5))
def test_a_stay_is_too_long_if_no_other_animals_near_it_is_half_as_long(seed):
    rng, parameters, stays = np.random.default_rng(seed), load_profile("cattle").patterns, np.zeros(200, STAY)
    stays["animal"], stays["time"], stays["final"] = np.sort(rng.integers(4, size=200)), 9e12 * np.arange(200), True
    lengths = (HOUR * rng.lognormal(1, 1.5, 200)).astype(int)
    stays["end"], (stays["lon"], stays["lat"]) = stays["time"] + lengths, rng.uniform(0, 0.006, (2, 200))
    stages = np.array([(number, *place) for number, place in enumerate(stays[["lon", "lat"]].tolist())], STAGE)

    expected = []
    for stay, length in zip(stays, lengths, strict=True):
        metres = np.array([distance_m(stay["lon"], stay["lat"], each["lon"], each["lat"]) for each in stays])
        others = lengths[(metres <= 2 * parameters.site_radius_m) & (stays["animal"] != stay["animal"])]
        if length > 2 * others.max(initial=HOUR) + parameters.stay_tolerance:
            expected.append(stay["time"])
    assert expected
    assert [each.began for each in route_episodes(stays, stages, 2, HOUR, parameters)] == expected
