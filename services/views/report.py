"""report.html: the console's pictures of all of a population's history, in one file of a bounded size.

Like the tables beside it, it holds nothing that depends on when it was made or on how the records arrived.
"""

import base64
import json
import zlib
from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from ethostream.models.geodesy import centre
from ethostream.models.parameters import HOUR
from ethostream.services.base.formats import with_text_times
from ethostream.services.base.wording import counted
from ethostream.services.pipeline.motion import WINDOWS
from ethostream.services.pipeline.smoother import POSITIONS
from ethostream.services.populations import zones
from ethostream.services.results.budget_totals import SCHEMA
from ethostream.services.results.budgets import CATEGORIES, budgeted_streams, in_words
from ethostream.services.results.source import Part, StoredResults
from ethostream.services.views.chart_data import animal_timeline, coast, routes, shares
from ethostream.services.views.chart_data.capabilities import capabilities
from ethostream.services.views.chart_data.columns import ChartData, evenly, numbers
from ethostream.services.views.chart_data.land_use import LandUse
from ethostream.services.views.console.bundle import single_page
from ethostream.streams.core.records import SPAN_STREAMS
from ethostream.streams.core.rows import EARLIEST, LATEST, Rows, join, take

FILE = "report.html"
STYLES = ("base.css", "tables.css", "pictures.css", "screens.css", "report/report.css")
MOST_LISTED_ANIMALS, MOST_DRAWN_ANIMALS, MOST_ALERTS = 5000, 200, 500
TRACK_POINTS, POINTS_AN_ANIMAL, OVERVIEW_POINTS = 80_000, 3000, 15_000
BINS, BINS_AN_ANIMAL = 60_000, 720


class Thinned:
    """An even sample of rows that come some at a time: every first, second or fourth, and so on."""

    def __init__(self) -> None:
        self.parts, self.seen, self.stride = list[Rows](), 0, 1

    def add(self, rows: Rows) -> None:
        self.parts.append(rows[-self.seen % self.stride :: self.stride].copy())
        self.seen += len(rows)
        while self.seen > 2 * OVERVIEW_POINTS * self.stride:
            self.parts, self.stride = [join(self.parts)[::2].copy()], 2 * self.stride

    def rows(self) -> Rows:
        kept = join(self.parts)
        return take(kept, evenly(len(kept), OVERVIEW_POINTS))


class Survey:
    """What must be known of all tracks before any can be drawn."""

    def __init__(self) -> None:
        self.fixes: dict[str, int] = {}
        self.spans: dict[str, tuple[int, int]] = {}
        """From each animal's first fix, or window of its motion sensor, to its last."""
        self.outliers = 0
        self.believed, self.doubted = Thinned(), Thinned()

    def add(self, part: Part) -> None:
        positions = part.rows(POSITIONS)
        self.outliers += int(positions["outlier"].sum())
        for name, extent in part.extents(POSITIONS):
            own = positions[extent]
            self.fixes[name] = len(own)
            self._extend(name, own["time"][0], own["time"][-1])
            self.believed.add(take(own, ~own["outlier"]))
            if not self.believed.seen:
                self.doubted.add(take(own, ~np.isnan(own["lon"])))
        for name, extent in part.extents(WINDOWS) if any(each.stream is WINDOWS for each in part.tables) else ():
            own = part.rows(WINDOWS)[extent]
            self._extend(name, own["time"][0], own["end"][-1])

    def places(self) -> Rows | None:
        """An even sample of the positions, if there are any."""
        return next((each.rows() for each in (self.believed, self.doubted) if each.seen), None)

    def _extend(self, name: str, first: int, last: int) -> None:
        since, until = self.spans.get(name, (LATEST, EARLIEST))
        self.spans[name] = min(since, int(first)), max(until, int(last))


def page(source: StoredResults, results: Mapping[str, pl.DataFrame | str], survey: Survey) -> str:
    """`results` are the other files, whose figures it repeats."""
    data = Report(source, results, survey).data() if survey.spans else None
    return single_page("Ethostream report", "report/main.js", STYLES, data, _plain(data))


class Report:
    """The pictures of a population, for which its parts are gone through a second time."""

    def __init__(self, source: StoredResults, results: Mapping[str, pl.DataFrame | str], survey: Survey) -> None:
        self.source, self.results, self.survey = source, results, survey
        self.streams, spans = budgeted_streams(source), survey.spans.values()
        self.since, self.until = min(first for first, _ in spans), max(last for _, last in spans)
        self.alerts, budgets = self._table("alerts.csv"), self._table("budgets.csv")
        self.budgets = pl.DataFrame(schema=SCHEMA) if budgets is None else budgets.filter(pl.col("start").is_null())
        self.sample = sample = survey.places()
        self.middle_lon = 0.0 if sample is None else centre(sample["lon"], sample["lat"])[0]
        self.alerted = dict([] if self.alerts is None else self.alerts["animal"].value_counts().iter_rows())
        self.ranked = sorted(survey.spans, key=lambda name: (name not in self.alerted, name))
        """Where there are too many, those with alerts are the first to be listed and drawn."""

        ahead, every = round(self.middle_lon / 15) * HOUR, shares.period_for(max(last - first for first, last in spans))
        self.periods = {
            each.name: shares.Periods(source, each, each.blank(), self.since, self.until, ahead, every)
            for each in self.streams
        }
        self.land_use = {
            each.name: LandUse(sample["lon"], sample["lat"]) for each in self.streams if sample is not None
        }
        self.timelines: dict[str, ChartData] = {}
        for part in source.parts():
            for stream in self.streams:
                self.periods[stream.name].add(part.rows(stream))
                if stream.name in self.land_use:
                    self.land_use[stream.name].add(part.rows(stream))
            self._draw(part, self.ranked[:MOST_DRAWN_ANIMALS])

    def data(self) -> ChartData:
        rejected = self._table("rejected.csv")
        return {
            "abilities": capabilities(self.source.profile),
            "since": self.since // 1000,
            "until": self.until // 1000,
            "counts": {
                "animals": len(self.ranked),
                "fixes": sum(self.survey.fixes.values()),
                "outliers": self.survey.outliers,
                "rejected": 0 if rejected is None else len(rejected),
                "alerts": None if self.alerts is None else len(self.alerts),
            },
            "kinds": {stream.name: self._kind(stream.name) for stream in self.streams},
            "animals": self._animals(),
            "alerts": []
            if self.alerts is None
            else with_text_times(self.alerts.tail(MOST_ALERTS).reverse()).to_dicts(),
            "maps": None if self.sample is None else _packed(self._maps(self.sample)),
        }

    def _maps(self, sample: Rows) -> ChartData:
        patterns = self.results.get("patterns.geojson")
        tracks = np.split(sample, np.flatnonzero(np.diff(sample["animal"])) + 1)
        return {
            "tracks": [{name: numbers(track[name], 5) for name in ("lon", "lat")} for track in tracks],
            "coasts": coast.around(sample["lon"], sample["lat"], self.middle_lon),
            "zones": zones.last_versions(self.source.population, self.since, self.until),
            "patterns": routes.strongest(patterns) if isinstance(patterns, str) else None,
            "land_use": {kind: each.data() for kind, each in self.land_use.items()},
        }

    def _kind(self, kind: str) -> ChartData:
        return {"budgets": shares.wholes(self.budgets, kind), "periods": self.periods[kind].of(None)}

    def _animals(self) -> list[ChartData]:
        budgets = {each.name: shares.of_each_animal(self.budgets, each.name) for each in self.streams}
        observed = shares.cover_of_each_animal(self.budgets, self.streams[0].name) if self.streams else {}
        return [
            {
                "name": name,
                "fixes": self.survey.fixes.get(name, 0),
                "alerts": self.alerted.get(name, 0),
                "budget": {kind: own.get(name) for kind, own in budgets.items()},
                "observed": observed.get(name, 0),
                "story": self._story(name) if name in self.timelines else None,
            }
            for name in sorted(self.ranked[:MOST_LISTED_ANIMALS])
        ]

    def _story(self, name: str) -> str:
        return _packed(self.timelines[name] | {"periods": {kind: each.of(name) for kind, each in self.periods.items()}})

    def _draw(self, part: Part, drawn: Sequence[str]) -> None:
        """Make the timelines of those of the part's animals that are drawn."""
        if not (names := set(drawn).intersection(map(part.names.__getitem__, part.animals.tolist()))):
            return
        points, bins = min(TRACK_POINTS // len(drawn), POINTS_AN_ANIMAL), min(BINS // len(drawn), BINS_AN_ANIMAL)
        extents = {each: dict(part.extents(each)) for each in (POSITIONS, *self.streams, *SPAN_STREAMS)}
        for name in names:
            own = {each.name: part.rows(each)[found.get(name, slice(0))] for each, found in extents.items()}
            first, last = self.survey.spans[name]
            self.timelines[name] = animal_timeline.timeline(own, min(first, last - HOUR), last, points, bins)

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
