"""The live stream of server-sent events."""

import asyncio
import json
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Header
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse, ServerSentEvent

from ethostream.services.api.access import AnyToken, Running, Viewing
from ethostream.services.base import clock
from ethostream.services.results import roster
from ethostream.services.results.events import event_json
from ethostream.services.results.source import StoredResults
from ethostream.streams.store.database import PopulationHandle
from ethostream.streams.store.tokens import Grant

router = APIRouter(prefix="/api/v1/populations/{name}", tags=["results"])

POLL_S = 0.5
ANIMALS_A_QUERY = 5000

Cursor = tuple[int, int]
"""The last sequence number of provisional rows, and the last logged event, that the listener has had."""


@router.get("/events", response_class=EventSourceResponse)
async def live_events(
    handle: Viewing,
    grant: AnyToken,
    service: Running,
    last_event_id: Annotated[str | None, Header(pattern=r"^\d{1,18}-\d{1,18}$")] = None,
) -> AsyncIterator[ServerSentEvent]:
    """An `animal` event, shaped as in /animals, when an animal's estimates change; and the population's own events."""
    sequence, _, event = (last_event_id or "").partition("-")
    cursor = (int(sequence), int(event)) if last_event_id else None
    while not service.stopping:
        news, cursor = await run_in_threadpool(_news, handle, grant, cursor)
        if cursor is None:
            return
        for each in news:
            yield each
        await asyncio.sleep(POLL_S)


def _news(handle: PopulationHandle, grant: Grant, cursor: Cursor | None) -> tuple[list[ServerSentEvent], Cursor | None]:
    """The cursor is None once the token has been revoked."""
    with handle.store.reading() as db:
        if grant not in db.tokens.all():
            return [], None
        population = db.population(handle.id)
        sequence = population.sequence()
        if cursor is None:
            newest = population.events.last_id()
            return [ServerSentEvent(event="ready", raw_data="{}", id=f"{sequence}-{newest}")], (sequence, newest)
        changed = population.changed_animals(cursor[0])
        logged, news = population.events.after(cursor[1]), []
        for start in range(0, len(changed), ANIMALS_A_QUERY):
            described = roster.describe(
                StoredResults(population), changed[start : start + ANIMALS_A_QUERY], clock.now()
            )
            news += [ServerSentEvent(event="animal", raw_data=json.dumps(each)) for each in described]
    news += [ServerSentEvent(event=each.kind, raw_data=json.dumps(event_json(each))) for each in logged]
    cursor = sequence, logged[-1].id if logged else cursor[1]
    if news:
        news[-1].id = f"{cursor[0]}-{cursor[1]}"
    return news, cursor
