import numpy as np
import pytest
import shapely

from ethostream.models.ranges.home_range import MOST_FIXES, NoRangeError, home_range
from tests.support.residents import DAY_S, HOUR_S, as_positions, residents, true_area_m2
from tests.support.tracks import SPHERE, jitter, track

EVERY_SIX_HOURS = np.arange(300) * 6 * HOUR_S
SLOWING = np.concatenate([np.arange(0, 8 * DAY_S, HOUR_S), np.arange(8 * DAY_S, 90 * DAY_S, 12 * HOUR_S)])


def holds(outline, metres, origin=(10.0, 50.0)):
    (point,) = track([metres], origin=origin)
    return shapely.contains_xy(outline, point["lon"], point["lat"])


@pytest.mark.parametrize(
    ("seconds", "crossing_s", "velocity_s"),
    [(EVERY_SIX_HOURS, 0, 0), (EVERY_SIX_HOURS, DAY_S, 0), (SLOWING, 3 * DAY_S, HOUR_S)],
)
def test_the_intervals_hold_the_true_areas(seconds, crossing_s, velocity_s):
    held = [
        each.low95_m2 < true_area_m2(each.level) < each.high95_m2
        for metres in residents(150, seconds, crossing_s, velocity_s)
        for each in home_range(as_positions(metres, seconds)).contours
    ]
    assert 0.90 <= np.mean(held) <= 0.98


@pytest.mark.parametrize("origin", [(10.0, 50.0), (180.0, -17.0), (0.0, 89.99)])
def test_an_outline_has_the_stated_area_anywhere_on_earth(origin):
    (metres,) = residents(1, EVERY_SIX_HOURS, DAY_S)
    core, whole = home_range(as_positions(metres, EVERY_SIX_HOURS, origin)).contours
    for each in (core, whole):
        assert each.outline.is_valid
        assert shapely.box(-180, -90, 180, 90).covers(each.outline)
        area = SPHERE.geometry_area_perimeter(each.outline.segmentize(1))[0]
        assert area == pytest.approx(each.area_m2, rel=0.05)
    assert whole.outline.covers(core.outline)


def test_a_range_around_a_lake_has_a_hole():
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, 1500)
    metres = 5000 * np.column_stack([np.cos(angles), np.sin(angles)]) + jitter(1500, 200)
    outline = home_range(as_positions(metres, np.arange(1500) * DAY_S)).contours[1].outline
    assert holds(outline, (5000, 0))
    assert not holds(outline, (0, 0))


def test_a_week_of_fast_fixes_does_not_draw_the_core_to_it():
    (metres,) = residents(1, SLOWING, DAY_S, HOUR_S)
    metres[SLOWING < 8 * DAY_S] += (7000, 0)
    core = home_range(as_positions(metres, SLOWING)).contours[0].outline
    assert np.mean(SLOWING < 8 * DAY_S) > 0.5
    assert holds(core, (0, 0))
    assert not holds(core, (7000, 0))


def test_thinning_keeps_to_no_time_of_day():
    seconds = np.arange(24 * MOST_FIXES) * HOUR_S
    in_den = seconds % DAY_S < 6 * HOUR_S
    metres = jitter(len(seconds), 1000) * np.where(in_den, 0.01, 1)[:, None]
    whole = home_range(as_positions(metres, seconds)).contours[1]
    assert whole.area_m2 == pytest.approx(-2 * np.log(0.05 / 0.75) * np.pi * 1000**2, rel=0.15)


def commuting(years):
    seconds = np.arange(365 * years) * DAY_S
    north = np.interp(seconds / DAY_S % 365, [0, 160, 170, 355, 365], [0, 0, 2e6, 2e6, 0])
    return as_positions(np.column_stack([0.1 * north, north]) + jitter(len(seconds), 5000), seconds)


@pytest.mark.parametrize(
    ("positions", "reason"),
    [
        (as_positions(jitter(1, 500), [0])[:0], "too few fixes"),
        (as_positions(jitter(19, 500), EVERY_SIX_HOURS[:19]), "too few fixes"),
        (as_positions(jitter(1000, 500), np.arange(1000) * 60), "too few fixes"),
        (as_positions(np.zeros((300, 2)), EVERY_SIX_HOURS), "within their error"),
        (as_positions(jitter(300, 3), EVERY_SIX_HOURS), "within their error"),
        (as_positions((jitter(300, 500) + np.array([200, 0])).cumsum(axis=0), EVERY_SIX_HOURS), "migra"),
        (commuting(1), "as a migrant does"),
        (commuting(12), "as a migrant does"),
    ],
)
def test_it_says_why_there_is_no_range(positions, reason):
    with pytest.raises(NoRangeError, match=reason):
        home_range(positions)
