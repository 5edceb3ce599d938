"""The console and the report in Firefox, on a phone's width and on a desktop's."""

from urllib.parse import urlencode

import pytest

from tests.support.console import break_out, stand
from tests.support.firefox import firefox

pytestmark = [pytest.mark.xdist_group("browser"), pytest.mark.slow]

PAGES = {
    "population": "2 of 2 heard",
    "zones": "Keep in",
    "label": "No labels yet",
    "data": "Nothing has been imported",
    "health": "Newest record",
    "animal": "3 fixes",
}


def test_a_person_is_invited_finds_an_animal_answers_its_alert_and_sees_every_page(herd, tmp_path):
    service = herd.service
    break_out(herd, "Daisy")
    stand(herd, [-1], "Clover")
    service.settle()
    new = {"role": "admin", "population": herd.name, "note": "Firefox"}
    invitation = service.client.post("/api/v1/invitations", json=new).json()["invitation"]
    with firefox(tmp_path) as tab:

        def visit(page, width, **more):
            tab.open(f"{service.url}/#{urlencode({'population': herd.name, 'page': page, **more})}", width)

        place = {"longitude": 10.01, "latitude": 49.991}
        tab.send("emulation.setGeolocationOverride", coordinates=place, contexts=[tab.context])
        tab.open(f"{service.url}/#invitation={invitation}", 360)
        for control in ("Accept", "Continue", "Daisy\nFind", "From here"):
            tab.press(control)
        tab.shows("1 km north of you")
        tab.press("Acknowledge")
        tab.shows("Acknowledged")
        visit("set-up", 360, section="groups")
        tab.press("Choose all listed")
        tab.type("Group", "cows")
        tab.press("Set group")
        tab.shows("2 animals now in cows.")
        for width in (360, 1280):
            for page, text in PAGES.items():
                visit(page, width, animal="Daisy")
                tab.shows(text)
                assert tab.evaluate("document.querySelector('main').scrollWidth <= innerWidth"), page
        visit("now", 1280)
        tab.press("Undo")
        tab.press("Sign out")
        tab.shows("Stay signed in")

        (tmp_path / "report.html").write_bytes(herd.request("GET", "report").content)
        tab.open((tmp_path / "report.html").as_uri())
        tab.shows("All tracks")
    assert [(alert["animal"], alert["acknowledged"]) for alert in herd.get("alerts")] == [("Daisy", None)]
