"""Signing in and out, and the parts of Set-up that the first day does not need."""

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.broker import wait_until
from tests.support.browser import PHONE, press, region, tab
from tests.support.console import break_out, sign_in, visit
from tests.support.web import local_server

pytestmark = pytest.mark.xdist_group("browser")


def test_a_link_signs_in_and_leaves_its_token_in_no_address(page, herd):
    token = herd.service.token("viewer", herd.name)
    page.goto(f"{herd.service.url}/#token={token}")
    expect(page.get_by_text("No animal has been heard yet")).to_be_visible()
    page.reload()
    expect(page.get_by_role("combobox", name="Population")).to_have_value(herd.name)
    assert not any(token in address for address in [page.url, *page.evaluate("navigation.entries().map(e => e.url)")])
    assert not any(token in address.partition("#")[0] for address in page.requests)
    assert (page.context.cookies(), page.evaluate("localStorage.length")) == ([], 0)

    with herd.service.store.writing() as db:
        db.tokens.revoke(db.tokens.find(token).id)
    expect(page.get_by_role("alert")).to_have_text("The token has been revoked.")


def test_the_form_says_why_a_token_will_not_do_and_signing_out_forgets_it(page, herd):
    page.goto(herd.service.url)
    for token, cause in (("etho_wrong", "not known"), (herd.service.token("ingest"), "can only send records")):
        page.get_by_label("Token").fill(token)
        press(page, "Sign in")
        expect(page.get_by_role("alert")).to_contain_text(cause)
    page.get_by_label("Token").fill(herd.service.token("admin", herd.name))
    page.get_by_label("Stay signed in").check()
    press(page, "Sign in")
    expect(page.locator(".light")).to_have_text("Live")
    assert page.evaluate("localStorage.length") == 1
    press(page, "Sign out")
    expect(page.get_by_label("Token")).to_be_visible()
    assert "etho_" not in page.evaluate("JSON.stringify([localStorage, sessionStorage])")


def test_signing_out_reaches_the_other_tabs_also_one_that_was_away(page, herd):
    others = [page.context.new_page() for _ in range(2)]
    for each in (*others, page):
        sign_in(each, herd)
    others[1].goto("about:blank")
    press(page, "Sign out")
    others[1].go_back()
    for each in others:
        expect(each.get_by_label("Token")).to_be_visible()


def test_an_invitation_works_once_and_is_revoked(browser, page, herd):
    sign_in(page, herd, at="set-up", section="people")
    expect(page.get_by_text("set by an admin of the whole service")).to_be_visible()
    page.get_by_label("Name").fill("<b>vet</b>")
    press(page, "Invite")
    link = page.get_by_label("Link for <b>vet</b>").input_value()
    with tab(browser, **PHONE) as phone:
        phone.goto(link)
        press(phone, "Accept")
        press(phone, "Continue")
        expect(phone.locator(".light")).to_have_text("Live")
        expect(phone.get_by_role("link", name="Set-up")).to_have_count(0)
        press(page, "Revoke…", page.get_by_role("listitem", name="<b>vet</b>"))
        press(page, "Revoke", page.get_by_role("dialog"))
        expect(phone.get_by_role("alert")).to_have_text("The token has been revoked.")
        phone.goto(link)
        press(phone, "Accept")
        expect(phone.get_by_role("alert")).to_contain_text("This link has been used")


def test_many_animals_get_a_group_at_once(screen, herd):
    herd.request("PATCH", "animals", [{"animal": name} for name in ("ewe 1", "ewe 2", "ewe 3", "ram")], 204)
    sign_in(screen, herd, at="set-up", section="groups")
    screen.get_by_role("searchbox").fill("ewe")
    press(screen, "Choose all listed")
    screen.get_by_role("checkbox", name="ewe 2").click()
    screen.get_by_role("combobox", name="Group", exact=True).fill("hill")
    press(screen, "Set group")
    expect(screen.get_by_role("status")).to_have_text("2 animals now in hill.")
    assert [each["group"] for each in herd.get("animals")] == ["hill", None, "hill", None]


def test_alert_settings_are_tried_on_last_month_and_only_then_saved(browser, herd):
    break_out(herd, "Daisy")
    with tab(browser, **PHONE) as phone:
        sign_in(phone, herd, at="set-up", section="alerts")
        phone.get_by_label("Two fixes, metres over").fill("0")
        press(phone, "Try on last month")
        expect(region(phone, "Alerts").get_by_role("status")).to_contain_text(
            "margin_m: Input should be greater than 0"
        )
        for label in ("Two fixes, metres over", "Or one fix, metres over"):
            phone.get_by_label(label).fill("900")
        phone.get_by_label("Hours of daylight").fill("5.5")
        phone.get_by_role("checkbox", name="Low battery").uncheck()
        press(phone, "Try on last month")
        expect(phone.get_by_role("cell")).to_have_text(["Fence", "1 (1 urgent)", "0"])
        assert len(herd.get("alerts")) == 1
        press(phone, "Save settings")
        expect(phone.locator(".toast")).to_contain_text("Saved.")
    saved = herd.request("GET", "settings").json()["alerts"]
    assert (saved["immobile"]["by_day"], saved["battery"], saved["silent"]) == ("330 min", None, {"shortest": "6 h"})
    wait_until(lambda: not herd.get("alerts"), "the alert to be withdrawn")


def test_a_feed_is_tested_saved_and_changed_without_its_password_and_a_map_is_chosen(page, herd):
    service, asked = herd.service, []

    def answer(request):
        asked.append(request.url.path)
        return httpx.Response(200, text="id,local_identifier,tag_id,timestamp\n")

    with local_server(answer, for_browser=True) as url:
        feed = {"population": herd.name, "study": 5, "username": "me", "password": "s3cret", "url": url}
        service.client.post("/api/v1/settings/movebank", json=feed).raise_for_status()
        page.goto(f"{service.url}/#token={service.token('admin')}")
        expect(page.locator(".light")).to_be_visible()
        visit(page, herd, "set-up", section="feeds")
        press(page, "Edit")
        page.get_by_label("Study's id").fill("6")
        press(page, "Test")
        expect(page.get_by_role("status")).to_contain_text("Movebank gives this account")
        press(page, "Save")
        press(page, "Edit", page.get_by_role("listitem", name="Movebank study 6"))
        assert "s3cret" not in page.content()
        press(page, "Remove…")
        press(page, "Remove")
        expect(region(page, "Feeds")).to_contain_text("None.")

        visit(page, herd, "set-up", section="map")
        page.get_by_label("Source").select_option("other")
        expect(region(page, "Map")).to_contain_text("The source learns where the animals are")
        page.get_by_label("Address").fill(url + "/tiles/{z}/{x}/{y}.png")
        page.get_by_label("Credit").fill("Our own")
        try:
            with page.expect_navigation():
                press(page, "Save map")
            visit(page, herd, "now")
            wait_until(lambda: page.title() and any(path.startswith("/tiles/") for path in asked), "a tile")
        finally:
            service.client.patch("/api/v1/settings/console", json={"tiles": None}).raise_for_status()
