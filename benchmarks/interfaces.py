"""How long each command, route and page of the console makes a person wait: on a small farm, an old one and a wide one.

Run with `python -m benchmarks.interfaces`. The animals are simulated. A change is timed until it is answered, and again
until all that follows from it is done.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from playwright.sync_api import Page, expect

from benchmarks.bars import tell
from benchmarks.deployment import deployed
from benchmarks.farms import Farm, fence
from ethostream.models.parameters import DAY, HOUR
from ethostream.services.base import clock
from tests.support.browser import PHONE, chromium, tab
from tests.support.console import sign_in, visit
from tests.support.service import Population

Use = tuple[str, Callable[[], object]]

PAGES = {
    "now": "section.roster a",
    "animal": ".bars",
    "population": ".bars",
    "zones": "span.use >> text=use",
    "label": "text=cow-1",
    "data": "text=fixes.csv",
    "health": "text=Newest record",
}
"""Each with something that shows once its data have come."""


def command(farm: Population, words: str) -> Use:
    """NAME stands for the population, and a word with a dot for a file."""
    folder = farm.service.folder
    given = [farm.name if word == "NAME" else folder / word if "." in word else word for word in words.split()]
    return words, partial(farm.service.command, *given)


def route(farm: Population, method: str, path: str, body: object = None, **query: object) -> Use:
    def ask() -> None:
        address = path if path.startswith("/") else f"{farm.root}/{path}"
        content = {"content": body.read_bytes()} if isinstance(body, Path) else {"json": body}
        farm.service.client.request(method, address, params=query, timeout=None, **content).raise_for_status()

    return f"{method} {path}{''.join(f' {name}' for name in query if name != 'filename')}", ask


def on_files(farm: Population) -> Iterator[Use]:
    yield command(farm, "--version")
    yield command(farm, "inspect fixes.csv")
    yield route(farm, "POST", "files/preview", farm.service.folder / "fixes.csv", filename="fixes.csv")
    yield command(farm, "run fixes.csv animals.csv labels.csv --profile cattle --fences fences.geojson --out run.d")


def filling(farm: Population) -> Iterator[Use]:
    yield route(farm, "POST", "files", farm.service.folder / "animals.csv", filename="animals.csv")
    yield command(farm, "zone add NAME fences.geojson --start 2000-01-01")
    yield command(farm, "send fixes.csv labels.csv")


def reading(farm: Population) -> Iterator[Use]:
    get, yesterday = partial(route, farm, "GET"), clock.format_time(clock.now() - DAY)
    yield from map(
        get, ("/health", "/metrics", "/api/v1/status", "animals", "alerts", "roll-call", "zones", "patterns")
    )
    yield get("deployments", unstated=True)
    yield from (get(kind, animal="cow-1") for kind in ("fixes", "positions", "behaviour", "states", "spots", "ranges"))
    yield get("positions", animal="cow-1", since=yesterday)
    yield get("ranges")
    yield get("budgets", since=yesterday)
    yield get("budgets")
    yield from (get(f"pictures/{each}") for each in ("now", "trails", "paddocks", "routes", "agreement"))
    yield get("pictures/animal", animal="cow-1")
    yield get("pictures/population")
    yield route(farm, "POST", "settings/trial", {"alerts": farm.request("GET", "settings").json()["alerts"]})
    yield get("report")
    yield get("export")
    for words in ("animal list NAME", "alert list NAME", "patterns show NAME", "export NAME --out export.d"):
        yield command(farm, words)
    for words in ("classifier report --population NAME", "fit --population NAME", "backup store.backup"):
        yield command(farm, words)


def pages(farm: Population, page: Page) -> Iterator[Use]:
    def show(name: str, sign: str) -> None:
        visit(page, farm, name, **{"animal": "cow-1"} if name == "animal" else {})
        expect(page.locator(f"main >> {sign}").first).to_be_attached()

    yield "console: signing in", partial(sign_in, page, farm)
    yield from ((f"console: {name}", partial(show, name, sign)) for name, sign in PAGES.items())


def changes(farm: Population) -> Iterator[Use]:
    post, now = partial(route, farm, "POST"), clock.now()
    late, lately = clock.format_time(now - DAY), clock.format_time(now - HOUR)
    yield post("fixes", {"animal": "cow-1", "time": late, "lon": -3.05, "lat": 54.45})
    yield post("labels", {"animal": "cow-1", "start": lately, "end": lately, "behaviour": "resting"})
    yield post("zones", fence(0, share=0.45))
    yield post("moves", {"zone": "field-0", "group": "herd-0"})
    yield post("absences/transit", {"animals": ["cow-1"]})
    yield post("mutes", {"until": clock.format_time(now + DAY)})
    yield route(farm, "PATCH", "animals", [{"animal": f"cow-{number}", "group": "moved"} for number in range(20)])
    yield post("deployments", [{"device": "cow-2", "animal": "Daisy", "start": late}], merge=True, move=True)
    yield post("animals/rename", {"animal": "cow-3", "to": "Clover"})
    yield route(farm, "DELETE", "animals", animal="cow-4")
    yield command(farm, "animal set NAME cow-5 --fate sold --on 2001-01-01")
    yield command(farm, "reprocess NAME")
    yield command(farm, "import undo NAME 2")


def waits(size: Farm) -> Iterator[tuple[str, float]]:
    with deployed(kafka=False) as deployment:
        service = deployment.service
        farm = service.population("farm")
        size.write(service.folder)

        def timed(uses: Iterator[Use], settling: bool = False) -> Iterator[tuple[str, float]]:
            for name, use in uses:
                started = time.monotonic()
                use()
                yield name, time.monotonic() - started
                if settling:
                    service.settle(timeout_s=1800)
                    yield f"{name}, until done", time.monotonic() - started

        yield from timed(on_files(farm))
        yield from timed(filling(farm), settling=True)
        yield from timed(reading(farm))
        with chromium() as browser, tab(browser, **PHONE) as page:
            yield from timed(pages(farm, page))
        yield from timed(changes(farm), settling=True)


def main(farms: list[list[int]] | None) -> None:
    first: dict[str, float] = {}
    for size in map(Farm._make, farms or [(50, 14), (50, 365), (5000, 3)]):
        print(f"{size.animals:,} animals for {size.days} days: seconds, and times those of the first farm", flush=True)
        for name, seconds in waits(size):
            tell(f"{seconds:8.2f} {seconds / first.setdefault(name, seconds):7.1f}  {name}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--farm", dest="farms", type=int, nargs=2, action="append", metavar=("ANIMALS", "DAYS"))
    main(**vars(parser.parse_args()))
