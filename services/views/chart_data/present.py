"""Every animal as it is now, column by column, so that a large herd is cheap to ask for again and again."""

import numpy as np
from sqlalchemy import func, select

from ethostream.services.pipeline.smoother import POSITIONS
from ethostream.services.results import roster
from ethostream.services.results.budgets import budgeted_streams
from ethostream.services.results.source import Results
from ethostream.services.views.chart_data.columns import ChartData, evenly, likeliest, moments, numbers
from ethostream.streams.core.rows import EARLIEST, Column, Rows, join
from ethostream.streams.core.stage import INTAKE
from ethostream.streams.store import catalogue, progress, registry, schema
from ethostream.streams.store.alert_tables import alerts
from ethostream.streams.store.database import load_number
from ethostream.streams.store.progress import Progress
from ethostream.streams.store.series import Series

ANIMALS_A_QUERY = 5000
MOST_TRAILED, TRAIL_POINTS = 300, 24


def snapshot(source: Results, after_turn: int, now: int) -> ChartData:
    """All animals, or those that have changed after a turn.

    `generation` changes with zones, groups, deployments and fates, and `news` with alerts and patterns.
    """
    db, population = source.db, source.population.id
    turn = load_number(db, "turn")
    if after_turn:
        changed = progress.changed_animals(db, population, after_turn) if turn > after_turn else []
        names = catalogue.load_names(db, population, changed if len(changed) < ANIMALS_A_QUERY else None)
        names = {key: names[key] for key in changed}
    else:
        names = roster.animals_in_order(db, population)
    newest_event = db.scalar(select(func.max(schema.events.c.id)).where(schema.events.c.population == population))
    acknowledged = db.scalar(select(func.max(alerts.c.acknowledged)).where(alerts.c.population == population))
    return {
        "now": now // 1000,
        "turn": turn,
        "generation": catalogue.generation(db, population).changes,
        "news": f"{newest_event} {acknowledged}",
        "animals": _columns(source, names, now, described=not after_turn),
    }


def trails(source: Results) -> ChartData:
    """The way that each animal has just come, as `[lon, lat, time]`. A large population's would only be clutter."""
    db, population, length = source.db, source.population.id, source.profile.quiet_after // 4
    heard, found = Progress(db, population, INTAKE).everyone(), []
    for key, until in heard[["animal", "until"]].tolist() if len(heard) <= MOST_TRAILED else ():
        rows = Series(db, population, POSITIONS).read(key, until - length)
        rows = rows[evenly(len(rows), TRAIL_POINTS)]
        points = zip(numbers(rows["lon"]), numbers(rows["lat"]), moments(rows["time"]), strict=True)
        found.append([source.names[key], list(points)])
    return {"length": length // 1000, "trails": found}


def _columns(source: Results, names: dict[int, str], now: int, described: bool) -> ChartData:
    keys = np.sort(np.array(list(names), np.int64))
    positions = _latest(source, POSITIONS.name, keys)
    times = _spread(positions, positions["time"], keys, EARLIEST)
    columns: ChartData = {
        "name": [names[key] for key in keys.tolist()],
        "heard": moments(Progress(source.db, source.population.id, INTAKE).load(keys)["until"]),
        "time": moments(times),
        **{name: numbers(_spread(positions, positions[name], keys, np.nan)) for name in ("lon", "lat")},
        "radius95_m": numbers(_spread(positions, positions["radius95_m"], keys, np.nan), 0),
    }
    for stream in budgeted_streams(source):
        rows = _latest(source, stream.name, keys[times >= now - source.profile.quiet_after])
        columns[stream.name] = _spread(rows, likeliest(rows), keys, -1).tolist()
        columns[f"{stream.name}_chance"] = numbers(_spread(rows, rows["chances"].max(axis=1), keys, np.nan), 2)
    if described:
        groups, fates = roster.groups_at(source, now), registry.load_fates(source.db, source.population.id)
        columns["group"] = [groups.get(key) for key in keys.tolist()]
        columns["fate"] = [fates[key].fate if key in fates else None for key in keys.tolist()]
    return columns


def _latest(source: Results, kind: str, keys: Column) -> Rows:
    return join(
        [roster.latest_rows(source, kind, some) for some in np.array_split(keys, len(keys) // ANIMALS_A_QUERY + 1)]
    )


def _spread(rows: Rows, values: Column, keys: Column, missing: float) -> Column:
    spread = np.full(len(keys), missing)
    spread[np.searchsorted(keys, rows["animal"])] = values
    return spread
