from contextlib import closing

import pytest

from ethostream.services.base.clock import format_time
from ethostream.services.populations import animals, zones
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
    zones.add(farm, [paddock("Low")], EARLIEST)
    for each in moves:
        farm.zones.add_move(StoredMove(*each[:3], each[3:]))
    zones.edit(farm, "Top", feature(farm, 3), paddock("Hill"), NOW)
    assert held(farm) == {
        ("Low", EARLIEST, LATEST, False, None),
        ("Hill", NOW, LATER, False, None),
        ("Hill", NOW, 5000, True, "bulls"),
        ("Hill", LATER, LATEST, False, None),
    }
    carried = [("", NOW, NOW, "Hill"), ("cows", NOW, 2000, "Low"), ("cows", 3000, 3100, "Hill")]
    assert farm.zones.moves() == [(*each[:3], each[3:]) for each in moves[:3] + carried]
    (note,) = zones.edit(farm, "Hill", feature(farm, 0), paddock("Hill", keep_out=True), NOW)
    assert note.startswith("A move into Hill does not hold")
    with pytest.raises(ConflictError, match="already a zone called Low"):
        zones.edit(farm, "Hill", feature(farm, 0), paddock("Low"), NOW)


def test_a_period_shows_each_zones_last_version_and_whether_it_has_ended(farm):
    zones.add(farm, [paddock("Old", end=50), paddock("Strip", end=500), paddock("Next", start=7000)], 0)
    zones.add(farm, [paddock("Strip", keep_out=True, start=300, end=600)], 0)
    shown = [tuple(each["properties"].values()) for each in zones.last_versions(farm, 100, 6000)]
    assert shown == [("Strip", True, "keep-out", True), ("Top", False, "keep-in", False)]


def test_a_move_is_listed_with_its_paddocks_and_its_end(farm):
    zones.add(farm, [paddock("Low", end=9000)], 0)
    animals.change(farm, [animals.AnimalChange(animal="a", group="cows")])
    zones.move(farm, None, ["Top", "Low"], 100, 10)
    zones.end_move(farm, "cows", 200)
    zones.move(farm, "cows", ["Low"], 300, 10)
    zones.move(farm, "cows", ["Top"], 20_000, 10)
    zones.end_move(farm, None, 10_000)
    assert [(each["group"], each["zone"], each["zones"], each["end"]) for each in zones.list_moves(farm)] == [
        (None, "Top", ["Top", "Low"], format_time(10_000)),
        ("cows", None, [], format_time(200)),
        ("cows", "Low", ["Low"], format_time(9000)),
    ]
