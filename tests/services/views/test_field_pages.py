"""Zones, Label and an animal's page."""

import re
from urllib.parse import parse_qs

import pytest
import shapely
from playwright.sync_api import expect

from ethostream.models.parameters import DAY, MINUTE, SECOND
from ethostream.services.base import clock
from tests.support.browser import PHONE, middle_of, press, region, tab
from tests.support.console import sign_in, stand, visit, zone

pytestmark = pytest.mark.xdist_group("browser")


def test_a_row_of_the_zones_is_edited_or_removed_alone(page, herd):
    herd.post("zones", zone("Top"))
    herd.post("zones", zone("Top", 100, start=clock.format_time(clock.now() + DAY), keep_out=True))
    sign_in(page, herd, at="zones")
    rows = region(page, "Zones").get_by_role("listitem")
    press(page, "Edit", rows.first)
    page.get_by_label("Name").fill("Hill")
    press(page, "Save zone")
    expect(rows).to_have_text([re.compile("Hill.*Keep in.*until"), re.compile("Hill.*Keep out.*from")])
    press(page, "Remove", rows.last)
    press(page, "Remove", page.get_by_role("dialog"))
    expect(rows).to_have_text([re.compile("Hill.*Keep in")])


def test_a_drawn_zone_opens_an_alert_which_can_be_acknowledged_and_the_zone_changed(page, herd):
    stand(herd, [-3, -2, -1])
    herd.service.settle()
    sign_in(page, herd, at="zones")
    press(page, "Draw a zone")
    page.get_by_label("Name").fill("Bog")
    page.get_by_label("Kind").select_option("Keep animals out")
    press(page, "Save zone")
    expect(page.get_by_role("alert")).to_contain_text("three corners")
    x, y = middle_of(page.get_by_role("application"))
    for east, south in ((-220, -220), (220, -220), (220, 220), (-220, 220)):
        page.mouse.click(x + east, y + south)
    press(page, "Save zone")
    expect(page.get_by_role("listitem", name="Bog")).to_contain_text("Keep out")

    visit(page, herd, "now")
    stand(herd, [0, 3, 6])
    alerts = region(page, "Open alerts")
    expect(alerts.get_by_role("listitem")).to_contain_text(re.compile("Fence.*Daisy.*inside Bog"))
    press(page, "Acknowledge")
    expect(alerts).to_contain_text("Acknowledged")
    assert [bool(alert["acknowledged"]) for alert in herd.get("alerts")] == [True]

    def outline():
        (zone,) = herd.request("GET", "zones").json()["features"]
        return shapely.geometry.shape(zone["geometry"])

    drawn = outline()
    visit(page, herd, "zones")
    press(page, "Edit")
    x, y = middle_of(page.locator(".corner").first)
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move((x + middle_of(page.get_by_role("application"))[0]) / 2, y, steps=3)
    page.mouse.up()
    page.get_by_label("Kind").select_option("Keep animals in")
    press(page, "Save zone")
    expect(page.get_by_role("listitem", name="Bog")).to_contain_text("Keep in")
    assert 0.7 < outline().area / drawn.area < 0.95

    press(page, "Move a group")
    press(page, "Move", page.get_by_role("dialog"))
    expect(region(page, "Zones")).to_contain_text("All animals → Bog")


def test_a_move_to_two_paddocks_is_ended_and_an_animal_is_marked_in_transit(page, herd):
    stand(herd, [-3, -2, -1])
    for name in ("Low", "Top"):
        herd.post("zones", zone(name))
    herd.post("zones", zone("Yard", kind="shared"))
    herd.service.settle()
    sign_in(page, herd, at="zones")
    panel, dialog = region(page, "Zones"), page.get_by_role("dialog")
    expect(page.get_by_role("listitem", name="Yard")).to_contain_text("Shared ground")
    press(page, "Move a group")
    dialog.get_by_text("Open more paddocks").click()
    dialog.get_by_role("checkbox", name="Top").check()
    press(page, "Move", dialog)
    expect(panel).to_contain_text("All animals → Low, Top")
    press(page, "End move")
    expect(panel).to_contain_text("Ended")
    press(page, "In transit")
    dialog.get_by_label("Animal").fill("Daisy")
    press(page, "Mark", dialog)
    expect(panel).to_contain_text("Daisy: in transit")
    press(page, "Arrived")
    expect(panel).not_to_contain_text("Daisy")


def test_a_label_from_a_phone_is_scored_at_the_next_fix_and_can_be_taken_back(browser, herd):
    stand(herd, range(-20, 0))
    with tab(browser, **PHONE) as phone:
        sign_in(phone, herd, at="label")
        phone.get_by_role("button", name="Daisy").tap()
        phone.get_by_role("button", name="Grazing").tap()
        expect(region(phone, "Newest labels")).to_contain_text("waiting for a fix")
        (label,) = herd.get("labels", animal="Daisy")
        assert label["behaviour"] == "foraging"
        assert abs(clock.parse_time(label["start"]) - clock.now()) < 5 * MINUTE

        stand(herd, [1, 2], since=clock.parse_time(label["start"]) - SECOND)
        expect(region(phone, "Newest labels")).to_contain_text("it said resting")
        expect(region(phone, "The classifier's score")).to_contain_text("0 of 1")
        press(phone, "Take back")
        expect(region(phone, "The classifier's score")).to_contain_text("No labels yet")


def test_an_outline_outlasts_another_page_and_a_reload_and_water_joins_the_roll_call(screen, herd):
    stand(herd, range(-26 * 60, 0, 30))
    stand(herd, range(-26 * 60, 0, 30), "Clover", lon=10.002)
    herd.post("zones", zone("Home"))
    herd.service.settle()
    sign_in(screen, herd, at="zones")
    expect(screen.get_by_role("listitem", name="Home")).to_contain_text(re.compile(r"In use; 2\.\d animal-days"))
    press(screen, "Draw a zone")
    screen.get_by_label("Name").fill("Trough")
    screen.get_by_label("Kind").select_option("water")
    surface = screen.get_by_role("application")
    surface.scroll_into_view_if_needed()
    x, y = middle_of(surface)
    for east, south in ((-55, -40), (0, -40), (0, 40), (-55, 40)):
        screen.mouse.click(x + east, y + south)
    visit(screen, herd, "data")
    visit(screen, herd, "zones")
    screen.reload()
    expect(region(screen, "Zones")).to_contain_text("4 corners")
    press(screen, "Save zone")
    expect(screen.get_by_role("listitem", name="Trough")).to_contain_text("Water")
    visit(screen, herd, "population")
    expect(region(screen, "Roll call")).to_contain_text("2 of 2 heard")
    expect(region(screen, "Roll call").get_by_role("link")).to_have_text([re.compile("Clover")])


def test_a_zones_name_stays_inside_it_and_a_far_fix_is_left_out_of_the_frame(page, herd):
    sign_in(page, herd)
    names = """async () => {
        const {paintZones} = await import("./static/map/zones.js");
        const pen = document.createElement("canvas").getContext("2d"), written = [];
        pen.fillText = (text, x, y) => written.push([x, x + pen.measureText(text).width, y]);
        const view = {width: 400, height: 400, x: (lon) => lon, y: (lat) => lat};
        const corners = [[-900, -900], [120, -900], [120, 900], [-900, 900]];
        const bend = [[-900, -900], [900, -900], [900, -800], [150, -800], [150, 900], [-900, 900]];
        const beside = [[500, -900], [900, -900], [900, 900], [-900, 900], [-900, 500], [500, 500]];
        for (const ring of [corners, bend, beside]) {
            const geometry = {type: "Polygon", coordinates: [ring]};
            paintZones(pen, view, [{geometry, properties: {name: "Top Field", kind: "keep-in"}}]);
        }
        return written;
    }"""
    assert [0 <= left < right <= 150 and 0 < y < 400 for left, right, y in page.evaluate(names)] == [True, True]

    for number in range(9):
        stand(herd, [-1], f"cow {number}", lon=10 + 0.001 * number)
    stand(herd, [-1], "in the post", lon=11)
    herd.service.settle()
    page.reload()
    scale = page.locator(".leaflet-control-scale-line")
    expect(scale).to_have_text(re.compile(r"\d m"))
    press(page, "Show all")
    expect(scale).to_have_text(re.compile(r"^(5|10) km"))


def test_a_double_tap_makes_one_label_and_one_made_with_no_signal_is_sent_later(browser, herd):
    stand(herd, [-1])
    with tab(browser, **PHONE) as phone:
        sign_in(phone, herd, at="label")
        press(phone, "Daisy")
        phone.context.set_offline(True)
        phone.get_by_role("button", name="Resting").dblclick()
        expect(phone.get_by_text("1 label kept on this device")).to_be_visible()
        phone.route(re.compile("/labels"), lambda route: route.abort())
        phone.context.set_offline(False)
        phone.reload()
        expect(phone.get_by_text("1 label kept on this device")).to_be_visible()
        phone.unroute_all()
        expect(phone.get_by_text("1 label kept on this device")).to_be_hidden()
    assert [label["behaviour"] for label in herd.get("labels", animal="Daisy")] == ["resting"]


def test_a_period_is_chosen_by_date_stepped_through_an_empty_day_and_kept_in_the_address(screen, herd):
    for day in (1, 3):
        stand(herd, range(30), since=clock.parse_time(f"2025-05-0{day}T03:00Z"))
    herd.post("haulouts", {"animal": "Daisy", "start": "2025-05-01T03:05Z", "end": "2025-05-01T03:20Z"})
    herd.service.settle()
    sign_in(screen, herd, at="animal", animal="Daisy")
    track = region(screen, "Track")
    expect(track).to_contain_text("60 fixes")
    screen.get_by_label("From").fill("2025-05-03")
    expect(track).to_contain_text("30 fixes")
    press(screen, "‹ Earlier")
    expect(track).to_contain_text("No positions in this period")
    press(screen, "‹ Earlier")
    expect(track).to_contain_text("1 May 2025, 12:29")
    assert parse_qs(screen.url)["from"] == parse_qs(screen.url)["to"] == ["2025-05-01"]
    screen.reload()
    track.get_by_text("The times of 1 haulout").click()
    expect(track.get_by_role("cell")).to_have_text(["1 May 2025, 12:05", "1 May 2025, 12:20", "15 min"])
    expect(screen.get_by_role("button", name="‹ Earlier")).to_be_disabled()
    press(screen, "Later ›")
    expect(screen.get_by_label("To", exact=True)).to_have_value("2025-05-02")
