"""Home ranges and the steps' measures in the API, and the range on an animal's page."""

import json

import polars as pl
import pytest
from playwright.sync_api import expect

import ethostream
from ethostream.models.parameters import DAY, MINUTE
from ethostream.services.base import clock
from ethostream.services.base.choices import Species
from ethostream.services.base.formats import to_geojson, to_json_lines
from ethostream.services.simulation.species import simulate
from tests.support.browser import press, region, tab
from tests.support.service import as_items

pytestmark = pytest.mark.xdist_group("browser")


@pytest.fixture(scope="module")
def farm(service):
    cows = simulate(Species.CATTLE, animals=2, days=5, start=clock.now() - 5 * DAY - 2 * MINUTE)
    farm = service.population()
    farm.post("fixes", as_items("fixes", cows.records["fixes"][::10], cows.names))
    service.settle()
    return farm


def pages(farm, path, **query):
    found = [farm.request("GET", path, params=query).json()]
    while following := found[-1]["next"]:
        found.append(farm.request("GET", following.rpartition("/")[2]).json())
    return found


def test_the_api_gives_the_librarys_ranges_and_steps(farm):
    results, since = ethostream.load(farm.name, farm.service.store.url), clock.format_time(clock.now() - 4 * DAY)
    features = [each for page in pages(farm, "ranges", since=since, limit=1) for each in page["features"]]
    assert features == json.loads(to_geojson(results.home_ranges(since)))["features"]
    assert [each["properties"]["area_km2"] > 0 for each in features] == [True] * 4
    farm.request("GET", "ranges", status=404, params={"animal": "nobody"})

    steps = [each for page in pages(farm, "states", animal="cow-001", limit=200) for each in page["items"]]
    assert steps == list(map(json.loads, to_json_lines(results.states.filter(pl.col("animal") == "cow-001"))))


def test_the_animals_page_estimates_a_range_for_its_period(browser, farm):
    with tab(browser) as page:
        page.goto(f"{farm.service.url}/#token={farm.service.token('viewer', farm.name)}")
        expect(page.locator(".light")).to_have_text("Live")
        page.goto(f"{farm.service.url}/#population={farm.name}&page=animal&animal=cow-001")
        press(page, "Estimate")
        expect(region(page, "Home range")).to_contain_text("95% of its time")
        press(page, "Day")
        expect(region(page, "Home range")).not_to_contain_text("95% of its time")
        press(page, "Estimate")
        expect(region(page, "Home range")).to_contain_text("No home range in this period")
