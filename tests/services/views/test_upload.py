"""The Data page's upload, as a person meets it."""

import io
import json
import zipfile

import pytest
from playwright.sync_api import expect

from tests.support import uplinks
from tests.support.browser import PHONE, press, region, tab
from tests.support.zones import square

pytestmark = pytest.mark.xdist_group("browser")

COWS = "Koe;Dag;Uur;X;Y\n" + "".join(
    f"{cow};03/04/2025;08:{minute}0;15500{minute};463000\n" for cow in ("Mies", "<b>Bep</b>") for minute in range(3)
)


@pytest.fixture
def page(browser, herd):
    with tab(browser, **PHONE) as opened:
        opened.goto(f"{herd.service.url}/#token={herd.service.token('admin', herd.name)}")
        expect(opened.get_by_role("link", name="Data", exact=True)).to_be_visible()
        visit(opened, "Data")
        yield opened


def visit(page, name):
    page.get_by_role("link", name=name, exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(name)


def choose(page, name, content):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
    page.get_by_label("File", exact=True).set_input_files(file)
    return region(page, "Upload a file")


def test_an_unfamiliar_file_is_explained_on_the_page_and_stored_only_when_told(page, herd):
    card = choose(page, "koeien.csv", COWS.encode())
    expect(card.get_by_role("alert")).to_contain_text("say which is which under “Columns”")
    expect(card.get_by_role("button", name="Upload")).to_be_disabled()
    visit(page, "Health")
    visit(page, "Data")
    expect(card.get_by_role("alert")).to_contain_text("koeien.csv is not a table in a known layout")
    expect(card.get_by_role("cell", name="<b>Bep</b>").first).to_be_visible()

    columns = {"Date and time": "Dag", "Date and time, part 2": "Uur"}
    for label, column in (columns | {"Longitude or easting": "X", "Latitude or northing": "Y"}).items():
        card.get_by_label(label, exact=True).select_option(column)
    expect(card.get_by_role("alert")).to_contain_text("under “Coordinate system”, such as EPSG:32612")
    card.get_by_label("Coordinate system").fill("EPSG:28992")
    card.get_by_label("Coordinate system").press("Enter")
    expect(card.get_by_role("alert")).to_contain_text("say which under “Order of dates”")
    card.get_by_label("Order of dates").select_option("dmy")
    card.get_by_label("Time zone", exact=True).select_option("Europe/Amsterdam")
    expect(card).to_contain_text("It holds 1 animal: koeien.")
    card.get_by_label("Animal", exact=True).select_option("Koe")
    expect(card).to_contain_text("It holds 2 animals: <b>Bep</b>, Mies.")
    expect(card.get_by_role("row").filter(has_text="2025-04-03 06:00:00").first).to_contain_text("52.155")
    assert ("--" not in card.inner_text(), herd.get("animals")) == (True, [])
    assert page.locator("main").evaluate("main => main.scrollWidth <= innerWidth")

    press(page, "Upload")
    expect(card).to_contain_text("Read 6 rows as Ethostream fixes.")
    assert [fix["time"][11:16] for fix in herd.get("fixes", animal="Mies")] == ["06:00", "06:10", "06:20"]


def test_a_zip_is_taken_for_what_it_holds(page, herd):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("a.csv", "animal,time,lon,lat\nAda,2025-04-03T06:00:00Z,1,2\n")
    card = choose(page, "study.zip", content.getvalue())
    expect(card).to_contain_text("study.zip/a.csv: 1 row as Ethostream fixes")
    zone = {"type": "Feature", "properties": {"name": "Top"}, "geometry": square(0, 0, 100).__geo_interface__}
    choose(page, "farm.json", json.dumps(zone).encode())
    expect(card).to_contain_text("It holds 1 zone: Top.")
    press(page, "Upload")
    expect(card).to_contain_text("Added 1 zone.")
    assert herd.get("animals") == []


def test_a_rejected_message_shows_its_device_and_its_cause(page, herd):
    herd.post("chirpstack", uplinks.chirpstack({"gnss": [57.5, -4.5]}))
    visit(page, "Health")
    entry = region(page, "Rejected records").get_by_role("listitem")
    expect(entry).to_contain_text("until it is described under [[tracker]]")
    expect(entry).to_contain_text("ewe-1")
