import numpy as np
import pytest

from ethostream.models.parameters import DAY
from ethostream.models.step_measures import radii95_m, turns
from tests.support.residents import as_positions
from tests.support.tracks import SPHERE, jitter, metres_apart, track


@pytest.mark.parametrize("origin", [(10.0, 50.0), (180.0, -60.0)])
def test_a_turn_is_the_change_of_bearing_to_the_left(origin):
    path = track(jitter(50, 200_000), origin=origin)
    lon, lat = path["lon"], path["lat"]
    leaving, back, _ = SPHERE.inv(lon[:-1], lat[:-1], lon[1:], lat[1:])
    assert np.exp(1j * turns(lon, lat)) == pytest.approx(np.exp(1j * np.radians(back[:-1] + 180 - leaving[1:])))


@pytest.mark.parametrize("offset", [0, 0.001, 0.1])
def test_the_radius_holds_a_random_walk_between_its_fixes(offset):
    truth = as_positions(jitter(6001, 50).cumsum(axis=0), np.arange(6001) * 600, radius95_m=0)
    fixes, between = truth[::6], np.delete(truth, np.s_[::6])
    points = between.copy()
    for axis in ("lon", "lat"):
        points[axis] = np.interp(points["time"], fixes["time"], fixes[axis]) + offset
    assert 0.93 < np.mean(metres_apart(points, between) < radii95_m(points, fixes, DAY)) < 0.97


def test_a_point_with_no_fixes_near_it_has_no_radius():
    fixes = as_positions(jitter(6, 50), np.arange(6) * 10 * 86_400)
    assert np.isnan(radii95_m(fixes, fixes, DAY)).all()
    assert np.isnan(radii95_m(fixes, fixes[:2], 100 * DAY)).all()
