"""Fences, moves and absences through the whole pipeline, and the fixes that must not count."""

import numpy as np
import pytest

from ethostream.models.parameters import DAY, HOUR, MINUTE
from ethostream.services.base import clock
from ethostream.services.base.errors import InputError
from ethostream.services.inputs.files.zones import Zone
from ethostream.services.learning import learners
from ethostream.services.populations import alerts, zones
from ethostream.services.simulation.tracks import START
from ethostream.streams.core.errors import ConflictError
from ethostream.streams.core.rows import EARLIEST
from ethostream.streams.runtime import replay
from ethostream.streams.store.animals import Fate
from tests.support.farm import east, herd_of, watched_farm
from tests.support.tracks import jitter, track
from tests.support.zones import paddock, square


@pytest.fixture
def farm(tmp_path):
    return watched_farm(tmp_path / "store", "cattle")


@pytest.fixture
def fenced(farm):
    return farm.change(zones.add, [paddock(), paddock("Top", east=1500)], EARLIEST)


def test_a_cow_whose_break_out_is_acknowledged_is_news_again_on_the_railway(fenced):
    fixes = east(200, 400, 420, 500, 600, 610, 700, 720, 730, 740)
    fenced.change(zones.add, [paddock("Railway", east=600, half_m=60, keep_out=True)], EARLIEST)
    fenced.acknowledge(fenced.feed({"fixes": fixes[:3]}).alerts()[0]["id"])
    outside, railway = fenced.feed({"fixes": fixes}).alerts()
    assert fenced.minutes("fence") == [("a", 10, None), ("a", 25, 40)]
    assert (bool(outside["acknowledged"]), railway["acknowledged"]) == (True, None)
    assert "inside Railway" in railway["reason"]


def test_a_cow_that_goes_to_and_fro_between_two_keep_out_zones_has_one_alert_for_each(farm):
    crops = [paddock(name, east=at, half_m=100, keep_out=True) for name, at in (("Barley", 300), ("Maize", 500))]
    farm.change(zones.add, crops, EARLIEST).feed({"fixes": east(100, 300, 305, 500, 310, 505, 500, 315, 495, 320, 300)})
    assert farm.minutes("fence") == [("a", 10, None), ("a", 30, None)]


def test_an_open_alert_says_where_the_animal_is_now_and_keeps_what_was_so_when_it_opened(fenced):
    fixes = east(-200, -400, -420, -1100, -1800, -2500, 90_000)
    (opened,) = fenced.feed({"fixes": fixes[:3]}).alerts()
    (later,) = fenced.feed({"fixes": fixes}).alerts()
    assert later | {"now": None} == opened | {"now": None}
    assert later["now"] == {
        "time": clock.format_time(START + 25 * MINUTE),
        "lon": fixes["lon"][5],
        "lat": fixes["lat"][5],
        "out_m": pytest.approx(2200, abs=5),
    }


def test_crossing_one_gap_again_and_again_is_one_episode_but_another_gap_is_news(fenced):
    trip = [200, 400, 420, 200, 200, 200, 200]
    fixes = east(*trip * 4, 0, -200, -400, -420)
    for count in range(1, len(fixes) + 1):
        fenced.feed({"fixes": fixes[count - 1 : count]}, as_of=START)
    assert fenced.minutes("fence") == [("a", 10, 150), ("a", 155, None)]
    assert [each["id"] for each in fenced.alerts()] == [1, 2]


def test_a_moves_grace_leaves_a_lost_animals_alert_open_until_it_is_in(fenced):
    lost = east(-200, -400, *[-500] * 10, 0, 700, 1400, 1500, 1500, 1500)
    fenced.change(zones.move, None, ["Top"], START + 20 * MINUTE, HOUR)
    fenced.feed(herd_of(lost, east(*[0] * 6, 500, 700, 900, *[1500] * 9, name="b")))
    assert fenced.minutes("fence") == [("a", 10, 80)]


def test_a_drive_in_the_dark_is_no_running(fenced):
    drive = herd_of(*(east(0, 5, 500, 1000, 1500, 1505, name=name) for name in "abc"))
    assert len(fenced.feed(drive).alerts("high_activity")) == 3
    assert fenced.change(zones.move, None, ["Top"], START, HOUR).feed({}).alerts() == []


def test_milking_is_no_escape_after_a_move(fenced):
    fenced.change(zones.add, [Zone("Lane", square(750, 0, 450), use="shared")], EARLIEST)
    fenced.change(zones.move, None, ["Top"], START - HOUR, MINUTE)
    assert fenced.feed(herd_of(east(1300, 1000, 800, 790, 800, 1000, 1300))).alerts() == []


def test_an_ended_move_lets_the_ordinary_zones_hold_again(fenced):
    fenced.change(zones.move, None, ["Top"], START - HOUR, MINUTE).change(zones.end_move, None, START + 30 * MINUTE)
    assert fenced.feed(herd_of(east(*[0] * 12))).minutes("fence") == [("a", 5, 40)]
    with pytest.raises(ConflictError, match="no move of any group stands"):
        fenced.change(zones.end_move, None, START + HOUR)


def test_a_move_does_not_revive_when_its_paddock_is_drawn_again(fenced):
    fenced.change(zones.move, None, ["Top"], START - 3 * HOUR, MINUTE).change(zones.remove, "Top", START - 2 * HOUR)
    fenced.change(zones.add, [paddock("Top", east=1600)], START - HOUR)
    assert fenced.feed(herd_of(east(*[0] * 6))).alerts() == []


@pytest.mark.parametrize(
    "metres",
    [[30_000], [600], [130_000, 130_020, 130_010, 130_030], [4000, -4000, 4100]],
    ids=["one far off", "one near", "four that agree", "three that do not"],
)
def test_wild_fixes_of_a_whole_herd_at_night_raise_nothing(farm, metres):
    farm.change(zones.add, [paddock(half_m=700)], EARLIEST)
    assert farm.feed(herd_of(*(east(0, 5, 10, *metres, 10, 5, 0, name=name) for name in "abc"))).alerts() == []


def test_a_placeholder_is_never_believed_however_long_it_is_repeated(fenced):
    fixes = east(*range(100))
    fixes["lon"][:3] = fixes["lon"][10:90] = 0
    fixes["lat"][:3] = fixes["lat"][10:90] = 1.00390631
    assert fenced.feed({"fixes": fixes}).alerts() == []


def test_a_lorry_at_night_is_no_stampede(farm):
    journey = [0, 5, *range(5000, 40_000, 5000), 40_600, 41_200, 41_205]
    assert farm.feed(herd_of(*(east(*journey, name=name) for name in "abc"))).alerts() == []


def test_a_jump_that_nothing_could_make_is_followed_once_it_has_lasted(fenced):
    assert fenced.feed(herd_of(east(0, 5, 10, *[500_000] * 40))).minutes("fence") == [("a", 15 + 180, None)]


def test_an_animal_in_transit_is_over_no_fence_until_it_should_have_arrived(fenced):
    fenced.feed(herd_of(*(east(0, 200, *range(400, 900, 25), name=name) for name in "ab")), as_of=START + 50 * MINUTE)
    fenced.change(alerts.mark_in_transit, ["a"], START, START + HOUR).feed({}, as_of=START + 55 * MINUTE)
    assert fenced.minutes("fence") == [("b", 15, None)]
    assert fenced.feed({}, as_of=START + 2 * HOUR).minutes("fence") == [("b", 15, None), ("a", 60, None)]


def test_transit_mutes_no_death(farm):
    farm.feed(herd_of(track(jitter(60, 5), 1800))).change(alerts.mark_in_transit, ["a"], START, START + 2 * DAY)
    assert len(farm.feed({}).alerts("immobile")) == 1


def shelf_then_hill():
    """Two days on a shelf outside the paddock, then a walk in the paddock, and from hour 60 a death there."""
    hours = np.arange(0, 96, 0.5)
    metres = np.select([hours < 48, hours < 60], [600, 250 * np.sin(2 * hours)], -100)
    return track(np.outer(metres, [1, 0]) + jitter(len(hours), 5), 1800)


def test_a_collar_in_store_raises_nothing_and_a_mark_that_is_forgotten_mutes_no_death(fenced):
    fixes = shelf_then_hill()
    assert {each["kind"] for each in fenced.feed({"fixes": fixes[:90]}, START).alerts()} == {"fence", "immobile"}
    assert fenced.change(alerts.mark_in_store, ["a"], START).feed({}, START + 3 * DAY).alerts() == []
    (alert,) = fenced.feed({"fixes": fixes}, START + 4 * DAY).alerts()
    assert (alert["kind"], alert["closed"]) == ("immobile", None)
    assert clock.parse_time(alert["opened"]) > START + 60 * HOUR


def test_a_collar_that_is_switched_on_again_is_out_of_store(farm):
    fixes = track(jitter(62, 5), seconds=np.r_[0, 1, 200 + np.arange(60)] * 1800)
    farm.feed({"fixes": fixes[:2]}, START).change(alerts.mark_in_store, ["a"], START + HOUR)
    assert [each["kind"] for each in farm.feed({"fixes": fixes}, int(fixes["time"][-1])).alerts()] == ["immobile"]


def test_a_collar_is_marked_by_its_own_name_and_leaves_the_store_when_it_is_deployed(farm):
    def deploy(start):
        farm.deploy("c7", "a", start, start + DAY)

    def listed():
        with farm.handle.reading() as stored:
            return [(each["animal"], each["kind"]) for each in alerts.list_absences(stored)]

    deploy(START)
    farm.change(alerts.mark_in_store, ["c7"], START + HOUR)
    assert listed() == [("a", "store")]
    deploy(START + 2 * DAY)
    assert listed() == []
    with pytest.raises(ConflictError, match="no collar or animal called c8"):
        farm.change(alerts.mark_in_store, ["c8"], START)


def test_a_break_out_opens_while_a_long_history_is_computed_again_and_is_the_same_alert_afterwards(fenced, monkeypatch):
    fixes = east(*[0] * 600, 200, 400, 420, 430)
    now = int(fixes["time"][-1])
    fenced.feed({"fixes": fixes[:600]}, now)
    monkeypatch.setattr(replay, "ROWS_A_SLICE", 20)
    fenced.change(learners.reprocess, None).engine.poll()
    fenced.submit("fixes", fixes[600:])
    fenced.engine.poll()
    fenced.engine.run_jobs()
    with fenced.handle.reading() as stored:
        assert stored.progress("watch").any_dirty()
    (early,) = fenced.alerts("fence")
    monkeypatch.undo()
    (later,) = fenced.feed({}, now).alerts("fence")
    assert (later["id"], later["opened"]) == (early["id"], early["opened"])


@pytest.mark.parametrize("end", ["fate", "deployment"])
def test_an_end_that_is_dated_ahead_closes_an_alert_only_when_it_comes(fenced, monkeypatch, end):
    monkeypatch.setattr(clock, "now", lambda: START + HOUR)
    fenced.feed({"fixes": east(200, 400, 420)}, START + HOUR)
    if end == "fate":
        fenced.change(lambda stored: stored.animals.set_fate("a", Fate("sold", START + 2 * HOUR)))
    else:
        fenced.deploy("a", "a", end=START + 2 * HOUR)
    assert fenced.feed({}, START + HOUR).minutes("fence") == [("a", 10, None)]
    assert fenced.feed({}, START + 3 * HOUR).minutes("fence") == [("a", 10, 120)]


@pytest.mark.parametrize("name", ["a\0b", "x" * 201])
def test_a_zones_name_has_limits(farm, name):
    for zone in (paddock(name), paddock(group=name)):
        with pytest.raises(InputError, match=r"NUL|200 characters"):
            farm.change(zones.add, [zone], EARLIEST)
