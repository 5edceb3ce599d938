"""A population's animals, each with what is known of it now."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ethostream.services.base.clock import format_time
from ethostream.services.base.formats import to_json_lines
from ethostream.services.pipeline.classifier import BEHAVIOUR
from ethostream.services.pipeline.declaration import ResultTable
from ethostream.services.pipeline.motion import MOTION_SENSOR, WINDOWS
from ethostream.services.pipeline.topology import RESULT_TABLES
from ethostream.services.results.source import StoredResults
from ethostream.services.results.stage_tables import stage_frame
from ethostream.streams.core.rows import (
    EARLIEST,
    Column,
    Rows,
    Stream,
    in_order,
    join,
    last_times,
    spread,
    take,
    with_finality,
)
from ethostream.streams.core.stage import INTAKE


def groups_at(source: StoredResults, time: int, animals: Sequence[int] | None = None) -> dict[int, str]:
    memberships = source.population.animals.memberships(animals)
    return {each.animal: each.group for each in memberships if each.start <= time < each.end}


def describe(source: StoredResults, animals: Sequence[int], now: int) -> list[dict[str, Any]]:
    population, keys = source.population, np.sort(np.array(animals, np.int64))
    names = population.names.of(animals)
    attributes, fates = population.animals.attributes(animals), population.animals.fates()
    groups = groups_at(source, now, animals)
    heard = dict(population.progress(INTAKE).load(keys)[["animal", "until"]].tolist())
    latest = {each.latest_as: _latest(source, each, keys, names) for each in RESULT_TABLES.values() if each.latest_as}
    return [
        {
            "animal": names[key],
            "group": groups.get(key),
            "attributes": attributes.get(key, {}),
            "fate": {"fate": fates[key].fate, "time": format_time(fates[key].time)} if key in fates else None,
            "last_heard": format_time(heard[key]),
            **{field: rows.get(names[key]) for field, rows in latest.items()},
        }
        for key in animals
    ]


def _latest(source: StoredResults, table: ResultTable, animals: Column, names: Mapping[int, str]) -> dict[str, Any]:
    frame = stage_frame(table, latest_rows(source, table.stream, animals), names, source.profile)
    return {row.pop("animal"): row for row in map(json.loads, to_json_lines(frame))}


def latest_rows(source: StoredResults, stream: Stream, animals: Column) -> Rows:
    """Each animal's provisional row; or, once a tick has ended its track, its last final one."""
    if not (stage := source.writers.get(stream.name)):
        return with_finality(stream, stream.blank(), stream.blank())
    population = source.population
    progress, rows = population.progress(stage).load(animals), population.latest(stage, stream, animals.tolist())
    series = population.series(stream)
    starts = np.column_stack([animals, last_times(rows, animals, progress["written"])])[progress["finished"]]
    final = join([stream.blank(), *(series.read(*start) for start in starts.tolist())])
    latest = with_finality(stream, final, take(rows, ~np.isin(rows["animal"], starts[:, 0])))
    return _or_newest_windows(source, latest, animals) if stream is BEHAVIOUR and len(source.sensed) else latest


def _or_newest_windows(source: StoredResults, intervals: Rows, animals: Column) -> Rows:
    """An animal's newest window takes the place of its newest interval, which knows nothing of the sensor."""
    progress = source.population.progress(MOTION_SENSOR).known(animals)
    progress = progress[progress["written"] > EARLIEST]
    if not len(progress):
        return intervals
    windows = source.population.series(WINDOWS).read_each(
        progress["animal"].copy(), progress["written"], progress["written"]
    )
    starts = last_times(intervals, animals, np.full(len(animals), EARLIEST))
    windows = take(windows, (windows["end"] > spread(starts, animals, windows)) & ~np.isnan(windows["chances"][:, 0]))
    others = take(intervals, ~np.isin(intervals["animal"], windows["animal"]))
    return in_order(join([others, Stream(BEHAVIOUR.name, intervals.dtype).adopt(windows)]))
