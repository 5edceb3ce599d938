"""The routes that give and revoke access. An admin of one population does so for that one alone."""

from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Path

from ethostream.models.parameters import DAY
from ethostream.services.api.access import Admin, Bearer, Running
from ethostream.services.base import clock
from ethostream.services.base.choices import Role
from ethostream.services.base.settings import find_population
from ethostream.services.base.strict import Name, Strict
from ethostream.streams.core.errors import ConflictError
from ethostream.streams.core.rows import LATEST

router = APIRouter(prefix="/api/v1", tags=["access"])

INVITED_FOR = 7 * DAY


class NewToken(Strict):
    role: Role
    population: Name | None = None
    """By default all."""
    note: Name


@router.get("/tokens")
def list_tokens(grant: Admin, service: Running) -> list[dict[str, Any]]:
    """`invited_until` is null once an invitation has been accepted."""
    with service.store.reading() as db:
        names: dict[int | None, str] = {key: name for name, key in db.population_ids().items()}
        return [
            {"id": each.id, "role": each.role, "population": names.get(each.population), "note": each.note}
            | {"created": clock.format_time(each.created), "own": each.id == grant.id}
            | {"invited_until": clock.format_time(each.invited_until or LATEST)}
            for each in db.tokens.all()
            if grant.population in (None, each.population)
        ]


@router.post("/tokens", status_code=201)
def add_token(grant: Admin, service: Running, new: NewToken) -> dict[str, str]:
    """The `token` cannot be shown again."""
    return {"token": _add(grant, service, new, None)}


@router.post("/invitations", status_code=201)
def invite(grant: Admin, service: Running, new: NewToken) -> dict[str, str]:
    """The `invitation` can be exchanged for a token once, within a week."""
    return {"invitation": _add(grant, service, new, clock.now() + INVITED_FOR)}


@router.post("/invitations/accepted", status_code=201)
def accept_invitation(bearer: Bearer, service: Running) -> dict[str, str]:
    """Send the invitation as the bearer."""
    if not (token := bearer and service.site.accept(bearer.credentials)):
        cause = "this link has been used, has been revoked or is too old; ask for a new one"
        raise HTTPException(401, cause, {"WWW-Authenticate": "Bearer"})
    return {"token": token}


@router.delete("/tokens/{number}", status_code=204)
def revoke_token(grant: Admin, service: Running, number: Annotated[int, Path(ge=1, lt=2**31)]) -> None:
    if number == grant.id:
        raise ConflictError("a token cannot revoke itself, lest nobody be left to manage the service")
    with service.store.writing() as db:
        if not any(each.id == number and grant.population in (None, each.population) for each in db.tokens.all()):
            raise HTTPException(404, "there is no such token")
        db.tokens.revoke(number)


def _add(grant: Admin, service: Running, new: NewToken, invited_until: int | None) -> str:
    with service.store.writing() as db:
        if grant.population not in (None, db.population_ids().get(new.population or "")):
            raise HTTPException(403, "this token can give access only to its own population")
        population = find_population(db, new.population).id if new.population else None
        return db.tokens.add(new.role, population, new.note, clock.now(), invited_until)
