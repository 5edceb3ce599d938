"""Ways into the console, and the smallest things to show in it."""

import re
from urllib.parse import urlencode

from playwright.sync_api import expect

from ethostream.models.parameters import HOUR, MINUTE
from ethostream.services.base import clock
from tests.support.broker import wait_until
from tests.support.zones import square


def sign_in(page, herd, role="admin", **address):
    page.goto(f"{herd.service.url}/#token={herd.service.token(role, herd.name)}")
    expect(page.locator(".light")).to_have_text("Live")
    if address:
        visit(page, herd, **address)


def visit(tab, herd, at, **more):
    tab.goto(f"{herd.service.url}/#{urlencode({'population': herd.name, 'page': at, **more})}")
    expect(tab).to_have_title(re.compile(f"^{re.escape(more.get('animal', at))} ", re.IGNORECASE))


def stand(herd, minutes, animal="Daisy", lon=10.0, since=None):
    """Fixes at one place, give or take a metre, at these minutes from now."""
    now = since or clock.now()
    times = [clock.format_time(now + round(minute * MINUTE)) for minute in minutes]
    herd.post(
        "fixes",
        [{"animal": animal, "time": time, "lon": lon + 1e-5 * (n % 2), "lat": 50} for n, time in enumerate(times)],
    )


def zone(name, half_m=300, **properties):
    geometry = square(0, 0, half_m, (10, 50)).__geo_interface__
    return {"type": "Feature", "properties": {"name": name, **properties}, "geometry": geometry}


def break_out(herd, *animals):
    """A paddock, and animals that are 400 m east of it, each 700 m beyond the last. The last has the newest alert."""
    herd.post("zones", zone("Home"), params={"start": clock.format_time(clock.now() - 2 * HOUR)})
    for number, animal in enumerate(animals):
        stand(herd, [minute + number / 10 for minute in (-12, -9, -6)], animal, lon=10.01 + 0.01 * number)
    wait_until(lambda: len(herd.get("alerts")) == len(animals), "their alerts")
