import pytest

from ethostream.services.populations import imports, zones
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
        AnimalChange(animal="Bess", **change).apply(stored)
    return [each.group for each in stored.animals.memberships()]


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
