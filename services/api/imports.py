"""The routes that list imports and take them back."""

from typing import Annotated

from fastapi import APIRouter, Body, Path, Request
from pydantic import Field

from ethostream.services.api.access import Feeding, Managing, Viewing
from ethostream.services.api.limits import LONGEST_LIST, PageSize
from ethostream.services.api.results import Number, Page, page
from ethostream.services.base import clock
from ethostream.services.base.strict import Name, Strict
from ethostream.services.populations import imports
from ethostream.services.populations.animals import Attributes
from ethostream.services.populations.deployments import DeploymentChange
from ethostream.streams.store.write_locks import WriteLock

router = APIRouter(prefix="/api/v1/populations/{name}/imports")

Id = Annotated[int, Path(ge=1, lt=2**62)]


class Facts(Strict):
    """Deployments, and each animal's attributes."""

    deployments: list[DeploymentChange] = Field(default_factory=list, max_length=LONGEST_LIST)
    attributes: dict[Name, Attributes] = Field(default_factory=dict, max_length=LONGEST_LIST)


@router.get("", tags=["imports"])
def list_imports(request: Request, handle: Viewing, before: Number = 0, limit: PageSize = 1000) -> Page:
    """The newest first, each with how many records it held and their times."""
    with handle.reading() as population:
        found = population.imports.newest(limit, before)
    items = list(map(imports.import_json, found))
    return page(request, items, len(found) == limit, before=found[-1].id if found else 0)


@router.post("", status_code=201, tags=["ingest"])
def start_import(handle: Feeding, source: Annotated[Name, Body(embed=True, alias="name")]) -> dict[str, int]:
    """Gives the `id` with which to post its records."""
    with handle.writing(WriteLock.BESIDE_LANES) as population:
        return {"id": population.imports.start(source, clock.now())}


@router.post("/{number}/animals", status_code=204, tags=["imports"])
def add_to_import(handle: Managing, number: Id, facts: Facts) -> None:
    """What the import says of animals. It is taken back with the records."""
    with handle.writing() as population:
        population.imports.require_standing(number)
        imports.adopt(population, [each.deployment() for each in facts.deployments], facts.attributes, number)


@router.delete("/{number}", status_code=204, tags=["imports"])
def undo_import(handle: Managing, number: Id) -> None:
    """Records that have also come in another way stay."""
    with handle.writing() as population:
        imports.undo(population, number)
