"""report.html: the console's pictures of all of a population's history, in one file of a bounded size.

Like the tables beside it, it holds nothing that depends on when it was made or on how the records arrived.
"""

import base64
import json
import zlib
from collections.abc import Iterator

import numpy as np
import polars as pl

from ethostream.models.geodesy import centre
from ethostream.models.parameters import HOUR
from ethostream.services.base.formats import with_text_times
from ethostream.services.base.wording import counted
from ethostream.services.pipeline.smoother import POSITIONS
from ethostream.services.populations import zones
from ethostream.services.results.budgets import CATEGORIES, SCHEMA, budgeted_streams, in_words
from ethostream.services.results.source import Files, StoredResults
from ethostream.services.views.chart_data import animal_timeline, coast, land_use, routes, shares
from ethostream.services.views.chart_data.capabilities import capabilities
from ethostream.services.views.chart_data.columns import ChartData, evenly, numbers
from ethostream.services.views.console.bundle import single_page
from ethostream.streams.core.records import SPAN_STREAMS
from ethostream.streams.core.rows import Column, Rows, bounds_of, take

FILE = "report.html"
STYLES = ("base.css", "tables.css", "pictures.css", "screens.css", "report/report.css")
MOST_LISTED_ANIMALS, MOST_DRAWN_ANIMALS, MOST_ALERTS = 5000, 200, 500
TRACK_POINTS, POINTS_AN_ANIMAL, OVERVIEW_POINTS = 80_000, 3000, 15_000
BINS, BINS_AN_ANIMAL = 60_000, 720


def page(source: StoredResults, results: Files) -> str:
    """`results` are the other files, whose figures it repeats."""
    positions = source.rows(POSITIONS)
    data = Report(source, results, positions).data() if not np.isnan(positions["lon"]).all() else None
    return single_page("Ethostream report", "report/main.js", STYLES, data, _plain(data))


class Report:
    def __init__(self, source: StoredResults, results: Files, positions: Rows) -> None:
        self.source, self.results, self.positions = source, results, positions
        self.streams = budgeted_streams(source)
        self.since, self.until = int(positions["time"].min()), int(positions["time"].max())
        self.keys, self.fixes = np.unique(positions["animal"], return_counts=True)
        self.names = [source.names[key] for key in self.keys.tolist()]
        self.alerts = self._table("alerts.csv")
        budgets = self._table("budgets.csv")
        self.budgets = pl.DataFrame(schema=SCHEMA) if budgets is None else budgets.filter(pl.col("start").is_null())
        shown = np.flatnonzero(~positions["outlier"] if not positions["outlier"].all() else ~np.isnan(positions["lon"]))
        self.sample = take(positions, shown[evenly(len(shown), OVERVIEW_POINTS)])
        self.middle_lon, _ = centre(self.sample["lon"], self.sample["lat"])
        times, bounds = positions["time"], bounds_of(positions, self.keys)
        every = shares.period_for(int((times[bounds[1:] - 1] - times[bounds[:-1]]).max()))
        ahead = round(self.middle_lon / 15) * HOUR
        self.periods = {
            each.name: shares.Periods(source, each, source.rows(each), self.since, self.until, ahead, every)
            for each in self.streams
        }

    def data(self) -> ChartData:
        patterns, rejected = self.results.get("patterns.geojson"), self._table("rejected.csv")
        found_zones = zones.last_versions(self.source.population, self.since, self.until)
        return {
            "abilities": capabilities(self.source.profile),
            "since": self.since // 1000,
            "until": self.until // 1000,
            "counts": {
                "animals": len(self.keys),
                "fixes": len(self.positions),
                "outliers": int(self.positions["outlier"].sum()),
                "rejected": 0 if rejected is None else len(rejected),
                "alerts": None if self.alerts is None else len(self.alerts),
            },
            "kinds": {stream.name: self._kind(stream.name) for stream in self.streams},
            "animals": self._animals(),
            "alerts": []
            if self.alerts is None
            else with_text_times(self.alerts.tail(MOST_ALERTS).reverse()).to_dicts(),
            "maps": _packed(
                {
                    "tracks": list(self._overview()),
                    "coasts": coast.around(self.sample["lon"], self.sample["lat"], self.middle_lon),
                    "zones": found_zones,
                    "patterns": routes.strongest(patterns) if isinstance(patterns, str) else None,
                    "land_use": {each.name: land_use.hours_by_cell(self.source.rows(each)) for each in self.streams},
                }
            ),
        }

    def _kind(self, kind: str) -> ChartData:
        return {"budgets": shares.wholes(self.budgets, kind), "periods": self.periods[kind].of(None)}

    def _animals(self) -> list[ChartData]:
        """By name. Where there are too many, those with alerts are the first to be listed and drawn."""
        alerted = dict([] if self.alerts is None else self.alerts["animal"].value_counts().iter_rows())
        ranked = sorted(range(len(self.keys)), key=lambda index: (self.names[index] not in alerted, self.names[index]))
        stories = self._stories(np.sort(np.array(ranked[:MOST_DRAWN_ANIMALS])))
        budgets = {each.name: shares.of_each_animal(self.budgets, each.name) for each in self.streams}
        observed = shares.cover_of_each_animal(self.budgets, self.streams[0].name) if self.streams else {}
        return [
            {
                "name": (name := self.names[index]),
                "fixes": int(self.fixes[index]),
                "alerts": alerted.get(name, 0),
                "budget": {kind: own.get(name) for kind, own in budgets.items()},
                "observed": observed.get(name, 0),
                "story": stories.get(name),
            }
            for index in sorted(ranked[:MOST_LISTED_ANIMALS], key=self.names.__getitem__)
        ]

    def _stories(self, drawn: Column) -> dict[str, str]:
        everything = {each.name: self.source.rows(each) for each in (POSITIONS, *self.streams, *SPAN_STREAMS)}
        owners = {name: rows["animal"].copy() for name, rows in everything.items()}
        points, bins = min(TRACK_POINTS // len(drawn), POINTS_AN_ANIMAL), min(BINS // len(drawn), BINS_AN_ANIMAL)
        stories = {}
        for index in drawn.tolist():
            key, name = int(self.keys[index]), self.names[index]
            own = {
                stream: rows[np.searchsorted(owners[stream], key) : np.searchsorted(owners[stream], key, "right")]
                for stream, rows in everything.items()
            }
            first, last = own[POSITIONS.name]["time"][[0, -1]].tolist()
            told = animal_timeline.timeline(own, min(first, last - HOUR), last, points, bins)
            stories[name] = _packed(told | {"periods": {kind: each.of(name) for kind, each in self.periods.items()}})
        return stories

    def _overview(self) -> Iterator[ChartData]:
        for track in np.split(self.sample, bounds_of(self.sample, np.unique(self.sample["animal"]))[1:-1]):
            yield {name: numbers(track[name], 5) for name in ("lon", "lat")}

    def _table(self, file: str) -> pl.DataFrame | None:
        table = self.results.get(file)
        return table if isinstance(table, pl.DataFrame) else None


def _packed(picture: ChartData) -> str:
    text = json.dumps(picture, separators=(",", ":"), allow_nan=False)
    return base64.b64encode(zlib.compress(text.encode(), 4)).decode()


def _plain(data: ChartData | None) -> str:
    """The main figures, for a mail program that runs no scripts. No name is among them."""
    if not data:
        return "<p>There are no positions to report on.</p>"
    counts = data["counts"]
    lines = [f"{counted(counts['fixes'], 'fix', 'fixes')} of {counted(counts['animals'], 'animal')}."]
    for kind, own in data["kinds"].items():
        for whole in own["budgets"][:1]:
            estimates = [share for share, *_ in whole["estimates"]]
            said = in_words(CATEGORIES[kind], estimates, whole["observed_h"], whole["unknown_share"])
            lines.append(f"{kind.capitalize()}: {said}.")
    lines.append("Open this file in a browser to see its maps and charts.")
    return "<h1>Ethostream report</h1>" + "".join(f"<p>{line}</p>" for line in lines)
