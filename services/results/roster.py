"""A population's animals, each with what is known of it now."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sqlalchemy import Connection, Select, exists, select

from ethostream.services.base.clock import format_time
from ethostream.services.base.formats import to_json_lines
from ethostream.services.results.source import Results
from ethostream.services.results.timelines import TIMELINES
from ethostream.streams.core.rows import EARLIEST, Column, Rows, join, last_times, take
from ethostream.streams.core.stage import INTAKE
from ethostream.streams.runtime.provisional import with_finality
from ethostream.streams.store import catalogue, registry, schema
from ethostream.streams.store.progress import Progress
from ethostream.streams.store.series import Series

LATEST_OF = {"position": "positions", "behaviour": "behaviour", "state": "states"}


def animals_in_order(db: Connection, population: int, after: str = "", limit: int | None = None) -> dict[int, str]:
    """By name: those that have sent a fix or a sign of life, and those that someone has described."""
    query = _animals(population).where(schema.names.c.name > after).order_by(schema.names.c.name)
    return {row.key: row.name for row in db.execute(query.limit(limit))}


def is_known(db: Connection, population: int, name: str) -> bool:
    return db.execute(_animals(population).where(schema.names.c.name == name)).first() is not None


def _animals(population: int) -> Select[int, str]:
    names, heads, animals = schema.names, schema.heads, schema.animals
    own_head = (heads.c.population == population, heads.c.stage == INTAKE, heads.c.animal == names.c.key)
    heard = exists().where(*own_head, heads.c.until > EARLIEST)
    described = exists().where(animals.c.population == population, animals.c.animal == names.c.key)
    return select(names.c.key, names.c.name).where(names.c.population == population, heard | described)


def groups_at(source: Results, time: int) -> dict[int, str]:
    memberships = registry.load_memberships(source.db, source.population.id)
    return {each.animal: each.group for each in memberships if each.start <= time < each.end}


def describe(source: Results, animals: Sequence[int], now: int) -> list[dict[str, Any]]:
    db, population, keys = source.db, source.population.id, np.sort(np.array(animals, np.int64))
    names = catalogue.load_names(db, population, animals)
    attributes, fates = registry.load_attributes(db, population), registry.load_fates(db, population)
    groups = groups_at(source, now)
    heard = dict(Progress(db, population, INTAKE).load(keys)[["animal", "until"]].tolist())
    latest = {field: _latest(source, stream, keys, names) for field, stream in LATEST_OF.items()}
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


def _latest(source: Results, kind: str, animals: Column, names: Mapping[int, str]) -> dict[str, Any]:
    table = TIMELINES[kind].frame(latest_rows(source, kind, animals), names, source.profile)
    return {row.pop("animal"): row for row in map(json.loads, to_json_lines(table))}


def latest_rows(source: Results, kind: str, animals: Column) -> Rows:
    """Each animal's provisional row; or, once a tick has ended its track, its last final one."""
    stage, stream, _ = TIMELINES[kind]
    if stage not in source.plan.stages:
        return with_finality(stream, stream.blank(), stream.blank())
    table, series = Progress(source.db, source.population.id, stage), Series(source.db, source.population.id, stream)
    heads, rows = table.load(animals), table.latest(stream, animals.tolist())
    starts = np.column_stack([animals, last_times(rows, animals, heads["written"])])[heads["finished"]]
    final = join([stream.blank(), *(series.read(*start) for start in starts.tolist())])
    return with_finality(stream, final, take(rows, ~np.isin(rows["animal"], starts[:, 0])))
