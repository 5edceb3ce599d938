"""Names, headlines, sites and migrations."""

from datetime import UTC, date, datetime, timedelta

import numpy as np
import pytest

from ethostream.models.parameters import DAY, HOUR
from ethostream.models.patterns import calendar
from ethostream.models.patterns.mining import mine
from ethostream.models.patterns.sites import sites_of
from ethostream.services.base.errors import InputError
from ethostream.services.pipeline.patterns.pattern_set import parse
from ethostream.services.pipeline.spots import SPOTS, SpotsStage
from ethostream.services.profiles import load_profile
from ethostream.services.results.flyways import Flyways
from ethostream.streams.core.rows import in_order
from ethostream.streams.core.stage import run_whole
from tests.support.stays import dated, from_scratch, itineraries
from tests.support.tracks import SPHERE, changed, smoothed, track

BIRDS = load_profile("migratory-bird")
SEASONS = BIRDS.patterns.calendar
A_YEAR = [
    (1, "2020-11-10", "2021-03-20", 5, 52),
    (1, "2021-03-21", "2021-03-24", 5.6, 52),
    (1, "2021-03-26", "2021-05-05", 18, 57),
    (1, "2021-05-06", "2021-05-07", 30, 61),
    (1, "2021-05-10", "2021-05-20", 40, 65),
    (1, "2021-05-24", "2021-07-10", 52, 68),
    (1, "2021-07-12", "2021-08-25", 56, 72),
    (1, "2021-09-01", "2021-10-20", 40, 65),
]
NAMES = ["wintering", "stopover", "stopover", "flyover", "stopover", "breeding", "moulting", "stopover"]


def names_of(spots, seasons=SEASONS):
    return [calendar.NAMES[code] for code in calendar.name_stays(spots, DAY, seasons)]


def study_of(spots, groups=None):
    return Flyways(spots, groups or {}, DAY, BIRDS.patterns)


def test_stays_are_named_for_their_season_in_either_hemisphere():
    north, south = dated(*A_YEAR), dated(*A_YEAR)
    south["lat"], south["time"], south["end"] = -north["lat"], north["time"] + 183 * DAY, north["end"] + 183 * DAY
    assert names_of(north) == names_of(south) == NAMES


def test_a_northern_bird_winters_in_the_southern_summer_unless_the_profile_says_otherwise():
    stork = dated((1, "2020-04-01", "2020-08-15", 14, 52), (1, "2020-11-20", "2021-02-20", 27, -30))
    assert names_of(stork) == ["breeding", "wintering"]
    assert names_of(stork, changed(SEASONS, breeds_in="south")) == ["wintering", "breeding"]
    assert names_of(dated((1, "2020-01-01", "2021-01-01", 14, 52))) == ["resident"]


def test_the_usual_day_lies_across_new_year():
    days = np.array(["2019-12-28", "2021-01-02", "2024-01-09"], "M8[us]").astype(int)
    assert (calendar.usual_day(days), calendar.usual_hour(days + HOUR * np.array([23, 22, 2]))) == ("01-02", "23:00")


@pytest.mark.parametrize("season", ['["12-01"]', '["02-29", "03-10"]', '["December", "02-01"]'])
def test_a_bad_season_is_refused(tmp_path, season):
    (tmp_path / "own.toml").write_text(f'extends = "soaring-bird"\npatterns.calendar.wintering = {season}')
    with pytest.raises(InputError, match=r"patterns\.calendar\.wintering: .*such as"):
        load_profile(str(tmp_path / "own.toml"))


def test_a_migration_runs_from_one_residence_to_the_next():
    spring, to_moult, autumn = study_of(dated(*A_YEAR)).migrations({1: "a"}, SEASONS).to_dicts()
    way = [A_YEAR[stay][3:] for stay in (0, 2, 3, 4, 5)]
    expected = {
        "year": 2021,
        "season": "spring",
        "departure": datetime(2021, 3, 24, tzinfo=UTC),
        "arrival": datetime(2021, 5, 24, tzinfo=UTC),
        "stopovers": 2,
        "stopover_days": 50,
        "longest_leg_days": 4,
        "direct_km": round(SPHERE.inv(*way[0], *way[-1])[2] / 1000, 1),
        "route_km": round(SPHERE.line_length(*zip(*way, strict=True)) / 1000, 1),
        "complete": True,
    }
    assert {column: spring[column] for column in expected} == expected
    assert (to_moult["to_inferred_name"], to_moult["complete"], autumn["complete"]) == ("moulting", True, False)


def journeys(*stays, after_gap=()):
    spots = SPOTS.adopt(dated(*stays))
    spots["after_gap"][list(after_gap)] = True
    return study_of(spots).migrations({1: "a"}, SEASONS).select("from_lat", "to_lat", "complete").rows()


def test_a_journey_ends_where_a_bird_that_winters_on_the_move_turns_back():
    months = [("2020-09-20", 15), ("2020-11-20", 10), ("2020-12-15", -5), ("2021-01-20", -25), ("2021-03-10", 5)]
    way = [(1, day, np.datetime64(day) + 5, 28, lat) for day, lat in months]
    nests = [(1, f"{year}-04-20", f"{year}-08-15", 14, 52) for year in (2020, 2021)]
    assert journeys(nests[0], *way, nests[1]) == [(52, -25, True), (-25, 52, True)]


def test_no_journey_crosses_a_gap():
    nest, stop = (1, "2015-05-01", "2015-08-20", 14, 52), (1, "2015-09-01", "2015-09-09", 14, 40)
    assert journeys(nest, stop, (1, "2020-11-20", "2021-03-01", 14, 10)) == [(52, 40, False)]
    winter = (1, "2015-11-20", "2016-03-01", 14, 10)
    assert journeys(nest, stop, winter) == [(52, 10, True)]
    assert journeys(nest, stop, winter, after_gap=[2]) == [(52, 40, False)]


def test_a_stay_knows_of_a_gap_before_it_but_not_of_a_long_way_without_stays():
    days = np.r_[:5, 100:170]
    km = np.r_[np.zeros(5), np.full(5, 900), 1000 + 100 * np.arange(60), np.full(5, 8000)]
    positions = smoothed(track(np.outer(km, [1000, 0]), seconds=86_400 * days), "migratory-bird")
    assert run_whole(SpotsStage(BIRDS.spots), positions)["after_gap"].tolist() == [False, True, False]


def test_a_bird_that_is_first_tracked_in_july_is_not_said_to_moult_until_it_flies_far():
    tagged = (1, "2021-07-10", "2021-07-20", 52, 68)
    assert names_of(dated((1, "2021-07-10", "2021-08-25", 52, 68))) == ["summering"]
    assert names_of(dated(tagged, (1, "2021-07-22", "2021-08-25", 53, 68)))[1] == "summering"
    assert names_of(dated(tagged, (1, "2021-07-22", "2021-08-25", 56, 74)))[1] == "moulting"


def test_the_inventory_compares_years_and_shows_a_site_that_was_given_up():
    spots = dated(
        (1, "2020-04-01", "2020-04-11", 0, 50),
        (1, "2021-04-05", "2021-04-09", 0.2, 50),
        (2, "2020-04-03", "2020-04-23", 0.1, 50),
        (2, "2020-09-01", "2020-09-03", 30, 50),
        (2, "2020-12-30", "2021-01-04", 10, 50),
    )
    table = study_of(spots).inventory()
    assert table.select("site", "year", "animals", "returning_animals", "animal_days", "share_change").rows() == [
        (1, 2020, 2, 0, 30, None),
        (1, 2021, 1, 1, 4, -0.5),
        (2, 2020, 1, 0, 2, None),
        (2, 2021, 1, 0, 3, 0),
        (3, 2020, 1, 0, 2, None),
        (3, 2021, 0, 0, 0, -0.5),
    ]
    arrivals = [day and day.date() for day in table["median_arrival"]]
    assert arrivals[:4] == [date(2020, 4, 1), date(2021, 4, 5), date(2020, 12, 30), None]
    assert table["last_departure"][3] - table["first_arrival"][2] == timedelta(5)
    by_group = study_of(spots, {1: "brant"}).inventory().filter(site=1)
    assert by_group.select("group", "year", "share").rows() == [
        (None, 2020, 1),
        (None, 2021, 0),
        ("brant", 2020, 1),
        ("brant", 2021, 1),
    ]


def test_no_stays_give_empty_tables():
    study = study_of(dated())
    assert (len(study.inventory()), len(study.migrations({}, SEASONS))) == (0, 0)


def test_a_site_does_not_creep_along_a_coast_and_is_not_cut_at_180_degrees():
    coast = itineraries([(lon, 3) for lon in np.arange(0, 20, 0.1)])
    sites = sites_of(coast, 80_000)
    assert max(np.ptp(coast["lon"][sites == site]) for site in set(sites)) < 160 / 111
    assert sites_of(itineraries([(179.9, 3), (100, 9), (-179.9, 3)]), 80_000).tolist() == [1, 0, 1]


def test_variants_of_a_route_stand_under_its_headline():
    main, slower, other = [(0, 20), (10, 20), (20, 20)], [(0, 60), (20, 60)], [(20, 90), (0, 90)]
    spots = itineraries(*6 * [main], *5 * [slower], *3 * [other], *3 * [[(90, 5)]])
    profile = changed(BIRDS, patterns=changed(BIRDS.patterns, headlines=2))
    found = [pattern.properties for pattern in parse(from_scratch(profile, spots)).patterns]
    assert [(each["passages"], each["headline"], each["route"]) for each in found] == [
        (6, True, 1),
        (3, True, 2),
        (5, False, 1),
        (3, False, None),
    ]


def test_headlines_cover_the_ground_and_a_single_place_is_none():
    busy = [[(lon, 20), (lon + 2, 20)] for lon in (0, 4, 8)]
    spots = itineraries(*6 * busy, *3 * [[(100, 3), (102, 3)]], *9 * [[(-60, 90)]])
    found = parse(from_scratch(changed(BIRDS, patterns=changed(BIRDS.patterns, headlines=2)), spots))
    headlines = [found.stages_of(each)[0].properties["lon"] for each in found.patterns if each.properties["headline"]]
    assert (len(headlines), round(headlines[1])) == (2, 100)
    (place,) = parse(from_scratch(BIRDS, itineraries(*9 * [[(-60, 90)]]))).patterns
    assert [place.properties[name] for name in ("headline", "route", "places")] == [False, None, 1]


def storks(count, rng):
    """Hourly fixes by day. All rest for weeks at both ends, and roost at the same 20 places between, 250 km apart."""
    days = np.concatenate([np.zeros(20), np.arange(1, 21), np.full(30, 21)])
    hours = np.arange(24 * (len(days) - 1))
    hours = hours[(hours % 24 >= 5) & (hours % 24 <= 19)]
    for index in range(count):
        nights = np.column_stack([0 * days, -250_000 * days]) + rng.normal(0, 8000, (22, 2))[days.astype(int)]
        flown = hours // 24 + np.clip((hours % 24 - 9) / 7, 0, 1)
        metres = np.column_stack([np.interp(flown, np.arange(len(days)), axis) for axis in nights.T])
        yield track(metres + rng.normal(0, 15, metres.shape), seconds=3600 * hours, name=f"stork {index}")


def test_soaring_birds_keep_their_roosts_without_exploding():
    profile = load_profile("soaring-bird")
    positions = smoothed(in_order(np.concatenate(list(storks(12, np.random.default_rng(0))))), "soaring-bird")
    spots = run_whole(SpotsStage(profile.spots), positions)
    assert (positions["outlier"].sum(), len(spots)) == (0, 12 * 22)
    mined = mine(spots, profile.spots.period, profile.patterns)
    assert (mined.capped, [len(pattern) for pattern in mined.patterns]) == (False, [22])
    assert mine(spots, profile.spots.period, changed(profile.patterns, longest_roost=None, work_limit=10**6)).capped
