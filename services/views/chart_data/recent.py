"""Reads a period from the store for the console's pictures, at a cost that does not grow with the population."""

from typing import NamedTuple

import numpy as np

from ethostream.models.parameters import HOUR
from ethostream.services.pipeline.alerts.alert_json import alerts_as_json
from ethostream.services.pipeline.motion import WINDOWS
from ethostream.services.pipeline.smoother import POSITIONS
from ethostream.services.populations.deployments import deployment_json
from ethostream.services.results import roster
from ethostream.services.results.budgets import budgeted_streams, of_rows
from ethostream.services.results.source import StoredResults
from ethostream.services.views.chart_data import animal_timeline, land_use, shares
from ethostream.services.views.chart_data.columns import ChartData
from ethostream.streams.core.records import FIXES, SPAN_STREAMS
from ethostream.streams.core.rows import EARLIEST, LATEST, Rows, Stream, join, key_of, take, with_finality
from ethostream.streams.core.stage import INTAKE
from ethostream.streams.runtime.provisional import provisional_rows

TRACK_POINTS, BINS, MOST_ALERTS = 5000, 720, 50
MOST_SAMPLED_ANIMALS, MOST_SAMPLED_ROWS = 300, 400_000


class Window(NamedTuple):
    length: int | None
    """None for all time."""
    until: int | None
    """None for the newest record."""
    ahead: int
    """How far the clock that days follow is ahead of UTC."""

    def bounds(self, newest: int) -> tuple[int, int]:
        until = newest if self.until is None else self.until
        return until - self.length if self.length else EARLIEST, until


def animal(source: StoredResults, name: str, window: Window, now: int) -> ChartData:
    """`story` is null if it has neither a position nor a motion sensor's window in the period."""
    population, key = source.population, key_of(name)
    fixes = population.series(FIXES)
    heard = fixes.last_time(key)
    # A collar may go on sending after its animal's fate, or send only signs of life.
    placed = roster.latest_rows(source, POSITIONS, np.array([key]))["time"]
    sensed_until = population.series(WINDOWS).last_time(key) if key in source.sensed else EARLIEST
    newest, oldest = max(int(placed.max()) if len(placed) else heard, sensed_until), fixes.read(key, limit=1)["time"]
    first, (since, until) = int(oldest.min(initial=newest)), window.bounds(newest)
    # The first and the last step may reach beyond the fixes. They count whole, as they do in the export.
    counted = EARLIEST if since <= first else since, LATEST if window.until is None else until
    pending = provisional_rows(population, source.plan, np.array([key]))
    rows = {stream.name: _overlapping(source, stream, key, since, until) for stream in SPAN_STREAMS}
    positions = join([population.series(POSITIONS).read(key, since, until), pending[POSITIONS.name]])
    rows[POSITIONS.name] = take(positions, (positions["time"] >= since) & (positions["time"] <= until))
    for stream in budgeted_streams(source):
        own = with_finality(stream, _overlapping(source, stream, key, *counted), pending[stream.name])
        rows[stream.name] = source.filled(stream, own, key, *counted)

    is_sensed, since, timeline = sensed_until > since, min(max(since, first), until - HOUR), None
    if not np.isnan(rows[POSITIONS.name]["lon"]).all() or is_sensed:
        timeline = animal_timeline.timeline(rows, since, until, TRACK_POINTS, BINS)
        timeline["periods"], timeline["budget"] = {}, {}
        for stream in budgeted_streams(source):
            periods = shares.Periods(source, stream, rows[stream.name], since, until, window.ahead)
            whole = of_rows(source, stream, rows[stream.name], since=counted[0], until=counted[1], by_daylight=False)
            timeline["periods"][stream.name] = periods.of(name)
            timeline["budget"][stream.name] = shares.of_each_animal(whole, stream.name).get(name)
    (described,) = roster.describe(source, [key], now)
    worn = [each for each in population.deployments.all() if each.animal == name]
    extent = {"since": since, "until": until, "first": first, "newest": newest}
    return described | {
        "devices": _devices(source, fixes.read(key, heard)),
        "deployments": [deployment_json(each) for each in worn],
        "alerts": alerts_as_json(population, population.alerts.of_animal(key, MOST_ALERTS)),
        "extent": {name: time // 1000 for name, time in extent.items()} if len(oldest) else None,
        "story": timeline,
    }


def population(source: StoredResults, window: Window) -> ChartData:
    population = source.population
    since, until = window.bounds(max(population.progress(INTAKE).newest_input(), 0))
    progress = population.progress(INTAKE).everyone()
    heard = progress["animal"][progress["until"] > since].tolist()
    memberships, kinds = population.animals.memberships(), {}
    for stream in budgeted_streams(source):
        rows, sampled = _sample(source, stream, heard, since, until)
        if not len(rows):
            continue
        # A period that is given whole stays so, since an animal's picture must have the same days.
        first = since if window.length and window.until is not None else int(rows["time"].min())
        members = [each for each in memberships if each.animal <= rows["animal"][-1]]
        last = LATEST if window.until is None else until
        table = of_rows(source, stream, rows, since=since, until=last, memberships=members)
        kinds[stream.name] = {
            "since": first // 1000,
            "until": until // 1000,
            "sampled": sampled if sampled < len(heard) else None,
            "budgets": shares.wholes(table, stream.name),
            "periods": shares.Periods(source, stream, rows, first, until, window.ahead).of(None),
            "land_use": land_use.hours_by_cell(rows),
        }
    return {"animals": len(heard), "kinds": kinds}


def _sample(source: StoredResults, stream: Stream, keys: list[int], since: int, until: int) -> tuple[Rows, int]:
    """With the number of animals read. Keys are hashes, so the first few are a fair sample."""
    parts, count = [], 0
    for key in keys[:MOST_SAMPLED_ANIMALS]:
        own = with_finality(stream, source.population.series(stream).read(key, since, until), stream.blank())
        parts.append(stream.adopt(source.filled(stream, own, key, since, until)))
        count += len(parts[-1])
        if count >= MOST_SAMPLED_ROWS:
            break
    return join([stream.blank(), *parts]), len(parts)


def _overlapping(source: StoredResults, stream: Stream, key: int, since: int, until: int) -> Rows:
    series = source.population.series(stream)
    if stream.name in source.writers:
        rows = series.around(np.array([key]), since, until)
        return take(rows, rows["end"] > since)
    return series.overlapping(np.array([key]), np.array([since]), np.array([until]))


def _devices(source: StoredResults, fixes: Rows) -> list[str]:
    """A record that names no device is known by the animal that it named."""
    keys = np.where(fixes["device"], fixes["device"], np.where(fixes["claimed"], fixes["claimed"], fixes["animal"]))
    return sorted(source.population.names.of(keys.tolist()).values())
