"""`immobile`, `confined` and `no_fix` on simulated flocks. The sun is up from 07:20 to 15:30."""

import numpy as np
import pytest

from ethostream.models.parameters import DAY, HOUR
from ethostream.services.inputs.files.zones import Zone
from ethostream.services.populations import animals, zones
from ethostream.services.profiles import Profile, load_profile
from ethostream.services.results.source import StoredResults
from ethostream.services.simulation.tracks import START
from ethostream.services.views.chart_data import present
from ethostream.streams.core.rows import EARLIEST, key_of
from tests.support.farm import Farm, herd_of, watched_farm
from tests.support.pipeline import assert_same, disordered
from tests.support.tracks import changed, jitter, metres_of, track
from tests.support.zones import square

FOLD, HILL = (0, 0), (3000, 3000)


def folded(days, out=(9, 15), every_h=0.5):
    """The hours and places of a ewe that leaves the fold each day for a loop of 2 km."""
    hours = np.arange(out[0], 24 * days, every_h)
    phase = 2 * np.pi * np.clip((hours % 24 - out[0]) / (out[1] - out[0]), 0, 1)
    return hours, 1000 * np.column_stack([1 - np.cos(phase), np.sin(phase)])


def roaming(days, every_h=0.5, step_m=150, seed=0):
    hours = np.arange(0, 24 * days, every_h)
    return hours, np.cumsum(jitter(len(hours), step_m, seed), axis=0)


def collar(name, path, *rests, scatter_m=7, **fields):
    """Fixes of a path on which the animal stays put from and until some hours."""
    hours, places = path[0], path[1].copy()
    for first, last in rests:
        during = (hours >= first) & (hours < last)
        places[during] = places[during][0]
    return track(places + jitter(len(hours), scatter_m, key_of(name)), seconds=hours * 3600, name=name, **fields)


def hours(farm, kind="immobile"):
    return [(name, round(opened / 60), closed and round(closed / 60)) for name, opened, closed in farm.minutes(kind)]


@pytest.fixture
def flock(tmp_path):
    return watched_farm(tmp_path / "store", "sheep")


def test_a_flock_that_is_folded_for_18_hours_a_night_raises_nothing(flock):
    assert flock.feed(herd_of(*(collar(name, folded(8)) for name in "abc"))).alerts() == []


def test_a_lone_collar_learns_its_fold_and_still_reports_a_death_on_the_hill_where_it_lies(flock):
    fixes = collar("a", folded(8), (6 * 24 + 12, 999))
    fixes["lat"][fixes["time"] == START + (7 * 24 + 3) * HOUR] += 0.05
    first_night, death = flock.feed(herd_of(fixes)).alerts("immobile")
    assert hours(flock) == [("a", 30, 34), ("a", 7 * 24 + 4, None)]
    assert (first_night["urgent"], death["urgent"]) == (True, True)
    assert metres_of(np.array([(death["lon"], death["lat"])], fixes[["lon", "lat"]].dtype))[0] == pytest.approx(
        (2000, 0), abs=10
    )


def test_a_new_collar_is_spared_by_what_its_group_knows_of_the_fold(flock):
    old = collar("a", folded(6))
    new = collar("b", folded(8))
    flock.feed(herd_of(old, new[new["time"] > START + (6 * 24 + 10) * HOUR]))
    assert [name for name, *_ in hours(flock)] == ["a"]


def test_a_ewe_left_in_the_fold_is_news_that_day(flock):
    flock.feed(herd_of(collar("a", folded(6), (4 * 24, 999)), *(collar(name, folded(6)) for name in "bcd")))
    ((name, opened, closed),) = hours(flock)
    assert (name, closed) == ("a", None)
    assert 4 * 24 + 13 <= opened <= 4 * 24 + 17
    assert "stayed behind when 3 of its group left" in flock.alerts("immobile")[0]["reason"]


def test_a_ewe_that_was_not_heard_while_the_flock_was_out_was_not_left(flock):
    patchy = collar("a", folded(6))
    hour = (patchy["time"] - START) / HOUR
    flock.feed(herd_of(patchy[(hour < 104) | (hour > 112)], *(collar(name, folded(6)) for name in "bcd")))
    assert flock.alerts("immobile") == []


def test_a_flock_kept_in_for_days_raises_nothing(flock):
    assert flock.feed(herd_of(*(collar(name, folded(12), (4 * 24, 999)) for name in "abc"))).alerts() == []


def test_animals_that_all_lie_still_on_the_hill_wake_nobody_but_are_reported(flock):
    flock.feed(herd_of(*(collar(name, folded(8), (3 * 24 + 12, 999)) for name in "abc")))
    assert [(each["animal"], each["urgent"]) for each in flock.alerts("immobile")] == [(name, False) for name in "abc"]


def test_collars_that_are_carried_to_a_shed_together_raise_nothing(flock):
    times, places = folded(8)
    carried = times, np.where((times < 36)[:, None], places, (20_000, 0))
    assert flock.feed(herd_of(*(collar(name, carried) for name in "ab"))).alerts() == []


def test_housing_is_a_home_from_the_first_night(flock):
    flock.change(zones.add, [Zone("Shed", square(*FOLD, 40), use="housing")], EARLIEST)
    assert flock.feed(herd_of(collar("a", folded(3)))).alerts() == []


def test_months_of_silence_are_no_stillness(flock):
    fixes = track(jitter(20, 5), seconds=np.r_[np.arange(10), 8640 + np.arange(10)] * 1800)
    assert flock.feed(herd_of(fixes)).alerts("immobile") == []


def test_a_collar_that_scatters_widely_has_one_alert_that_stays_open(flock):
    flock.feed(herd_of(track(20 * np.random.default_rng(0).standard_t(4, (1500, 2)), 1800)))
    ((_, opened, closed),) = hours(flock)
    assert opened < 72
    assert closed is None


def test_the_tags_mortality_flag_opens_it_at_once_and_walking_away_ends_it(flock):
    fixes = collar("a", roaming(1), (5, 10))
    fixes["mortality"][14] = 1
    ((_, opened, closed),) = hours(flock.feed(herd_of(fixes)))
    assert (opened, 10 <= closed <= 12) == (7, True)
    assert "mortality sensor" in flock.alerts()[0]["reason"]


def test_wild_mammals_are_given_as_long_as_they_have_lain_before(tmp_path):
    kills = [(24 * day, 24 * day + 70) for day in range(10, 110, 15)]
    hunter, grazer = (
        collar("a", roaming(130, 3, 900), *kills, (24 * 120, 9999)),
        collar("b", roaming(130, 3, 900, 1), (24 * 120, 9999)),
    )
    days = [
        [opened / 24 - 120 for _, opened, _ in hours(watched_farm(tmp_path / name, "mammal").feed(herd_of(fixes)))]
        for name, fixes in (("hunter", hunter), ("grazer", grazer))
    ]
    assert days == [[pytest.approx(4.2, abs=0.4)], [pytest.approx(1.5, abs=0.2)]]


def calving(name, seed, centre=(0, 0)):
    """It ranges over a kilometre or two, but keeps within 100 m from day 12 to day 16."""
    times = np.arange(0, 20 * 24, 1.0)
    spread_m = np.where((times >= 12 * 24) & (times < 16 * 24), 60, 700)
    return collar(name, (times, spread_m[:, None] * jitter(len(times), 1, seed) + centre))


@pytest.mark.parametrize("profile", ["mammal", "cattle"])
def test_keeping_to_a_small_area_is_confined_unless_the_group_does_so_too(tmp_path, profile):
    alone = watched_farm(tmp_path / "alone", profile).feed(herd_of(calving("a", 0), calving("b", 1, HILL)))
    days = [(name, opened // 24, closed // 24) for name, opened, closed in hours(alone, "confined")]
    assert days == [("a", 13, 16), ("b", 13, 16)]
    assert not alone.alerts("confined")[0]["urgent"]
    penned = watched_farm(tmp_path / "penned", profile).feed(herd_of(calving("a", 0), calving("b", 1)))
    assert penned.alerts("confined") == []


@pytest.mark.parametrize(
    ("place", "urgent"), [((np.nan, np.nan), False), ((0, 1.00390631), False), ((33.3, -7.7), False), (None, True)]
)
def test_a_collar_that_is_heard_with_no_new_position_is_no_fix(flock, place, urgent):
    fixes = collar("a", roaming(3))
    stuck = slice(21, 100)
    fixes["lon"][stuck], fixes["lat"][stuck] = place or fixes[["lon", "lat"]][20].tolist()
    (alert,) = flock.feed(herd_of(fixes)).alerts()
    assert hours(flock, "no_fix") == [("a", 22, 50)]
    assert (alert["urgent"], alert["lon"], alert["lat"]) == (urgent, fixes["lon"][20], fixes["lat"][20])


def test_a_collar_that_fails_every_night_indoors_is_soon_known_to(flock):
    fixes = collar("a", folded(8))
    indoors = np.hypot(*metres_of(fixes).T) < 50
    fixes["lon"][indoors] = fixes["lat"][indoors] = np.nan
    assert len(flock.feed(herd_of(fixes)).alerts("no_fix")) == 2


def test_a_profile_stored_before_there_were_these_kinds_gets_them():
    stored = load_profile("cattle").model_dump()
    del stored["alerts"]["no_fix"], stored["alerts"]["confined"]
    rules = Profile.model_validate(stored).alerts
    assert None not in (rules.no_fix, rules.confined)
    stored["alerts"] |= {"no_fix": False, "confined": False}
    rules = Profile.model_validate_json(Profile.model_validate(stored).model_dump_json()).alerts
    assert (rules.no_fix, rules.confined) == (None, None)


@pytest.mark.parametrize("seed", range(2))
def test_what_depends_on_the_group_is_the_same_however_the_fixes_arrive(tmp_path, seed):
    rng, end = np.random.default_rng(seed), START + 7 * DAY
    rests = {"a": [(4 * 24, 5 * 24 + 9)], "b": [(2 * 24 + 12, 999)], "c": [], "d": [], "e": [(0, 50)]}
    records = herd_of(*(collar(name, folded(7), *own) for name, own in rests.items()))
    calm, rough = (watched_farm(tmp_path / name, "sheep") for name in ("calm", "rough"))
    for farm in (calm, rough):
        farm.change(animals.change, [animals.AnimalChange(animal=name, group="ewes") for name in "abcd"])
    for stream, rows in disordered(records, rng, pieces=25):
        rough.feed({stream: rows}, as_of=START)
    assert {each["animal"] for each in calm.feed(records, end).alerts("immobile")} == {"a", "b", "e"}
    assert_same(rough.feed({}, end).results(), calm.results())


def test_a_live_feed_gives_the_alerts_of_the_whole_tracks_and_never_withdraws_one(tmp_path):
    fixes = np.concatenate([collar("a", folded(6), (4 * 24, 999)), *(collar(name, folded(6)) for name in "bc")])
    live, whole = (watched_farm(tmp_path / name, "sheep") for name in ("live", "whole"))
    for now in range(START, START + 6 * DAY + 1, 3 * HOUR):
        live.feed({"fixes": fixes[(fixes["time"] > now - 3 * HOUR) & (fixes["time"] <= now)]}, now)
    assert_same(live.results(), whole.feed({"fixes": fixes}, now).results())
    assert [each["id"] for each in live.alerts()] == [1]


def test_an_animal_whose_collar_repeats_itself_is_not_shown_as_just_seen(tmp_path):
    farm, fixes = Farm(tmp_path / "store", changed(load_profile("cattle"), tracker=None)), collar("a", roaming(1))
    fixes["lon"][10:], fixes["lat"][10:] = fixes["lon"][10], fixes["lat"][10]
    now = int(fixes["time"][-1])
    with farm.feed({"fixes": fixes}, now).handle.reading() as stored:
        shown = present.snapshot(StoredResults(stored), 0, now)["animals"]
    assert (shown["heard"], shown["time"], shown["behaviour"]) == ([now // 1000], [fixes["time"][10] // 1000], [-1])
