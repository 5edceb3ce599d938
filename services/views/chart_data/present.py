"""Every animal as it is now, column by column, so that a large herd is cheap to ask for again and again."""

import numpy as np

from ethostream.models.alerts.kinds import KIND_NAMES, NO_FIX
from ethostream.models.parameters import DAY, MINUTE
from ethostream.services.pipeline.alerts.alert_json import alerts_as_json
from ethostream.services.pipeline.smoother import POSITIONS
from ethostream.services.pipeline.watch import TRANSITIONS, WATCH
from ethostream.services.populations.alerts import list_mutes
from ethostream.services.results import roster
from ethostream.services.results.budgets import budgeted_streams
from ethostream.services.results.source import StoredResults
from ethostream.services.views.chart_data.columns import ChartData, evenly, likeliest, moments, numbers
from ethostream.streams.core.rows import EARLIEST, LATEST, Column, Rows, Stream, join
from ethostream.streams.core.stage import INTAKE
from ethostream.streams.store.population import PopulationStore

ANIMALS_A_QUERY = 5000
MOST_TRAILED, TRAIL_POINTS = 300, 24
MOST_OPEN, MOST_ENDED, ENDED_SHOWN_FOR, URGENT_SHOWN_FOR = 10_000, 200, DAY, 3 * DAY


def snapshot(source: StoredResults, after: int, now: int) -> ChartData:
    """All animals, or those that have changed after the `sequence` number of an earlier answer.

    `generation` changes with zones, groups, deployments and fates, and `news` with alerts, mutes and patterns.
    """
    population = source.population
    names = population.names.of(population.changed_animals(after)) if after else population.animals.in_order()
    return {
        "now": now // 1000,
        "turn": population.sequence(),
        "generation": population.generation().changes,
        "news": population.events.last_id(),
        "animals": _columns(source, names, now, described=not after),
    }


def alerts(population: PopulationStore, now: int) -> ChartData:
    """An urgent alert can open and close between two looks, so those that have ended stay at hand for longer."""
    found = population.alerts.closed_since(now - URGENT_SHOWN_FOR)
    ended = [each for each in found if not each.is_open and (each.urgent or each.closed >= now - ENDED_SHOWN_FOR)]
    return {
        "open": alerts_as_json(population, [each for each in found if each.is_open][:MOST_OPEN]),
        "ended": alerts_as_json(population, ended[:MOST_ENDED]),
        "mutes": list_mutes(population),
    }


def trails(source: StoredResults) -> ChartData:
    """The way that each animal has just come, as `[lon, lat, time]`. A large population's would only be clutter."""
    population, length = source.population, source.profile.quiet_after // 4
    heard, found = population.progress(INTAKE).everyone(), []
    for key, until in heard[["animal", "until"]].tolist() if len(heard) <= MOST_TRAILED else ():
        rows = population.series(POSITIONS).read(key, until - length)
        rows = rows[~np.isnan(rows["lon"])]
        rows = rows[evenly(len(rows), TRAIL_POINTS)]
        points = zip(numbers(rows["lon"]), numbers(rows["lat"]), moments(rows["time"]), strict=True)
        found.append([source.names[key], list(points)])
    return {"length": length // 1000, "trails": found}


def _columns(source: StoredResults, names: dict[int, str], now: int, described: bool) -> ChartData:
    keys = np.sort(np.array(list(names), np.int64))
    positions = _latest(source, POSITIONS, keys)
    times = _spread(positions, positions["time"], keys, EARLIEST)
    # A repeated position is no fix, and says nothing of what the animal does.
    fixless = sorted(source.population.alerts.animals_with_open(KIND_NAMES[NO_FIX]) & names.keys())
    standings = source.population.latest(WATCH, TRANSITIONS, fixless)
    standings = standings[standings["fixed"] > 0]
    last_new = _spread(standings, standings["fixed"], keys, LATEST)
    times, current = np.minimum(times, last_new), (times >= now - source.profile.quiet_after) & (last_new == LATEST)
    columns: ChartData = {
        "name": [names[key] for key in keys.tolist()],
        "heard": moments(source.population.progress(INTAKE).load(keys)["until"]),
        "time": moments(times),
        **{name: numbers(_spread(positions, positions[name], keys, np.nan)) for name in ("lon", "lat")},
        "radius95_m": numbers(_spread(positions, positions["radius95_m"], keys, np.nan), 0),
    }
    for stream in budgeted_streams(source):
        rows = _latest(source, stream, keys[current | np.isin(keys, source.sensed)])
        rows = rows[np.isin(rows["animal"], keys[current]) | (rows["end"] >= now - source.profile.quiet_after)]
        columns[stream.name] = _spread(rows, likeliest(rows), keys, -1).tolist()
        columns[f"{stream.name}_chance"] = numbers(_spread(rows, rows["chances"].max(axis=1), keys, np.nan), 2)
        behind = np.maximum(times[np.searchsorted(keys, rows["animal"])], rows["end"]) - rows["end"]
        columns[f"{stream.name}_behind_min"] = _spread(rows, behind // MINUTE, keys, 0).tolist()
    if described:
        groups, fates = roster.groups_at(source, now), source.population.animals.fates()
        columns["group"] = [groups.get(key) for key in keys.tolist()]
        columns["fate"] = [
            fates[key].fate if key in fates and fates[key].time <= now else None for key in keys.tolist()
        ]
    return columns


def _latest(source: StoredResults, stream: Stream, keys: Column) -> Rows:
    return join(
        [roster.latest_rows(source, stream, some) for some in np.array_split(keys, len(keys) // ANIMALS_A_QUERY + 1)]
    )


def _spread(rows: Rows, values: Column, keys: Column, missing: float) -> Column:
    spread = np.full(len(keys), missing)
    spread[np.searchsorted(keys, rows["animal"])] = values
    return spread
