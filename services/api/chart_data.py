"""The routes that the console draws from. Their shapes follow the console, and may change with it."""

from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Query
from fastapi.responses import JSONResponse

from ethostream.models.parameters import MINUTE, Duration
from ethostream.services.api.access import AnyToken, Running, Viewing
from ethostream.services.api.results import Number, Stored
from ethostream.services.base import clock
from ethostream.services.base.clock import Time
from ethostream.services.results import patterns
from ethostream.services.views.chart_data import agreement, health, paddocks, present, recent, routes
from ethostream.services.views.chart_data.recent import Window

router = APIRouter(prefix="/api/v1/populations/{name}/pictures", tags=["pictures"])


def _window(
    last: Annotated[Duration | None, Query(description='Such as "7 d"; by default all time')] = None,
    until: Annotated[Time | None, Query(description="By default the newest record")] = None,
    ahead_minutes: Annotated[int, Query(ge=-900, le=900, description="Of the clock that days follow")] = 0,
) -> Window:
    return Window(last, until, ahead_minutes * MINUTE)


Asked = Annotated[Window, Depends(_window)]


@router.get("/now")
def every_animal_now(source: Stored, after: Number = 0) -> JSONResponse:
    """With the `turn` of an earlier answer as `after`, only the animals that have changed since."""
    return JSONResponse(present.snapshot(source, after, clock.now()))


@router.get("/alerts")
def alerts_at_hand(handle: Viewing) -> JSONResponse:
    """The open alerts, those that have just ended, and the mutes."""
    with handle.reading() as population:
        return JSONResponse(present.alerts(population, clock.now()))


@router.get("/paddocks")
def use_of_paddocks(source: Stored) -> JSONResponse:
    return JSONResponse(paddocks.recent_use(source, clock.now()))


@router.get("/trails")
def latest_trails(source: Stored) -> JSONResponse:
    return JSONResponse(present.trails(source))


@router.get("/animal")
def one_animal(source: Stored, animal: str, window: Asked) -> JSONResponse:
    if not source.population.animals.is_known(animal):
        raise HTTPException(404, "there is no such animal")
    return JSONResponse(recent.animal(source, animal, window, clock.now()))


@router.get("/population")
def whole_population(source: Stored, window: Asked) -> JSONResponse:
    """Budgets and use of the land, from final rows. A large population is sampled."""
    return JSONResponse(recent.population(source, window))


@router.get("/routes")
def strongest_patterns(source: Stored) -> JSONResponse:
    return JSONResponse(routes.strongest(patterns.geojson(source)))


@router.get("/agreement")
def labels_against_the_classifier(source: Stored) -> JSONResponse:
    return JSONResponse(agreement.with_labels(source))


@router.get("/health")
def troubles(source: Stored, grant: AnyToken, service: Running) -> JSONResponse:
    """The stages serve all populations, so only a token for all is told of their lag."""
    with service.store.reading() as db:
        stages = health.lags(service.engine.waiting(), db.count_dirty()) if grant.population is None else None
    receivers = [each.notifier.receiver for each in service.connections.entries if each.notifier]
    own = [each.name for each in receivers if source.config.name in (each.populations or [source.config.name])]
    found = health.troubles(source.population, own, clock.now())
    return JSONResponse(found | {"stages": stages, "failing": service.problems()})
