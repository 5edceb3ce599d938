"""The routes that take records. None answers 2xx before its records are stored."""

from collections.abc import Callable, Mapping, Sized
from functools import partial
from typing import Annotated, Any, TypeVar
from urllib.parse import parse_qsl

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel

from ethostream.services.api.access import FEEDING_IN_OPENAPI, feeding
from ethostream.services.api.limits import LONGEST_LIST
from ethostream.services.inputs.records.arrivals import Arrivals, Translator, parse_json
from ethostream.services.inputs.records.gateway import Gateway
from ethostream.services.inputs.records.items import ITEMS
from ethostream.services.inputs.webhooks import lorawan, traccar
from ethostream.streams.core.records import RECORD_STREAMS, RecordStream
from ethostream.streams.store.database import PopulationHandle

router = APIRouter(prefix="/api/v1/populations/{name}", tags=["ingest"])

SHORT_MESSAGE = 65_536

Result = TypeVar("Result")


class Refusal(BaseModel):
    index: int
    reason: str


class Receipt(BaseModel):
    accepted: int
    rejected: list[Refusal]


def _check_items(kind: RecordStream, body: bytes, live: bool) -> tuple[Arrivals, Receipt]:
    try:
        given = parse_json(body)
    except ValueError as error:
        raise HTTPException(400, str(error)) from None
    items = given if isinstance(given, list) else [given]
    if len(items) > LONGEST_LIST:
        raise HTTPException(413, f"the list has more than {LONGEST_LIST:,} items")
    arrivals = Arrivals("API", live=live)
    rejected = [Refusal(index=index, reason=reason) for index, reason in arrivals.add_all(kind, items).items()]
    return arrivals, Receipt(accepted=len(items) - len(rejected), rejected=rejected)


def _route_for(kind: RecordStream) -> Callable[..., Any]:
    async def take(
        request: Request,
        response: Response,
        history: Annotated[bool, Query(description="These are old records, whose dates must be left alone")] = False,
        number: Annotated[int | None, Query(alias="import", ge=1, lt=2**62, description="From POST /imports")] = None,
    ) -> Receipt:
        """Takes one object or a list. A bad item is listed as rejected, and the others are kept."""
        handle, body = await feeding(request), await request.body()
        arrivals, receipt = await _checked(body, partial(_check_items, kind, body, not history))
        if history or number:
            await run_in_threadpool(_store_history, request.app.state.service.gateway, handle, arrivals, number)
        else:
            await request.app.state.gathering.store(handle.id, arrivals, len(body) > SHORT_MESSAGE)
        response.status_code = 422 if receipt.rejected and not receipt.accepted else 200
        return receipt

    return take


for stream, kind in RECORD_STREAMS.items():
    one = ITEMS[stream].model_json_schema()
    body = {"content": {"application/json": {"schema": {"oneOf": [one, {"type": "array", "items": one}]}}}}
    router.post(f"/{stream}", name=f"add {stream}", openapi_extra=FEEDING_IN_OPENAPI | {"requestBody": body})(
        _route_for(kind)
    )


@router.post("/things-stack", openapi_extra=FEEDING_IN_OPENAPI)
async def things_stack_webhook(request: Request) -> Response:
    handle, translate = await feeding(request), partial(lorawan.things_stack, request.app.state.service.trackers)
    return await _take(request, handle, "The Things Stack", translate, await request.body())


@router.post("/chirpstack", openapi_extra=FEEDING_IN_OPENAPI)
async def chirpstack_webhook(request: Request) -> Response:
    """A message whose `event` in the URL is other than `up` is passed over."""
    handle, translate = await feeding(request), partial(lorawan.chirpstack, request.app.state.service.trackers)
    if "octet-stream" in request.headers.get("Content-Type", ""):
        raise HTTPException(415, "set the integration's payload encoding to JSON")
    if request.query_params.get("event", "up") != "up":
        return Response()
    return await _take(request, handle, "ChirpStack", translate, await request.body())


@router.post("/traccar", openapi_extra=FEEDING_IN_OPENAPI)
async def traccar_forwarding(request: Request) -> Response:
    return await _take(request, await feeding(request), "Traccar", traccar.forwarded, await request.body())


@router.get("/osmand", operation_id="osmand_get", openapi_extra=FEEDING_IN_OPENAPI)
@router.post("/osmand", openapi_extra=FEEDING_IN_OPENAPI)
async def osmand(request: Request) -> Response:
    """The OsmAnd protocol: parameters in the URL or a form, or JSON."""
    handle, body = await feeding(request), await request.body()
    if body and "json" in request.headers.get("Content-Type", ""):
        return await _take(request, handle, "OsmAnd", traccar.osmand_json, body)
    query = dict(parse_qsl(body.decode(errors="replace"))) | dict(request.query_params)
    query.pop("token", None)
    return await _take(request, handle, "OsmAnd", traccar.osmand_query, query)


async def _take(
    request: Request, handle: PopulationHandle, source: str, translate: Translator, message: bytes | Mapping[str, Any]
) -> Response:
    """The answer has no body, which an OsmAnd client would take for a command."""
    arrivals = Arrivals(source)
    # A message that is listed with its reason has been taken: a sender that retried it would never get past it.
    await _checked(message, partial(arrivals.add_message, translate, message))
    await request.app.state.gathering.store(handle.id, arrivals)
    return Response()


async def _checked(message: Sized, check: Callable[[], Result]) -> Result:
    """Check a long message in a thread. For a short one, the hand-over would cost more than the check."""
    return check() if len(message) <= SHORT_MESSAGE else await run_in_threadpool(check)


def _store_history(gateway: Gateway, handle: PopulationHandle, arrivals: Arrivals, imported_by: int | None) -> None:
    if imported_by:
        with handle.reading() as population:
            population.imports.require_standing(imported_by)
    gateway.accept(handle.id, arrivals.submission()._replace(imported_by=imported_by))
