from contextlib import closing

import pytest

from ethostream.services.populations import zones
from ethostream.streams.core.errors import ConflictError
from ethostream.streams.core.population import StoredMove
from ethostream.streams.core.rows import EARLIEST, LATEST
from ethostream.streams.store.database import Store
from tests.support.zones import paddock

NOW, LATER = 1000, 2**52


@pytest.fixture
def farm(store_url):
    """Top has two unlike parts today, and another version later."""
    with closing(Store(store_url)) as store, store.writing() as db:
        population = db.add_population("test", "{}")
        zones.add(population, [paddock("Top"), paddock("Top", group="bulls", keep_out=True, end=5000)], 0)
        zones.add(population, [paddock("Top", start=LATER)], 0)
        yield population


def held(farm):
    return {zone[:5] for zone in farm.zones.all() if zone.end > NOW}


def feature(farm, index):
    return zones.as_features(farm, NOW)[index]["id"]


def test_an_edit_leaves_the_other_parts_the_later_version_and_the_past(farm):
    first = feature(farm, 0)
    zones.edit(farm, "Top", first, paddock("Top", group="cows"), NOW)
    assert [zone[1:5] for zone in farm.zones.all()] == [
        (0, NOW, False, None),
        (0, 5000, True, "bulls"),
        (NOW, LATER, False, "cows"),
        (LATER, LATEST, False, None),
    ]
    with pytest.raises(ConflictError, match="changed meanwhile"):
        zones.edit(farm, "Top", first, paddock("Top"), NOW)


def test_removing_the_later_version_leaves_todays(farm):
    zones.remove_feature(farm, "Top", feature(farm, 2), NOW)
    assert held(farm) == {("Top", 0, LATER, False, None), ("Top", 0, 5000, True, "bulls")}


def test_a_zone_without_dates_gives_way_to_a_scheduled_version(farm):
    zones.add(farm, [paddock("Top")], NOW)
    assert held(farm) == {("Top", NOW, LATER, False, None), ("Top", LATER, LATEST, False, None)}


def test_a_new_name_takes_every_part_and_the_moves_with_it(farm):
    moves = [("calves", 5, 6, "Top"), ("", 10, 20, "Top"), ("cows", 30, 2000, "Low"), ("cows", 3000, 3100, "Top")]
    for each in moves:
        farm.zones.add_move(StoredMove(*each))
    zones.edit(farm, "Top", feature(farm, 2), paddock("Hill"), NOW)
    assert held(farm) == {
        ("Hill", NOW, LATER, False, None),
        ("Hill", NOW, 5000, True, "bulls"),
        ("Hill", LATER, LATEST, False, None),
    }
    carried = [("", NOW, NOW, "Hill"), ("cows", NOW, 2000, "Low"), ("cows", 3000, 3100, "Hill")]
    assert farm.zones.moves() == moves[:3] + carried
    (note,) = zones.edit(farm, "Hill", feature(farm, 0), paddock("Hill", keep_out=True), NOW)
    assert note.startswith("A move into Hill does not hold")
    zones.add(farm, [paddock("Low")], EARLIEST)
    with pytest.raises(ConflictError, match="already a zone called Low"):
        zones.edit(farm, "Hill", feature(farm, 0), paddock("Low"), NOW)


def test_a_period_shows_each_zones_last_version_and_whether_it_has_ended(farm):
    zones.add(farm, [paddock("Old", end=50), paddock("Strip", end=500), paddock("Next", start=7000)], 0)
    zones.add(farm, [paddock("Strip", keep_out=True, start=300, end=600)], 0)
    shown = [tuple(each["properties"].values()) for each in zones.last_versions(farm, 100, 6000)]
    assert shown == [("Strip", True, True), ("Top", False, False)]
