"""Who may do what. Every route but the health check and the console's files depends on one of these."""

import base64
import binascii
import time
from collections.abc import Callable
from typing import Annotated, NamedTuple

from fastapi import Depends, HTTPException, Path, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from ethostream.services.base.choices import Role
from ethostream.services.server.service import Service
from ethostream.streams.store.database import PopulationHandle
from ethostream.streams.store.tokens import Grant

TRUSTED_S = 1.0

_BEARER = HTTPBearer(auto_error=False)
Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(_BEARER)]
ABOUT_NAME = "The population's name"
FEEDING_IN_OPENAPI = {
    "security": [{_BEARER.scheme_name: list[str]()}],
    "parameters": [
        {"name": "name", "in": "path", "required": True, "schema": {"type": "string"}, "description": ABOUT_NAME}
    ],
}


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Running = Annotated[Service, Depends(_service)]


def _grant(request: Request, bearer: Bearer, service: Running) -> Grant:
    token = bearer.credentials if bearer else _device_token(request)
    with service.store.reading() as db:
        grant = db.tokens.find(token) if token else None
    if not grant:
        cause = "the token is not known, or has been revoked" if token else "send a token as Authorization: Bearer"
        raise HTTPException(401, cause, {"WWW-Authenticate": "Bearer"})
    # Addresses get logged, and browsers repeat Basic credentials by themselves.
    if not bearer and grant.role != Role.INGEST:
        raise HTTPException(403, "only an ingest token may be given in the URL or by Basic authentication")
    return grant


def _device_token(request: Request) -> str | None:
    scheme, _, encoded = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "basic":
        return request.query_params.get("token")
    try:
        user, _, password = base64.b64decode(encoded.encode()).decode(errors="replace").partition(":")
    except binascii.Error:
        return None
    return password or user


AnyToken = Annotated[Grant, Depends(_grant)]


def _admin(grant: AnyToken) -> Grant:
    if grant.role != Role.ADMIN:
        raise HTTPException(403, "this needs the role admin")
    return grant


Admin = Annotated[Grant, Depends(_admin)]


def service_admin(grant: Admin) -> None:
    """Let in only an admin of the whole service, who alone may name an address that it will call."""
    if grant.population is not None:
        raise HTTPException(403, "this needs an admin token for all populations")


def _population_for(*roles: Role) -> Callable[..., PopulationHandle]:
    def find(name: Annotated[str, Path(description=ABOUT_NAME)], grant: AnyToken, service: Running) -> PopulationHandle:
        if grant.role not in roles:
            raise HTTPException(403, f"this needs the role {' or '.join(roles)}")
        with service.store.reading() as db:
            population = db.population_ids().get(name)
        if grant.population not in (None, population):
            raise HTTPException(403, "the token is for another population")
        if population is None:
            raise HTTPException(404, "there is no such population")
        return service.store.handle(population)

    return find


_to_feed = _population_for(Role.INGEST, Role.ADMIN)


class Trust(NamedTuple):
    """An ingest token that was good at some time. One request renews that early, so that the others need not wait."""

    handle: PopulationHandle
    confirmed: float
    is_being_renewed: bool = False


async def feeding(request: Request) -> PopulationHandle:
    """Let in a sender of records. A route calls this itself, as a dependency would cost more than its fix.

    So would looking up again an ingest token that was good a moment ago.
    """
    bearer, name = await _BEARER(request), request.path_params["name"]
    service: Service = request.app.state.service
    recent: dict[tuple[str, str | None], Trust] = request.app.state.ingest_tokens
    key, now = (name, bearer.credentials if bearer else _device_token(request)), time.monotonic()
    if trust := recent.get(key):
        if now - trust.confirmed <= TRUSTED_S:
            if trust.is_being_renewed or now - trust.confirmed <= TRUSTED_S / 2:
                return trust.handle
            recent[key] = trust._replace(is_being_renewed=True)
        else:
            del recent[key]
    grant = await run_in_threadpool(_grant, request, bearer, service)
    handle = await run_in_threadpool(_to_feed, name, grant, service)
    if grant.role == Role.INGEST:
        recent[key] = Trust(handle, now)
    return handle


Feeding = Annotated[PopulationHandle, Depends(_to_feed)]
Viewing = Annotated[PopulationHandle, Depends(_population_for(Role.VIEWER, Role.ADMIN))]
Managing = Annotated[PopulationHandle, Depends(_population_for(Role.ADMIN))]
