"""The routes that take records. None answers 2xx before its records are stored."""

import asyncio
from collections.abc import Callable, Mapping, Sized
from functools import partial
from typing import Annotated, Any, TypeVar
from urllib.parse import parse_qsl

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel

from ethostream.services.api.access import Feeding, Running
from ethostream.services.api.limits import LONGEST_LIST
from ethostream.services.base.errors import UnavailableError
from ethostream.services.inputs.records.arrivals import Arrivals, Translator, parse_json
from ethostream.services.inputs.records.gateway import ANSWER_WITHIN_S, Submission
from ethostream.services.inputs.records.items import ITEMS
from ethostream.services.inputs.webhooks import lorawan, traccar
from ethostream.streams.core.records import RECORD_STREAMS, RecordStream
from ethostream.streams.store.database import PopulationHandle

router = APIRouter(prefix="/api/v1/populations/{name}", tags=["ingest"])

SHORT_MESSAGE = 8192

Result = TypeVar("Result")


class Refusal(BaseModel):
    index: int
    reason: str


class Receipt(BaseModel):
    accepted: int
    rejected: list[Refusal]


def _check_items(kind: RecordStream, body: bytes, live: bool) -> tuple[Submission, Receipt]:
    try:
        given = parse_json(body)
    except ValueError as error:
        raise HTTPException(400, str(error)) from None
    items = given if isinstance(given, list) else [given]
    if len(items) > LONGEST_LIST:
        raise HTTPException(413, f"the list has more than {LONGEST_LIST:,} items")
    arrivals = Arrivals("API", live=live)
    rejected = [Refusal(index=index, reason=reason) for index, reason in arrivals.add_all(kind, items).items()]
    return arrivals.submission(), Receipt(accepted=len(items) - len(rejected), rejected=rejected)


def _route_for(kind: RecordStream) -> Callable[..., Any]:
    async def take(
        request: Request,
        response: Response,
        handle: Feeding,
        service: Running,
        history: Annotated[bool, Query(description="These are old records, whose dates must be left alone")] = False,
        number: Annotated[int | None, Query(alias="import", ge=1, lt=2**62, description="From POST /imports")] = None,
    ) -> Receipt:
        """Takes one object or a list. A bad item is listed as rejected, and the others are kept."""
        body = await request.body()
        submission, receipt = await _checked(body, partial(_check_items, kind, body, not history))
        if history or number:
            await run_in_threadpool(_store_history, service, handle, submission._replace(imported_by=number))
        else:
            await _store(service, handle, submission)
        response.status_code = 422 if receipt.rejected and not receipt.accepted else 200
        return receipt

    return take


for stream, kind in RECORD_STREAMS.items():
    one = ITEMS[stream].model_json_schema()
    body = {"content": {"application/json": {"schema": {"oneOf": [one, {"type": "array", "items": one}]}}}}
    router.post(f"/{stream}", name=f"add {stream}", openapi_extra={"requestBody": body})(_route_for(kind))


@router.post("/things-stack")
async def things_stack_webhook(request: Request, handle: Feeding, service: Running) -> Response:
    translate = partial(lorawan.things_stack, service.trackers)
    return await _take(service, handle, "The Things Stack", translate, await request.body())


@router.post("/chirpstack")
async def chirpstack_webhook(request: Request, handle: Feeding, service: Running, event: str = "up") -> Response:
    """Events other than uplinks are passed over."""
    if "octet-stream" in request.headers.get("Content-Type", ""):
        raise HTTPException(415, "set the integration's payload encoding to JSON")
    if event != "up":
        return Response()
    translate = partial(lorawan.chirpstack, service.trackers)
    return await _take(service, handle, "ChirpStack", translate, await request.body())


@router.post("/traccar")
async def traccar_forwarding(request: Request, handle: Feeding, service: Running) -> Response:
    return await _take(service, handle, "Traccar", traccar.forwarded, await request.body())


@router.get("/osmand", operation_id="osmand_get")
@router.post("/osmand")
async def osmand(request: Request, handle: Feeding, service: Running) -> Response:
    """The OsmAnd protocol: parameters in the URL or a form, or JSON."""
    body = await request.body()
    if body and "json" in request.headers.get("Content-Type", ""):
        return await _take(service, handle, "OsmAnd", traccar.osmand_json, body)
    query = dict(parse_qsl(body.decode(errors="replace"))) | dict(request.query_params)
    query.pop("token", None)
    return await _take(service, handle, "OsmAnd", traccar.osmand_query, query)


async def _take(
    service: Running, handle: PopulationHandle, source: str, translate: Translator, message: bytes | Mapping[str, Any]
) -> Response:
    """The answer has no body, which an OsmAnd client would take for a command."""
    arrivals = Arrivals(source)
    # A message that is listed with its reason has been taken: a sender that retried it would never get past it.
    await _checked(message, partial(arrivals.add_message, translate, message))
    await _store(service, handle, arrivals.submission())
    return Response()


async def _checked(message: Sized, check: Callable[[], Result]) -> Result:
    """Check a long message in a thread. For a short one, the hand-over would cost more than the check."""
    return check() if len(message) <= SHORT_MESSAGE else await run_in_threadpool(check)


def _store_history(service: Running, handle: PopulationHandle, submission: Submission) -> None:
    if submission.imported_by:
        with handle.reading() as population:
            population.imports.require_standing(submission.imported_by)
    service.gateway.accept(handle.id, submission)


async def _store(service: Running, handle: PopulationHandle, submission: Submission) -> None:
    stored = asyncio.wrap_future(service.gateway.offer(handle.id, submission))
    stored.add_done_callback(asyncio.Future.exception)
    await asyncio.wait([stored], timeout=ANSWER_WITHIN_S)
    if not stored.done():
        raise UnavailableError("storing takes too long")
    stored.result()
