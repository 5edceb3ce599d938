"""The console and the report as a person meets them, in one browser and on one service."""

import io
import re
import zipfile

import httpx
import pytest
from playwright.sync_api import expect

from ethostream.models.parameters import HOUR
from ethostream.services.base import clock
from ethostream.services.base.choices import Species
from ethostream.services.simulation.species import simulate
from tests.support.broker import wait_until
from tests.support.browser import PHONE, middle_of, press, region, tab
from tests.support.command import succeeds
from tests.support.console import sign_in, stand, visit
from tests.support.service import Service, as_items
from tests.support.web import local_server
from tests.support.zones import square

pytestmark = pytest.mark.xdist_group("browser")

HOSTILE = "</script><img src=x onerror=alert(1)>&\"'"
CREDIT = "<b>Our own tiles</b>"
NOTHING = httpx.Response(200, html="<p>Another site</p>")


@pytest.fixture(scope="module")
def tiles():
    asked = []
    with local_server(lambda request: asked.append(request) or httpx.Response(204), for_browser=True) as url:
        yield url, asked


@pytest.fixture(scope="module")
def service(tmp_path_factory, tiles):
    with Service(tmp_path_factory.mktemp("console")) as running:
        running.environment |= {"ETHOSTREAM_TILES": tiles[0] + "/{z}/{x}/{y}.png", "ETHOSTREAM_TILES_CREDIT": CREDIT}
        yield running.start("--no-learning")


@pytest.fixture(scope="module", autouse=True)
def sown_farm(service):
    """A simulated herd in which every name that a user can choose is markup. Its tick comes during other tests."""
    start = clock.now() // HOUR * HOUR - 30 * HOUR
    simulation = simulate(Species.CATTLE, animals=4, days=1, seed=3, start=start)
    # A route has three of the four, and which depends on the hour, so two names are markup.
    names = simulation.names | {min(simulation.names): HOSTILE, max(simulation.names): f"z{HOSTILE}"}
    farm = service.population()
    for stream, rows in simulation.records.items():
        farm.post(stream, as_items(stream, rows, names))
    farm.request("PATCH", "animals", [{"animal": HOSTILE, "group": HOSTILE, "attributes": {"note": HOSTILE}}], 204)
    far_off = {
        "type": "Feature",
        "properties": {"name": HOSTILE},
        "geometry": square(0, 0, 300, (-3, 54.4)).__geo_interface__,
    }
    farm.post("zones", far_off, params={"start": clock.format_time(start)})
    farm.post("fixes", {"animal": HOSTILE, "time": HOSTILE, "lon": 1, "lat": 1}, status=422)
    return farm


@pytest.fixture(scope="module")
def farm(sown_farm):
    wait_until(lambda: sown_farm.request("GET", "pictures/routes").json()["routes"], "patterns")
    sown_farm.service.settle()
    return sown_farm


def test_a_fix_appears_live_on_the_map_and_the_tile_source_sees_no_more_than_tiles(page, herd, tiles):
    # With this clock stopped the whole herd is never read again, so only live changes can bring the fixes.
    page.add_init_script("performance.now = () => 0")
    sign_in(page, herd)
    stand(herd, [-5])
    row = page.get_by_role("row").filter(has_text="Daisy")
    expect(row).to_contain_text(re.compile(r"[5-9] min"))
    row.get_by_role("cell").last.click()
    x, y = middle_of(page.get_by_role("application"))

    def tip_names_it():
        page.mouse.move(x + 1, y)
        page.mouse.move(x, y)
        return page.locator(".tip").filter(has_text="Daisy").is_visible()

    wait_until(tip_names_it, "the animal to be in the middle of the map")
    stand(herd, [0])
    expect(row).to_contain_text(re.compile(r"\d s$|[12] min"))
    expect(page.locator(".credit")).to_have_text(CREDIT)
    wait_until(lambda: tiles[1], "a request for a tile")
    assert {(each.headers["Referer"], each.headers.get("Authorization")) for each in tiles[1]} == {
        (f"{herd.service.url}/", None)
    }


def test_a_file_is_uploaded_its_collar_named_and_the_results_downloaded(page, herd):
    rows = "".join(f"collar-7,2025-05-04T06:{minute:02}:00Z,10,50.000{minute % 3}\n" for minute in range(30))
    sign_in(page, herd, at="data")
    file = {
        "name": "spring.csv",
        "mimeType": "text/csv",
        "buffer": f"animal,time,lon,lat\n{rows}collar-7,soon,10,50\n".encode(),
    }
    page.get_by_label("File", exact=True).set_input_files(file)
    press(page, "Upload")
    expect(region(page, "Upload a file")).to_contain_text("Read 31 rows as Ethostream fixes, 1 rejected.")
    assert [address.partition("?")[2] for address in page.requests if "/files?" in address] == ["filename=spring.csv"]
    expect(region(page, "Imports")).to_contain_text("30 records")
    herd.service.settle()
    visit(page, herd, "now")
    expect(region(page, "Animals").get_by_role("link")).to_have_text(["collar-7"])
    visit(page, herd, "data")
    page.get_by_label("Collar", exact=True).fill("collar-7")
    page.get_by_label("Animal's name").fill("Clover")
    press(page, "Assign collar")
    expect(region(page, "Collars")).to_contain_text("Clover")
    assert len(herd.get("positions", animal="Clover")) == 30

    with page.expect_download() as download:
        press(page, "Download results")
    with zipfile.ZipFile(io.BytesIO(download.value.path().read_bytes())) as archive:
        assert archive.read("positions.csv").count(b"Clover") == 30
    region(page, "Collars").get_by_role("link", name="Clover").click()
    expect(page.locator(".readout")).to_contain_text("4 May 2025, 15:29")
    page.get_by_role("slider").press("Home")
    expect(page.locator(".readout")).to_contain_text("4 May 2025, 15:00")
    press(page, "Rename")
    page.get_by_role("dialog").get_by_label("Name").fill("Bramble")
    press(page, "Save")
    expect(page.get_by_role("heading", level=1)).to_have_text("Bramble")
    visit(page, herd, "health")
    expect(region(page, "Rejected records")).to_contain_text("spring.csv, line 32")
    visit(page, herd, "now")
    expect(region(page, "Animals").get_by_role("link")).to_have_text(["Bramble"])


def test_a_viewer_on_a_phone_sees_every_page_with_names_as_text_and_nothing_to_change(browser, farm):
    pages = {
        "now": (".alert .link", ".roster a"),
        "population": (".bars > span", ".members"),
        "zones": (".zones strong",),
        "label": (".halves .empty",),
        "health": (".troubles li",),
        "data": (),
        "animal": ("h1", ".title .note"),
    }
    changing = re.compile("Acknowledge|Draw|Edit|Remove|Move|Grazing|Take back|Upload|Assign|Rename")
    with tab(browser, **PHONE) as phone:
        sign_in(phone, farm, "viewer")
        for at, places in pages.items():
            visit(phone, farm, at, **({"animal": HOSTILE} if at == "animal" else {}))
            for place in places:
                expect(
                    phone.locator(place).filter(has_text="admin's token" if at == "label" else "onerror=alert(1)").first
                ).to_be_attached()
            for drawn in {"label": ["Newest labels"], "animal": ["Track", "State budget"]}.get(at, []):
                expect(region(phone, drawn)).to_be_visible()
            assert phone.get_by_role("button", name=changing).count() == 0, at
            assert phone.locator("main img:not(.leaflet-tile), main script").count() == 0, at
            assert phone.locator("main").evaluate("main => main.scrollWidth <= innerWidth"), at
        attempt = """async (url) => {
            const headers = {Authorization: `Bearer ${sessionStorage.getItem("ethostream token")}`};
            return (await fetch(url, {method: "DELETE", headers})).status;
        }"""
        assert phone.evaluate(attempt, f"{farm.root}/animals?animal=cow-002") == 403


def test_an_answer_cut_short_is_asked_for_again_and_a_sample_is_called_one(page, farm):
    whole = farm.request("GET", "pictures/population").json()
    sample = whole | {"kinds": {kind: own | {"sampled": 2} for kind, own in whole["kinds"].items()}}
    page.route("**/pictures/population?*", lambda route: route.fulfill(body='{"animals": 4, "ki'))
    page.clock.install()
    sign_in(page, farm, at="population")
    expect(page.get_by_text("The service's answer was cut short.")).to_be_visible()
    page.route("**/pictures/population?*", lambda route: route.fulfill(json=sample))
    page.clock.fast_forward(5000)
    expect(region(page, "Use of the area")).to_contain_text("by a sample of 2 animals")
    visit(page, farm, "animal", animal=HOSTILE)
    expect(region(page, "Behaviour budget")).to_contain_text("Grey is a sample of 2 animals")


def test_another_site_can_neither_read_nor_change_nor_frame_it(page, herd):
    stand(herd, [-1])
    sign_in(page, herd)
    attempts = """async ([root, token]) => {
        const body = JSON.stringify({animal: "Intruder", time: Date.now(), lon: 1, lat: 1});
        const headers = {Authorization: `Bearer ${token}`, "Content-Type": "application/json"};
        const tries = await Promise.allSettled([
            fetch(`${root}/animals`, {credentials: "include"}),
            fetch(`${root}/animals`, {headers}),
            fetch(`${root}/fixes`, {method: "POST", body, headers}),
            fetch(`${root}/fixes`, {method: "POST", body, mode: "no-cors", credentials: "include"}),
        ]);
        return [sessionStorage.length, ...tries.map((each) => each.status)];
    }"""
    with local_server(lambda request: NOTHING, for_browser=True) as elsewhere:
        page.goto(elsewhere)
        outcomes = page.evaluate(attempts, [herd.service.url + herd.root, herd.service.token("admin")])
        other = page.context.new_page()
        other.goto(elsewhere)
        with other.expect_console_message(lambda message: "frame-ancestors" in message.text):
            other.set_content(f'<iframe src="{herd.service.url}"></iframe>')
    assert outcomes == [0, *["rejected"] * 4]
    assert [each["animal"] for each in herd.get("animals")] == ["Daisy"]


def test_the_report_opens_offline_asks_for_nothing_and_keeps_names_as_text(browser, farm, tmp_path):
    (tmp_path / "report.html").write_bytes(farm.request("GET", "report").content)
    with tab(browser, offline=True) as page:
        page.goto((tmp_path / "report.html").as_uri())
        for title in ("All tracks", "Behaviour budget", "Patterns", "Use of the area", "Alerts", "Track"):
            expect(region(page, title).first).to_be_visible()
        expect(page.locator(".animal-name")).to_have_text(HOSTILE)
        expect(page.get_by_role("img", name="State probabilities")).to_be_visible()
        inked = "c => c.getContext('2d').getImageData(0, 0, c.width, c.height).data.some(Boolean)"
        track = region(page, "Track").locator(".leaflet-content-pane canvas")
        wait_until(lambda: track.evaluate(inked), "the track to be drawn")
        other = min(each["animal"] for each in farm.get("animals") if each["animal"] != HOSTILE)
        press(page, other)
        expect(page.locator(".animal-name")).to_have_text(other)
        assert page.locator("img").count() == 0
        assert {address.partition(":")[0] for address in page.requests} <= {"file", "data"}
        assert sum(address.startswith("file") for address in page.requests) == 1


def test_the_report_has_the_budgets_of_housed_cows_that_never_had_a_fix(browser, tmp_path):
    succeeds("simulate", "cattle", "--animals", 2, "--accelerometers", 2, "--days", 0.25, "--out", tmp_path)
    succeeds("run", tmp_path / "motion.csv", "--profile", "cattle", "--out", tmp_path / "results")
    with tab(browser, offline=True) as page:
        page.goto((tmp_path / "results" / "report.html").as_uri())
        expect(region(page, "Behaviour budget").first).to_be_visible()
        expect(region(page, "Animals")).to_contain_text("cow-002")
        expect(page.locator(".animal-name")).to_have_text("cow-001")
        expect(region(page, "All tracks")).to_have_count(0)


def test_the_report_printed_from_a_phone_has_its_maps_every_route_and_every_animal(browser, farm, tmp_path):
    (tmp_path / "report.html").write_bytes(farm.request("GET", "report").content)
    with tab(browser, offline=True, **PHONE) as phone:
        phone.goto((tmp_path / "report.html").as_uri())
        expect(phone.get_by_role("img", name="State probabilities")).to_be_visible()
        routes = region(phone, "Patterns").locator(".entry").count()
        phone.pdf()
        phone.emulate_media(media="print")
        expect(region(phone, "All tracks").locator(".on-paper canvas")).to_be_visible()
        expect(region(phone, "Patterns").locator(".route:visible")).to_have_count(routes)
        expect(region(phone, "Animals").locator("tbody tr:visible")).to_have_count(4)
