import itertools

import numpy as np
import pytest
import shapely

from ethostream.models.parameters import DAY
from ethostream.models.patterns.hulls import hull
from ethostream.services.pipeline.smoother import POSITIONS
from ethostream.services.pipeline.spots import SpotsStage
from ethostream.services.profiles import load_profile
from ethostream.services.simulation.tracks import START
from ethostream.streams.core.stage import run_whole
from tests.support.tracks import SPHERE, changed, jitter, metres_of, smoothed, track


def stays(km_east, days=None, **changes):
    """The first and last day, and the km east, of each stay of a bird with a fix a day."""
    days = np.arange(len(km_east)) if days is None else np.array(days)
    positions = POSITIONS.adopt(track([(1000 * km, 0) for km in km_east], seconds=86_400 * days + 5))
    positions["radius95_m"] = 10
    spots = run_whole(SpotsStage(changed(load_profile("migratory-bird").spots, **changes)), positions)
    firsts, lasts = (spots["time"] - START) // DAY, (spots["end"] - START) // DAY - 1
    return list(zip(firsts.tolist(), lasts.tolist(), np.round(metres_of(spots)[:, 0] / 1000).tolist(), strict=True))


def test_a_short_excursion_does_not_end_a_stay_and_is_used_up():
    assert stays([0, 0, 500, 500, 6, 900, 900]) == [(0, 4, 2), (5, 6, 900)]


def test_a_longer_one_does():
    assert stays([0, 0, 500, 500, 500, 0, 0]) == [(0, 1, 0), (2, 4, 500), (5, 6, 0)]


def test_a_sleeping_tag_does_not_end_a_stay_but_a_gap_of_months_does():
    assert stays([0, 0, 0, 0, 0], days=[0, 10, 20, 200, 201]) == [(0, 20, 0), (200, 201, 0)]


def test_a_slow_walker_chains_unless_distance_is_measured_from_the_first_member():
    assert stays([0, 20, 40, 60]) == [(0, 3, 30)]
    assert stays([0, 20, 40, 60], measure_from="first") == [(0, 1, 10), (2, 3, 50)]


@pytest.mark.parametrize("seed", range(20))
def test_random_tracks_give_the_stays_of_the_definition(seed):
    rng = np.random.default_rng(seed)
    km, reach = rng.choice([0, 22, 44, 300], 40), int(rng.integers(1, 5))
    expected, first = [], 0
    while first < len(km):
        last = first
        while near := [at for at in range(last + 1, min(last + reach + 1, len(km))) if abs(km[at] - km[last]) <= 30]:
            last = near[0]
        expected.append((first, last))
        first = last + 1
    assert [stay[:2] for stay in stays(km, look_ahead=reach, shortest_stay="1 d")] == expected


@pytest.mark.parametrize("origin", [(10, 50), (180, -17), (0, 0), (30, 89.99), (0, -90)])
def test_a_hull_has_the_same_area_anywhere(origin):
    corners = track([(-2e4, -2e4), (2e4, -2e4), (2e4, 2e4), (-2e4, 2e4)], origin=origin)
    area = hull(corners["lon"], corners["lat"], 1000)
    assert area.is_valid
    assert shapely.box(-180, -90, 180, 90).covers(area)
    assert SPHERE.geometry_area_perimeter(area)[0] == pytest.approx(42_000**2, rel=0.01)


@pytest.mark.parametrize("profile", ["migratory-bird", "soaring-bird"])
@pytest.mark.parametrize("every_s", [10, 60, 300, 3600])
def test_a_sudden_departure_is_believed_and_a_wild_fix_is_not(profile, every_s):
    seconds = np.arange(80) * every_s
    for seed, (speed_m_s, fixes_in_flight) in enumerate(itertools.product((15, 22, 33), (1, 2.5, 20))):
        flown = speed_m_s * np.clip(seconds - (30 + 0.3 * (seed % 3)) * every_s, 0, fixes_in_flight * every_s)
        metres = np.outer(flown, (0.6, 0.8)) + jitter(80, 10, seed)
        metres[15] += max(50_000, 60 * every_s)
        assert np.flatnonzero(smoothed(track(metres, every_s), profile)["outlier"]).tolist() == [15], seed
