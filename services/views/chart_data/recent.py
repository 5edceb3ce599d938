"""Reads a period from the store for the console's pictures, at a cost that does not grow with the population."""

from typing import NamedTuple

import numpy as np
import polars as pl
from sqlalchemy import func, select

from ethostream.models.parameters import HOUR
from ethostream.services.pipeline.smoother import POSITIONS
from ethostream.services.populations import alerts, animals
from ethostream.services.results import roster
from ethostream.services.results.budgets import SCHEMA, budgeted_streams, budgeter_of
from ethostream.services.results.source import Results
from ethostream.services.views.chart_data import animal_timeline, land_use, shares
from ethostream.services.views.chart_data.columns import ChartData
from ethostream.streams.core.records import FIXES
from ethostream.streams.core.rows import EARLIEST, Rows, Stream, join, key_of, take
from ethostream.streams.core.stage import INTAKE
from ethostream.streams.runtime.provisional import provisional_rows, with_finality
from ethostream.streams.store import alert_tables, catalogue, registry, schema
from ethostream.streams.store.progress import Progress
from ethostream.streams.store.series import Series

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


def animal(source: Results, name: str, window: Window, now: int) -> ChartData:
    """`story` is null if it has no position in the period."""
    db, population, key = source.db, source.population.id, key_of(name)
    fixes = Series(db, population, FIXES)
    heard = fixes.last_time(key)
    since, until = window.bounds(heard)
    pending = provisional_rows(db, population, source.plan, np.array([key]))
    rows = {stream.name: _overlapping(source, stream, key, since, until) for stream in animal_timeline.RECORDS}
    positions = join([Series(db, population, POSITIONS).read(key, since, until), pending[POSITIONS.name]])
    rows[POSITIONS.name] = take(positions, (positions["time"] >= since) & (positions["time"] <= until))
    for stream in budgeted_streams(source):
        rows[stream.name] = with_finality(stream, _overlapping(source, stream, key, since, until), pending[stream.name])

    told = None
    if len(rows[POSITIONS.name]):
        first = int(fixes.read(key, limit=1)["time"][0])
        since = min(max(since, first), until - HOUR)
        told = animal_timeline.timeline(rows, since, until, TRACK_POINTS, BINS)
        told["starts_earlier"] = first < since
        told["periods"], told["budget"] = {}, {}
        for stream in budgeted_streams(source):
            periods = shares.Periods(source, stream, rows[stream.name], since, until, window.ahead)
            whole = budgeter_of(source, stream, rows[stream.name]).budgets(since, until, by_daylight=False)
            told["periods"][stream.name] = periods.of(name)
            told["budget"][stream.name] = shares.of_each_animal(_table(*whole), stream.name).get(name)
    (described,) = roster.describe(source, [key], now)
    worn = [each for each in registry.load_deployments(db, population) if each.animal == name]
    return described | {
        "devices": _devices(source, fixes.read(key, heard)),
        "deployments": [animals.deployment_json(each) for each in worn],
        "alerts": _alerts(source, key),
        "story": told,
    }


def population(source: Results, window: Window) -> ChartData:
    db, population = source.db, source.population.id
    of_intake = (schema.heads.c.population == population, schema.heads.c.stage == INTAKE)
    since, until = window.bounds(db.scalar(select(func.max(schema.heads.c.until)).where(*of_intake)) or 0)
    heads = Progress(db, population, INTAKE).everyone()
    heard = heads["animal"][heads["until"] > since].tolist()
    memberships, kinds = registry.load_memberships(db, population), {}
    for stream in budgeted_streams(source):
        rows, sampled = _sample(source, stream, heard, since, until)
        if not len(rows):
            continue
        # A period that is given whole stays so, since an animal's picture must have the same days.
        first = since if window.length and window.until is not None else int(rows["time"].min())
        members = [each for each in memberships if each.animal <= rows["animal"][-1]]
        table = _table(*budgeter_of(source, stream, rows).budgets(since, until, memberships=members))
        kinds[stream.name] = {
            "since": first // 1000,
            "until": until // 1000,
            "sampled": sampled if sampled < len(heard) else None,
            "budgets": shares.wholes(table, stream.name),
            "periods": shares.Periods(source, stream, rows, first, until, window.ahead).of(None),
            "land_use": land_use.hours_by_cell(rows),
        }
    return {"animals": len(heard), "kinds": kinds}


def _sample(source: Results, stream: Stream, keys: list[int], since: int, until: int) -> tuple[Rows, int]:
    """With the number of animals read. Keys are hashes, so the first few are a fair sample."""
    parts, count = [], 0
    for key in keys[:MOST_SAMPLED_ANIMALS]:
        parts.append(Series(source.db, source.population.id, stream).read(key, since, until))
        count += len(parts[-1])
        if count >= MOST_SAMPLED_ROWS:
            break
    return join([stream.blank(), *parts]), len(parts)


def _overlapping(source: Results, stream: Stream, key: int, since: int, until: int) -> Rows:
    series = Series(source.db, source.population.id, stream)
    return series.overlapping(np.array([key]), np.array([since]), np.array([until]))


def _table(*parts: pl.DataFrame) -> pl.DataFrame:
    return pl.concat([pl.DataFrame(schema=SCHEMA), *parts])


def _devices(source: Results, fixes: Rows) -> list[str]:
    """A record that names no device is known by the animal that it named."""
    keys = np.where(fixes["device"], fixes["device"], np.where(fixes["claimed"], fixes["claimed"], fixes["animal"]))
    return sorted(catalogue.load_names(source.db, source.population.id, keys.tolist()).values())


def _alerts(source: Results, key: int) -> list[ChartData]:
    table = alert_tables.alerts
    own = select(table).where(table.c.population == source.population.id, table.c.animal == key, ~table.c.withdrawn)
    newest = own.order_by(table.c.closed.desc(), table.c.opened.desc(), table.c.id).limit(MOST_ALERTS)
    return alerts.describe(source.db, source.population.id, source.db.execute(newest).mappings().all())
