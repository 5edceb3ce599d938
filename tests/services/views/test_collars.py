"""Moving a collar and taking back an import, on a phone."""

import pytest
from playwright.sync_api import expect

from ethostream.models.parameters import HOUR, MINUTE
from ethostream.services.base import clock
from tests.support.browser import PHONE, press, region, tab
from tests.support.fixes import T0, fix

pytestmark = pytest.mark.xdist_group("browser")


@pytest.fixture
def page(browser, herd):
    herd.post("fixes", [fix(minute, "Bella", device="tag-77") for minute in range(10)])
    herd.post("files?filename=<b>old.csv", content="animal,time,lon,lat\nAda,2025-05-04T06:00:00Z,10,50\n")
    herd.service.settle()
    with tab(browser, **PHONE) as opened:
        opened.goto(f"{herd.service.url}/#token={herd.service.token('admin', herd.name)}")
        opened.get_by_role("link", name="Data", exact=True).click()
        yield opened


def in_tokyo(minute):
    return clock.format_time(T0 + 9 * HOUR + minute * MINUTE)[:16]


def fix_counts(herd):
    return {name: len(herd.get("positions", animal=name)) for name in ("Bella", "Poppy")}


def confirm(page, sentence, verb="Confirm"):
    expect(page.get_by_role("dialog").last).to_contain_text(sentence)
    press(page, verb)
    expect(page.get_by_role("dialog")).to_have_count(0)


def test_a_collar_is_moved_corrected_and_given_back_and_each_change_first_says_what_it_does(page, herd):
    expect(region(page, "Collars")).to_contain_text("as its fixes say")
    page.get_by_label("Collar", exact=True).fill("tag77")
    page.get_by_label("Animal's name").fill("Poppy")
    page.get_by_label("Worn from").fill(in_tokyo(6))
    press(page, "Assign collar")
    expect(page.get_by_role("dialog")).to_contain_text("No fix has come from tag77 yet. Did you mean tag-77?")
    press(page, "Cancel")
    page.get_by_label("Collar", exact=True).fill("tag-77")
    press(page, "Assign collar")
    confirm(page, "It moves 4 fixes from Bella to Poppy.")
    assert fix_counts(herd) == {"Bella": 6, "Poppy": 4}

    press(page, "Edit tag-77 on Poppy")
    page.get_by_role("dialog").get_by_label("Worn from").fill(in_tokyo(3))
    page.get_by_role("dialog").get_by_label("Worn until").fill(in_tokyo(9))
    press(page, "Save")
    confirm(page, "It takes 1 fix of Poppy out of use.")
    assert fix_counts(herd) == {"Bella": 3, "Poppy": 6}

    press(page, "Edit tag-77 on Poppy")
    press(page, "Remove…")
    confirm(page, "It moves 6 fixes from Poppy to Bella.")
    assert fix_counts(herd) == {"Bella": 9, "Poppy": 0}


def test_an_import_is_taken_back(page, herd):
    expect(region(page, "Imports")).to_contain_text("<b>old.csv")
    press(page, "Take back…")
    confirm(page, "Its records go", "Take back")
    expect(region(page, "Imports")).to_contain_text("Taken back")
    assert [each["animal"] for each in herd.get("animals")] == ["Bella"]
