import numpy as np
import pytest
import shapely

from ethostream.models.alerts.fences import EVERYONE, Fence, Fences, Move
from ethostream.streams.core.rows import EARLIEST, LATEST
from tests.support.tracks import HOME, track
from tests.support.zones import square

HEIFERS, BULLS = 11, 12


def fence(key, shape, keep_out=False, group=EVERYONE, start=EARLIEST, end=LATEST):
    return Fence(key, shape, keep_out, group, start, end)


def breaches(fences, metres, origin=HOME, time=0, group=0):
    fixes, alike = track(metres, origin=origin), np.ones(len(metres), int)
    return fences.breaches(fixes["lon"], fixes["lat"], time * alike, group * alike, 10.0 * alike)


@pytest.mark.parametrize("origin", [HOME, (180, -17), (0, 0), (-70, -78)])
def test_a_zone_with_a_hole_and_two_parts_is_the_same_anywhere(origin):
    shape = (square(0, 0, 200, origin) - square(0, 0, 50, origin)) | square(1000, 0, 100, origin)
    found = breaches(
        Fences([fence(1, shape)]), [(-100, 0), (100, 0), (-260, 0), (10, 0), (950, 0), (700, 0), (0, 9000)], origin
    )
    assert found.metres == pytest.approx([0, 0, 60, 40, 0, 200, np.inf], abs=0.5)


def test_a_zone_that_keeps_out_confines_nobody_and_overrules_one_that_keeps_in():
    bog = fence(2, square(0, 0, 100), keep_out=True)
    assert breaches(Fences([bog]), [(30, 0), (5000, 0)]).metres == pytest.approx([70, 0], abs=0.5)
    both = breaches(Fences([fence(1, square(0, 0, 500)), bog]), [(30, 0), (300, 0), (540, 0)])
    assert (both.zones.tolist(), both.kept_out.tolist()) == ([2, 0, 1], [True, False, False])


def test_a_zone_holds_only_for_its_group_and_its_dates():
    fences = Fences([fence(1, square(0, 0, 100), group=HEIFERS, start=10, end=20)])
    cases = [(9, HEIFERS), (10, HEIFERS), (20, HEIFERS), (15, BULLS), (15, 0)]
    assert [breaches(fences, [(150, 0)], time=time, group=group).metres[0] > 0 for time, group in cases] == [
        0,
        1,
        0,
        0,
        0,
    ]


def test_after_a_moves_grace_only_the_new_paddock_keeps_the_group_in():
    fences = Fences([fence(1, square(0, 0, 100)), fence(2, square(600, 0, 100))], [Move(HEIFERS, 2, 10, 20)])
    places = [(0, 0), (300, 0), (600, 0)]
    found = {time: (breaches(fences, places, time=time, group=HEIFERS).metres > 0).tolist() for time in (9, 15, 20)}
    assert found == {9: [False, True, False], 15: [False] * 3, 20: [True, True, False]}
    assert not breaches(fences, [(0, 0)], time=20, group=BULLS).metres.any()


def test_when_the_zone_of_a_move_ends_the_ordinary_zones_hold_again():
    fences = Fences([fence(1, square(0, 0, 100)), fence(2, square(600, 0, 100), end=30)], [Move(EVERYONE, 2, 10, 20)])
    assert (breaches(fences, [(0, 0), (600, 0)], time=30).metres > 0).tolist() == [False, True]


def test_thousands_of_zones_agree_with_testing_each():
    rng = np.random.default_rng(0)
    centres, places = rng.uniform(-5000, 5000, (2000, 2)), rng.uniform(-5000, 5000, (300, 2))
    fences = Fences([fence(key, square(*centre, 40)) for key, centre in enumerate(centres, 1)])
    boxes = shapely.box(*(centres - 40).T, *(centres + 40).T)
    expected = shapely.distance(shapely.points(places)[:, None], boxes).min(axis=1)
    assert breaches(fences, places).metres == pytest.approx(expected, abs=1)


def test_a_move_does_not_hold_once_its_zone_keeps_animals_out():
    paddock = square(600, 0, 100)
    zones = [fence(1, square(0, 0, 100)), fence(2, paddock, end=30), fence(2, paddock, keep_out=True, start=30)]
    found = breaches(Fences(zones, [Move(EVERYONE, 2, 10, 20)]), [(0, 0), (600, 0)], time=30)
    assert (found.metres > 0).tolist() == [False, True]
