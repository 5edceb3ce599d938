import numpy as np
import pytest
import shapely

from ethostream.models.alerts.fences import EVERYONE, HOUSING, KEEP_IN, KEEP_OUT, SHARED, Fence, Fences, Move
from ethostream.streams.core.rows import EARLIEST, LATEST
from tests.support.tracks import HOME, track
from tests.support.zones import square

HEIFERS, BULLS = 11, 12


def fence(key, shape, kind=KEEP_IN, group=EVERYONE, start=EARLIEST, end=LATEST):
    return Fence(key, shape, kind, group, start, end)


def breaches(fences, metres, origin=HOME, time=0, group=0):
    fixes, alike = track(metres, origin=origin), np.ones(len(metres), int)
    return fences.breaches(fixes["lon"], fixes["lat"], time * alike, group * alike)


def outside(fences, metres, **where):
    return breaches(fences, metres, **where).metres[:, 0]


@pytest.mark.parametrize("origin", [HOME, (180, -17), (0, 0), (-70, -78)])
def test_a_zone_with_a_hole_and_two_parts_is_the_same_anywhere(origin):
    shape = (square(0, 0, 200, origin) - square(0, 0, 50, origin)) | square(1000, 0, 100, origin)
    found = breaches(
        Fences([fence(1, shape)]), [(-100, 0), (100, 0), (-260, 0), (10, 0), (950, 0), (700, 0), (0, 9000)], origin
    )
    assert found.metres[:, 0] == pytest.approx([0, 0, 60, 40, 0, 200, 8800], abs=0.5)


def test_a_zone_that_keeps_out_confines_nobody_and_overrules_one_that_keeps_in():
    bog = fence(2, square(0, 0, 100), KEEP_OUT)
    assert breaches(Fences([bog]), [(30, 0), (5000, 0)]).metres.round().tolist() == [[0, 70, 0], [0, 0, 0]]
    both = breaches(Fences([fence(1, square(0, 0, 500)), bog]), [(30, 0), (300, 0), (540, 0)])
    assert both.zones.tolist() == [[0, 2, 0], [0, 0, 0], [1, 0, 0]]


def test_a_zone_holds_only_for_its_group_and_its_dates():
    fences = Fences([fence(1, square(0, 0, 100), group=HEIFERS, start=10, end=20)])
    cases = [(9, HEIFERS), (10, HEIFERS), (20, HEIFERS), (15, BULLS), (15, 0)]
    assert [outside(fences, [(150, 0)], time=time, group=group)[0] > 0 for time, group in cases] == [
        0,
        1,
        0,
        0,
        0,
    ]


def test_after_a_moves_grace_only_the_new_paddock_keeps_the_group_in():
    fences = Fences([fence(1, square(0, 0, 100)), fence(2, square(600, 0, 100))], [Move(HEIFERS, {2: LATEST}, 10, 20)])
    places = [(0, 0), (300, 0), (600, 0)]
    found = {time: (outside(fences, places, time=time, group=HEIFERS) > 0).tolist() for time in (9, 15, 20)}
    assert found == {9: [False, True, False], 15: [False, True, False], 20: [True, True, False]}
    underway = [breaches(fences, [(0, 0)], time=time, group=HEIFERS).underway[0] for time in (9, 15, 20)]
    assert underway == [False, True, False]
    assert not breaches(fences, [(0, 0)], time=20, group=BULLS).metres.any()


def test_when_the_zone_of_a_move_ends_the_ordinary_zones_hold_again():
    fences = Fences(
        [fence(1, square(0, 0, 100)), fence(2, square(600, 0, 100), end=30)], [Move(EVERYONE, {2: 30}, 10, 20)]
    )
    assert (outside(fences, [(0, 0), (600, 0)], time=30) > 0).tolist() == [False, True]


def test_thousands_of_zones_agree_with_testing_each():
    rng = np.random.default_rng(0)
    centres, places = rng.uniform(-5000, 5000, (2000, 2)), rng.uniform(-5000, 5000, (300, 2))
    fences = Fences([fence(key, square(*centre, 40)) for key, centre in enumerate(centres, 1)])
    boxes = shapely.box(*(centres - 40).T, *(centres + 40).T)
    expected = shapely.distance(shapely.points(places)[:, None], boxes).min(axis=1)
    assert outside(fences, places) == pytest.approx(expected, abs=1)


def test_a_move_does_not_hold_once_its_zone_keeps_animals_out():
    paddock = square(600, 0, 100)
    zones = [fence(1, square(0, 0, 100)), fence(2, paddock, end=30), fence(2, paddock, KEEP_OUT, start=30)]
    found = breaches(Fences(zones, [Move(EVERYONE, {2: 30}, 10, 20)]), [(0, 0), (600, 0)], time=30)
    assert found.metres.any(axis=1).tolist() == [False, True]


def test_shared_ground_and_housing_count_after_any_move_and_alone_keep_nobody_in():
    yard, shed = fence(3, square(300, 0, 50), SHARED), fence(4, square(300, 300, 20), HOUSING)
    assert not breaches(Fences([yard, shed]), [(5000, 0)]).metres.any()
    paddocks = [fence(1, square(0, 0, 100)), fence(2, square(600, 0, 100)), fence(5, square(900, 0, 100))]
    fences = Fences([*paddocks, yard, shed], [Move(EVERYONE, {2: LATEST, 5: LATEST}, 10, 20)])
    found = breaches(fences, [(0, 0), (300, 0), (300, 300), (600, 0), (900, 0)], time=30)
    assert found.metres[:, 0].round().tolist() == [250, 0, 0, 0, 0]
    assert found.housed.tolist() == [False, False, True, False, False]


def test_a_fix_can_be_outside_its_paddock_and_in_two_keep_out_zones_at_once():
    zones = [
        fence(1, square(0, 0, 100)),
        fence(2, square(400, 0, 20), KEEP_OUT),
        fence(3, square(400, 0, 90), KEEP_OUT),
    ]
    found = breaches(Fences(zones), [(400, 0)])
    assert (found.zones.tolist(), found.metres.round().tolist()) == ([[1, 3, 2]], [[300, 90, 20]])
