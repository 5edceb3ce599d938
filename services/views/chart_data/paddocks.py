"""How much each paddock has been used of late, and how long it has rested."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import shapely

from ethostream.models.parameters import DAY
from ethostream.services.base import clock
from ethostream.services.base.wording import counted
from ethostream.services.pipeline.classifier import BEHAVIOUR
from ethostream.services.pipeline.smoother import POSITIONS
from ethostream.services.results import zone_use
from ethostream.services.results.source import StoredResults
from ethostream.services.views.chart_data.columns import ChartData
from ethostream.streams.core.rows import EARLIEST, LATEST
from ethostream.streams.core.stage import INTAKE

MOST_DAYS, MOST_ROWS, WEEK_DAYS, PACED_ANIMALS = 90, 1_000_000, 7, 10
LEAST_STAY_H = 2
"""A day is one of use if those that came stayed this long on average. Stray fixes and a walk through are not."""


def recent_use(source: StoredResults, now: int) -> ChartData:
    """The use of the ground within the present paddocks, whenever they were drawn, up to the newest record."""
    population = source.population
    present = (zone for zone in population.zones.all() if zone.kind == "keep-in" and zone.start <= now < zone.end)
    zones = [zone._replace(start=EARLIEST, end=LATEST) for zone in present]
    progress = population.progress(INTAKE).everyone()
    until = min(int(progress["until"].max(initial=EARLIEST)), now)
    heard = np.sort(progress["animal"][progress["until"] > until - MOST_DAYS * DAY])
    if not zones or until == EARLIEST or not (days := _affordable_days(source, progress, len(heard))):
        return {"until": None, "zones": []}
    positions = population.rows(POSITIONS, until - days * DAY, heard)
    if not len(positions):
        return {"until": None, "zones": []}
    intervals = population.rows(BEHAVIOUR, until - days * DAY, heard) if source.profile.classifier else None
    table, found = zone_use.table(positions, intervals, zones, []), []
    for name, zone in {zone.name: zone for zone in zones}.items():
        ahead = zone_use.ahead_of(shapely.from_wkb(zone.shape))
        first, last = (clock.to_datetime(int(time) + ahead).date() for time in (positions["time"].min(), until))
        found.append({"zone": name} | _use(table.filter(zone=name), first, last))
    return {"until": until // 1000, "zones": found}


def _affordable_days(source: StoredResults, progress: np.ndarray, animals: int) -> int:
    """As many as can be read in a second or two, which for a very large herd is none."""
    series = source.population.series(POSITIONS)
    newest = progress[np.argsort(-progress["until"], kind="stable")[:PACED_ANIMALS]]
    a_day = np.mean([len(series.read(key, until - DAY)) for key, until in newest[["animal", "until"]].tolist()])
    return min(int(MOST_ROWS / max(float(a_day) * animals, 1)), MOST_DAYS)


def _use(days: pl.DataFrame, first: date, last: date) -> ChartData:
    used = days.filter(pl.col("animal_h") >= LEAST_STAY_H * pl.col("animals"))
    week = used.filter(pl.col("date") > last - timedelta(WEEK_DAYS))
    rest_days = (last - max(used["date"], default=first)).days
    # Today may be too young to count as a day of use.
    in_use = len(used) > 0 and (rest_days == 0 or (rest_days == 1 and last in days["date"].to_list()))
    if in_use:
        state = "in use"
    elif len(used):
        state = f"rested {counted(rest_days, 'day')}"
    else:
        state = f"unused for {counted(rest_days, 'day')} or more" if rest_days else "not used yet"
    animal_days = float(week["animal_h"].sum()) / 24
    amount = f"; {animal_days:,.{int(animal_days < 10)}f} animal-days in the last week" if len(week) else ""
    return {"in_use": in_use, "rest_days": 0 if in_use else rest_days, "state": state, "words": state + amount}
