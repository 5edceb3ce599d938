import random

import pytest

from ethostream.models.parameters import DAY
from ethostream.services.base import clock
from ethostream.services.populations import animals, imports, zones
from ethostream.services.populations.animals import AnimalChange
from ethostream.streams.core.rows import EARLIEST
from tests.support.collars import Yard
from tests.support.zones import paddock


@pytest.fixture
def stored(store_url):
    with Yard(store_url).handle.writing() as population:
        yield population


def groups_after(stored, *changes):
    for change in changes:
        animals.change(stored, [AnimalChange(animal="Bess", **change)])
    return [each.group for each in stored.animals.memberships()]


@pytest.mark.parametrize("seed", range(3))
def test_a_list_of_changes_does_what_they_do_one_by_one(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(clock, "now", lambda: 50 * DAY)
    rng, found = random.Random(seed), []
    changes = [
        AnimalChange(
            animal=rng.choice("abc"),
            attributes={rng.choice(["sex", "breed", "group"]): rng.choice(["", "x", "y"])},
            group=rng.choice([None, "heifers", "heifres", "cows"]),
            **{"group_since": clock.format_time(rng.randrange(1, 5) * 20 * DAY)} if rng.random() < 0.3 else {},
            corrects_group=rng.random() < 0.2,
        )
        for _ in range(30)
    ]
    for name, lists in (("together", [changes]), ("apart", [[each] for each in changes])):
        with Yard(f"sqlite:///{tmp_path / name}").handle.writing() as stored:
            for each in lists:
                animals.change(stored, each)
            found.append((stored.animals.memberships(), stored.animals.attributes()))
    assert found[0] == found[1]
    assert found[0][0]


def test_a_group_column_is_a_group_from_the_start_and_a_later_list_leaves_the_past(stored):
    for group in ("heifers", "heifers", "cows"):
        imports.adopt(stored, [], {"Bess": {"group": group, "breed": "Galloway"}})
    assert [(each.group, each.start == EARLIEST) for each in stored.animals.memberships()] == [
        ("heifers", True),
        ("cows", False),
    ]
    assert list(stored.animals.attributes().values()) == [{"breed": "Galloway"}]


@pytest.mark.parametrize("typo", ["hiefers", "Heifers", "heifer", "heiffers", "heifars"])
def test_a_mended_spelling_leaves_the_typo_no_past(stored, typo):
    assert groups_after(stored, {"group": typo}, {"group": "heifers"}) == ["heifers"]


@pytest.mark.parametrize("names", [("heifers 1", "heifers 2"), ("mob A", "mob B"), ("north", "south")])
def test_a_move_between_groups_with_like_names_is_no_correction(stored, names):
    assert groups_after(stored, *({"group": name} for name in names)) == list(names)


def test_a_group_that_has_a_zone_is_no_typo_but_any_can_be_corrected_when_asked(stored):
    zones.add(stored, [paddock(group="ewes")], EARLIEST)
    assert groups_after(stored, {"group": "ewes"}, {"group": "ewe"}) == ["ewes", "ewe"]
    assert groups_after(stored, {"group": "rams", "corrects_group": True}) == ["ewes", "rams"]
