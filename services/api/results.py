"""The routes that give results. A page's `next` is the address of the one after it."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
import polars as pl
from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from pydantic import BaseModel

from ethostream.models.parameters import Duration
from ethostream.services.api.access import Viewing
from ethostream.services.api.limits import PageSize
from ethostream.services.base import clock
from ethostream.services.base.clock import Time
from ethostream.services.base.formats import to_json_lines
from ethostream.services.pipeline.topology import RESULT_TABLES
from ethostream.services.results import budgets, patterns, roster
from ethostream.services.results.records import record_frame
from ethostream.services.results.source import StoredResults
from ethostream.services.results.stage_tables import stage_frame
from ethostream.streams.core.records import RECORD_STREAMS
from ethostream.streams.core.rows import EARLIEST, LATEST, key_of, with_finality
from ethostream.streams.runtime.provisional import provisional_rows

router = APIRouter(prefix="/api/v1/populations/{name}", tags=["results"])

if TYPE_CHECKING:
    RowKind = str
else:
    RowKind = Literal[(*RESULT_TABLES, *RECORD_STREAMS)]
Number = Annotated[int, Query(ge=0, lt=2**62)]


class Page(BaseModel):
    items: list[dict[str, Any]]
    next: str | None


def _source(handle: Viewing) -> Iterator[StoredResults]:
    with handle.reading() as population:
        yield StoredResults(population)


def _period(since: Time | None = None, until: Time | None = None) -> tuple[int, int]:
    return EARLIEST if since is None else since, LATEST if until is None else until


Stored = Annotated[StoredResults, Depends(_source)]
Period = Annotated[tuple[int, int], Depends(_period)]


def page(request: Request, items: list[dict[str, Any]] | pl.DataFrame, more: bool, **cursor: object) -> Page:
    rows = items if isinstance(items, list) else list(map(json.loads, to_json_lines(items)))
    following = request.url.include_query_params(**cursor)
    return Page(items=rows, next=f"{following.path}?{following.query}" if more else None)


@router.get("/animals")
def latest_of_each_animal(request: Request, source: Stored, after: str = "", limit: PageSize = 1000) -> Page:
    """By name, each with its group, attributes, fate, and newest position, behaviour and state."""
    names = source.population.animals.in_order(after, limit)
    described = roster.describe(source, list(names), clock.now())
    return page(request, described, len(names) == limit, after=described[-1]["animal"] if described else "")


@router.get("/budgets")
def time_budgets(
    request: Request,
    source: Stored,
    period: Period,
    every: Annotated[
        Duration | None,
        Query(
            description='Cut the time into periods of this length, such as "1 d". '
            f"All animals together may have {budgets.MOST_PERIODS:,}."
        ),
    ] = None,
    by: Annotated[str | None, Query(description="An attribute, to take the place of the groups")] = None,
    offset: Number = 0,
    limit: PageSize = 1000,
) -> Page:
    """The rows of budgets.csv, for a period."""
    table = budgets.table(source, *period, every, by)
    return page(request, table.slice(offset, limit), offset + limit < len(table), offset=offset + limit)


@router.get("/patterns")
def current_patterns(request: Request, source: Stored, offset: Number = 0, limit: PageSize = 1000) -> Response:
    """The features of patterns.geojson, as a FeatureCollection that has a `next`."""
    found = json.loads(patterns.geojson(source))
    one = page(
        request,
        found["features"][offset : offset + limit],
        offset + limit < len(found["features"]),
        offset=offset + limit,
    )
    return Response(json.dumps(found | {"features": one.items, "next": one.next}), media_type="application/geo+json")


@router.get("/rejected")
def rejected_records(request: Request, source: Stored, after: Number = 0, limit: PageSize = 1000) -> Page:
    """In the order of their arrival."""
    found = source.population.rejections.after(after, limit)
    items = [each._asdict() | {"received": clock.format_time(each.received)} for each in found]
    return page(request, items, len(items) == limit, after=items[-1]["id"] if items else 0)


@router.get("/{kind}")
def one_animals_rows(
    request: Request, source: Stored, kind: RowKind, animal: str, period: Period, limit: PageSize = 1000
) -> Page:
    """Results, with the columns of their files, or records as they came in. They start from `since` up to `until`."""
    key, population, (since, until) = key_of(animal), source.population, period
    if not population.names.has(animal):
        raise HTTPException(404, "there is no such animal")
    if (declared := RESULT_TABLES.get(kind)) and declared not in source.tables:
        raise HTTPException(404, f"this population's profile gives no {kind}")

    stream = declared.stream if declared else RECORD_STREAMS[kind]
    rows = population.series(stream).read(key, since, until - 1, limit)
    more, pending = len(rows) >= limit, rows[:0]
    if declared:
        if not more:
            pending = provisional_rows(population, source.plan.leading_to(stream), np.array([key]))[kind]
            pending = pending[(pending["time"] >= since) & (pending["time"] < until)]
        table = stage_frame(declared, with_finality(stream, rows, pending), {key: animal}, source.profile)
    else:
        names = population.names.of([key, *np.unique(rows["device"]).tolist()])
        table = record_frame(RECORD_STREAMS[kind], rows, names)
    return page(request, table, more, since=clock.format_time(int(rows["time"][-1]) + 1) if more else "")
