"""The routes that say how the service is."""

from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, generate_latest
from pydantic import BaseModel

from ethostream.services.api.access import AnyToken, Running
from ethostream.services.base.choices import Role
from ethostream.services.base.clock import format_time
from ethostream.services.profiles import Profile
from ethostream.services.server.metrics import ServiceMetrics
from ethostream.services.server.periodic_tasks import PeriodicTask
from ethostream.services.views.chart_data import coast
from ethostream.services.views.chart_data.capabilities import capabilities
from ethostream.streams.core.rows import EARLIEST
from ethostream.streams.runtime.barrier import hurry_jobs

router = APIRouter(tags=["operations"])

Longitude = Annotated[float, Query(ge=-900, le=900)]
Latitude = Annotated[float, Query(ge=-90, le=90)]


class TaskReport(BaseModel):
    name: str
    problem: str | None
    last_success: str | None
    """For a receiver, when a message last got through."""


class Status(BaseModel):
    backlog: int
    feeds: list[TaskReport]
    receivers: list[TaskReport]
    out_of_contact: list[str]


@router.get("/health")
async def health(service: Running, response: Response) -> dict[str, list[str]]:
    """It needs no token. 503 while any of the service's own tasks fails.

    A population that has gone quiet is a warning, since a service that is taken for down could not hear it again.
    """
    failing = service.problems()
    response.status_code = 503 if failing else 200
    warnings = {"warnings": ["a population is out of contact"]} if service.outages.quiet else {}
    return {"failing": failing} | warnings


@router.get("/api/v1/status")
def status(grant: AnyToken, service: Running) -> Status:
    """`backlog` is 0 once no accepted record, unpublished message or dirty animal is left. Asking hurries the jobs."""
    hurry_jobs(service.store)
    reads = grant.role != Role.INGEST
    entries = [each for each in service.connections.entries if reads and grant.population in (None, each.population)]
    feeds = [_report(each.task, each.task.last_success) for each in entries if each.kind != "receiver"]
    with service.store.reading() as db:
        receivers = [
            _report(each.task, db.outbox.last_delivered(each.settings.name) or EARLIEST)
            for each in entries
            if each.kind == "receiver"
        ]
    if reads and grant.population is None:
        receivers += [_report(task, task.last_success) for task in service.heartbeats]
    quiet = [name for key, name in service.outages.quiet.items() if reads and grant.population in (None, key)]
    return Status(backlog=service.engine.backlog(), feeds=feeds, receivers=receivers, out_of_contact=quiet)


def _report(task: PeriodicTask, last_success: int) -> TaskReport:
    return TaskReport(name=task.name, problem=task.problem, last_success=format_time(last_success))


@router.get("/api/v1/populations")
def populations(grant: AnyToken, service: Running) -> list[str]:
    """The names of those that the token is for."""
    with service.store.reading() as db:
        return [name for name, key in db.population_ids().items() if grant.population in (None, key)]


@router.get("/api/v1/session")
def session(grant: AnyToken, service: Running) -> dict[str, Any]:
    """The token's role, what the profile of each of its populations gives, and where the map's tiles come from."""
    with service.store.reading() as db:
        allowed = [each for each in db.populations() if grant.population in (None, each.id)]
        own = [each.config(versions_of=()) for each in allowed if grant.role != Role.INGEST]
    described = [{"name": each.name, **capabilities(Profile.model_validate_json(each.profile))} for each in own]
    tiles = service.site.tiles if grant.role != Role.INGEST else None
    of_service = grant.population is None
    return {"role": grant.role, "of_service": of_service, "populations": described, "tiles": tiles and tiles._asdict()}


@router.get("/api/v1/coast")
def land_in_view(grant: AnyToken, west: Longitude, south: Latitude, east: Longitude, north: Latitude) -> Response:
    """Outlines of land and lakes, as fine as suits the box. Longitudes may run on past 180."""
    if not (west < east and south < north):
        raise HTTPException(422, "the box must have west below east, and south below north")
    return JSONResponse(coast.within(coast.Box(west, south, east, north)))


@router.get("/metrics", response_class=Response)
def metrics(grant: AnyToken, service: Running) -> Response:
    if grant.role == Role.INGEST or grant.population is not None:
        raise HTTPException(403, "this needs a viewer or admin token for all populations")
    return Response(
        generate_latest(ServiceMetrics(service)) + generate_latest(REGISTRY), media_type=CONTENT_TYPE_LATEST
    )


@router.get("/api/v1/openapi.json")
def description(request: Request, grant: AnyToken) -> dict[str, Any]:
    """This API, in OpenAPI."""
    described: dict[str, Any] = request.app.openapi()
    return described
