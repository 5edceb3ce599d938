"""Now: its alerts, the way to an animal, and its list."""

import re

import pytest
from playwright.sync_api import expect

from ethostream.models.parameters import DAY, HOUR
from ethostream.services.base import clock
from tests.support.broker import wait_until
from tests.support.browser import PHONE, middle_of, press, region, tab
from tests.support.console import break_out, sign_in, stand, visit, zone

pytestmark = pytest.mark.xdist_group("browser")


def test_time_alone_ends_a_zone_and_makes_a_silent_animals_behaviour_unknown(page, herd):
    stand(herd, range(-20, 0))
    herd.post("zones", zone("Strip", end=clock.format_time(clock.now() + HOUR)))
    herd.service.settle()
    sign_in(page, herd)
    row = page.get_by_role("row").filter(has_text="Daisy")
    expect(row).to_contain_text("Resting")
    row.get_by_role("cell").last.click()

    def a_day_later(route):
        answer = route.fetch().json()
        route.fulfill(json=answer | {"now": answer["now"] + DAY // 1000})

    page.route("**/pictures/now?*", a_day_later)
    for place in (row, page.locator(".key"), page.locator(".chosen")):
        expect(place).to_contain_text("Unknown")
    expect(page.locator(".chosen")).not_to_contain_text("Resting")
    visit(page, herd, "zones")
    expect(region(page, "Zones")).to_contain_text("No zones yet")
    page.unroute_all(behavior="ignoreErrors")


def test_a_stalled_request_puts_the_light_out_until_the_service_answers_again(page, herd):
    page.clock.install()
    sign_in(page, herd)
    held = []
    page.route("**/pictures/now?*", lambda route: held.append(route))
    wait_until(lambda: page.title() and held, "a request to stall")
    page.clock.fast_forward(16_000)
    expect(page.locator(".light")).to_have_text("Offline")
    expect(region(page, "Open alerts")).to_contain_text("alerts may have opened since")
    expect(region(page, "Open alerts")).not_to_contain_text("Nothing needs you")
    page.unroute_all()
    page.clock.fast_forward(5000)
    expect(page.locator(".light")).to_have_text("Live")


def test_a_long_list_holds_few_rows_and_can_be_searched_and_sorted(page, herd):
    herd.request("PATCH", "animals", [{"animal": f"cow {number}"} for number in range(1, 301)], 204)
    sign_in(page, herd)
    names = region(page, "Animals").get_by_role("link")
    expect(names.first).to_have_text("cow 1")
    assert names.count() < 50
    for _ in range(2):
        press(page, re.compile("^Animal"))
    expect(names.first).to_have_text("cow 300")
    page.get_by_role("searchbox").fill("COW 77")
    expect(names).to_have_text(["cow 277", "cow 177", "cow 77"])


def card_of(page, animal):
    return region(page, "Open alerts").locator(".alert").filter(has_text=animal)


def acknowledged(herd):
    return [alert["animal"] for alert in herd.get("alerts") if alert["acknowledged"]]


def test_a_double_tap_acknowledges_one_alert_which_can_be_undone_and_muted(screen, herd):
    break_out(herd, "Clover", "Daisy")
    sign_in(screen, herd)
    button = card_of(screen, "Daisy").get_by_role("button", name="Acknowledge")
    place = middle_of(button)
    button.dblclick()
    expect(card_of(screen, "Daisy")).to_contain_text("Acknowledged")
    screen.mouse.click(*place)
    assert acknowledged(herd) == ["Daisy"]
    press(screen, "Undo")
    press(screen, "Acknowledge all")
    press(screen, "Undo", screen.get_by_role("status"))
    expect(screen.get_by_role("status")).to_have_text("Taken back.")
    assert acknowledged(herd) == []

    press(screen, "Mute…", card_of(screen, "Daisy"))
    press(screen, "Mute", screen.get_by_role("dialog"))
    expect(card_of(screen, "Daisy")).to_contain_text("Muted")
    assert [(each["animal"], each["kind"]) for each in herd.request("GET", "mutes").json()] == [("Daisy", "fence")]
    screen.get_by_text("1 mute").click()
    press(screen, "Unmute")
    expect(card_of(screen, "Daisy")).not_to_contain_text("Muted")


def test_an_alert_leads_to_its_animal_and_the_persons_place_stays_in_the_browser(screen, herd):
    break_out(herd, "Daisy")
    stand(herd, [-1], "Annie")
    herd.service.settle()
    screen.context.grant_permissions(["geolocation"])
    screen.context.set_geolocation({"longitude": 10.00301, "latitude": 49.99551, "accuracy": 8})
    sign_in(screen, herd, "viewer")
    expect(region(screen, "Animals").get_by_role("link")).to_have_text(["Daisy", "Annie"])
    expect(region(screen, "Animals").get_by_role("img", name="Urgent: Fence")).to_have_count(1)
    press(screen, "Daisy Find")
    card, map_box = region(screen, "Chosen animal"), screen.get_by_role("application")
    expect(card).to_contain_text(re.compile(r"50\.0000\d, 10\.0100\d"))
    expect(card.get_by_role("link", name="Open in maps")).to_have_attribute("href", re.compile(r"50\.0000.*10\.0100"))
    expect(screen.locator(".leaflet-control-scale-line")).to_have_text(re.compile(r"^[1-5]00 m"))
    assert screen.evaluate("([x, y]) => !!document.elementFromPoint(x, y).closest('.surface')", middle_of(map_box))
    press(screen, "From here")
    expect(card).to_contain_text(re.compile(r"70\d m north-east of you · 45° true"))
    expect(card.get_by_role("link", name="Open in maps")).to_be_in_viewport(ratio=1)
    assert not [address for address in screen.requests if "49.99" in address]


def test_many_alerts_can_be_opened_and_one_that_has_ended_is_still_at_hand(browser, herd):
    break_out(herd, *"abcdef")
    stand(herd, [-2, 3, 8, 13], "a", lon=10.003)
    wait_until(lambda: len(herd.get("alerts", open=True)) == 5, "an alert to end")
    (ended,) = (alert for alert in herd.get("alerts") if alert["closed"])
    with tab(browser, **PHONE) as phone:
        sign_in(phone, herd)
        alerts = region(phone, "Open alerts").get_by_role("listitem")
        expect(alerts).to_have_count(3)
        press(phone, "Show 2 more")
        expect(alerts).to_have_count(5)
        phone.get_by_text("Recently ended: 1").click()
        expect(alerts.last).to_contain_text(re.compile("Urgent.*lasted"))
        small = """all => all.filter((each) => each.checkVisibility())
            .filter((each) => Math.min(each.offsetWidth, each.offsetHeight) < 44)
            .map((each) => each.textContent)"""
        assert phone.locator("button, a, summary, select").evaluate_all(small) == []
        visit(phone, herd, "now", alert=ended["id"])
        expect(alerts.first).to_contain_text("lasted")
        expect(region(phone, "Chosen animal")).to_contain_text("10.00")


def test_a_request_that_hangs_says_so_and_gives_its_button_back(page, herd):
    break_out(herd, "Daisy")
    page.clock.install()
    sign_in(page, herd)
    held = []
    page.route(re.compile("alerts/acknowledged"), lambda route: held.append(route))
    press(page, "Acknowledge")
    wait_until(lambda: page.title() and held, "the request to hang")
    page.clock.fast_forward(21_000)
    expect(page.get_by_role("alert")).to_contain_text("does not answer, so this may or may not have been done")
    expect(page.get_by_role("button", name="Acknowledge")).to_be_enabled()
    page.unroute_all(behavior="ignoreErrors")
