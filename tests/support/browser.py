"""Headless Chromium, and a tab in it that fails its test on any error of the page's own."""

import os
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.broker import need

PATIENCE_MS = 120_000
FARM_HOST = "farm.test"
"""A name for this machine that does not look like one."""
DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 360, "height": 720}, "is_mobile": True, "has_touch": True}


@contextmanager
def chromium():
    (program,) = need("a browser", "chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", f"--host-resolver-rules=MAP {FARM_HOST} 127.0.0.1"]
        options = {"args": flags, "chromium_sandbox": os.geteuid() != 0}
        with playwright.chromium.launch(executable_path=program, **options) as browser:
            yield browser


@contextmanager
def tab(browser, **options):
    """It has storage of its own. Its `requests` are the addresses that it has asked for."""
    with browser.new_context(locale="en-GB", timezone_id="Asia/Tokyo", **DESKTOP | options) as context:
        context.set_default_timeout(PATIENCE_MS)
        page, errors = context.new_page(), []
        page.requests = []
        page.on("request", lambda request: page.requests.append(request.url))
        page.on("pageerror", errors.append)
        page.on("console", lambda message: "Content Security Policy" in message.text and errors.append(message.text))
        yield page
        assert not errors


def press(page, name, within=None):
    (within or page).get_by_role("button", name=name, exact=True).click()


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def middle_of(element):
    box = element.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
