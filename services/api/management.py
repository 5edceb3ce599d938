"""The routes that change animals, deployments and labels. Stored results follow by themselves."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from fastapi import APIRouter, Body, Depends, Query, Response
from fastapi.responses import JSONResponse

from ethostream.services.api.access import Managing, Viewing
from ethostream.services.api.limits import LONGEST_LIST
from ethostream.services.base.clock import Time
from ethostream.services.base.strict import Device, Name
from ethostream.services.populations import animals, deployments
from ethostream.services.populations.animals import AnimalChange, Renaming
from ethostream.services.populations.deployments import DeploymentChange, Redeployment
from ethostream.streams.core.records import LABELS
from ethostream.streams.core.rows import EARLIEST
from ethostream.streams.store.database import PopulationHandle

router = APIRouter(prefix="/api/v1/populations/{name}", tags=["management"])

Listed = Body(max_length=LONGEST_LIST)


@router.patch("/animals", status_code=204)
def change_animals(handle: Managing, changes: Annotated[list[AnimalChange], Listed]) -> None:
    with handle.writing() as population:
        animals.change(population, changes)


@router.post("/animals/rename", status_code=204)
def rename_animal(handle: Managing, renaming: Renaming) -> None:
    """It keeps all that it has, and gets the records that still come under its former name."""
    with handle.writing() as population:
        animals.rename(population, renaming.animal, renaming.to)


@router.delete("/animals", status_code=204)
def delete_animal(handle: Managing, animal: Name) -> None:
    """With all its records and results. Its deployments end."""
    with handle.writing() as population:
        animals.delete(population, animal)


class Confirmation(NamedTuple):
    """How a change of deployments is to be taken."""

    preview: bool
    merge: bool

    def carry_out(self, handle: PopulationHandle, change: Callable[[Redeployment], None]) -> Response:
        if self.preview:
            return JSONResponse(deployments.preview(handle, change))
        deployments.redeploy(handle, change, self.merge)
        return Response(status_code=204)


def _confirmation(
    preview: Annotated[bool, Query(description="Answer 200 with `effects` and `warnings`, and store nothing")] = False,
    merge: Annotated[bool, Query(description="Go on though it joins two animals' histories")] = False,
) -> Confirmation:
    return Confirmation(preview, merge)


Confirmed = Annotated[Confirmation, Depends(_confirmation)]


@router.get("/deployments")
def list_deployments(
    handle: Viewing, unstated: Annotated[bool, Query(description="Also those that the newest fixes imply")] = False
) -> list[dict[str, Any]]:
    with handle.reading() as population:
        return deployments.list_deployments(population, unstated)


@router.post("/deployments", status_code=204)
def add_deployments(
    handle: Managing,
    confirmation: Confirmed,
    changes: Annotated[list[DeploymentChange], Listed],
    move: Annotated[bool, Query(description="Take each collar from whoever has it in that time")] = False,
) -> Response:
    """One with the device and start of an earlier one replaces it. Other overlaps are refused, but for a move."""
    return confirmation.carry_out(handle, lambda plan: plan.add(changes, move))


@router.put("/deployments", status_code=204)
def edit_deployment(
    handle: Managing,
    confirmation: Confirmed,
    device: Device,
    change: DeploymentChange,
    start: Time | None = None,
    animal: Name | None = None,
) -> Response:
    """Corrects the device's one with this start, or else of this animal. The other side of a move follows."""
    return confirmation.carry_out(handle, lambda plan: plan.edit(device, start, change, animal))


@router.delete("/deployments", status_code=204)
def remove_deployments(
    handle: Managing,
    confirmation: Confirmed,
    device: Device,
    start: Time | None = None,
    undated: Annotated[bool, Query(description="Only the one that has no start")] = False,
    move: Annotated[bool, Query(description="Give its time back to the wearer before")] = False,
) -> Response:
    return confirmation.carry_out(handle, lambda plan: plan.remove(device, EARLIEST if undated else start, move))


@router.delete("/labels", status_code=204)
def take_back_labels(handle: Managing, animal: Name, time: Time) -> None:
    """The animal's labels that start at this time."""
    with handle.writing() as population:
        population.withdraw(LABELS, animal, time, time)
