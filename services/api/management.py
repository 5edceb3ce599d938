"""The routes that change animals, deployments and labels. Stored results follow by themselves."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Query

from ethostream.services.api.access import Managing, Viewing
from ethostream.services.api.limits import LONGEST_LIST
from ethostream.services.base.clock import Time
from ethostream.services.base.strict import Device
from ethostream.services.populations import animals
from ethostream.services.populations.animals import AnimalChange, DeploymentChange, Renaming
from ethostream.streams.core.records import LABELS

router = APIRouter(prefix="/api/v1/populations/{name}", tags=["management"])

Listed = Body(max_length=LONGEST_LIST)


@router.patch("/animals", status_code=204)
def change_animals(handle: Managing, changes: Annotated[list[AnimalChange], Listed]) -> None:
    with handle.writing() as population:
        for change in changes:
            change.apply(population)


@router.post("/animals/rename", status_code=204)
def rename_animal(handle: Managing, renaming: Renaming) -> None:
    """It keeps all that it has, and gets the records that still come under its former name."""
    with handle.writing() as population:
        animals.rename(population, renaming.animal, renaming.to)


@router.delete("/animals", status_code=204)
def delete_animal(handle: Managing, animal: str) -> None:
    """With all its records and results. Its deployments end."""
    with handle.writing() as population:
        animals.delete(population, animal)


@router.get("/deployments")
def list_deployments(handle: Viewing) -> list[dict[str, Any]]:
    with handle.reading() as population:
        return animals.list_deployments(population)


@router.post("/deployments", status_code=204)
def add_deployments(
    handle: Managing,
    changes: Annotated[list[DeploymentChange], Listed],
    move: Annotated[bool, Query(description="End each device's open deployment where its new one starts")] = False,
) -> None:
    """One with the device and start of an earlier one replaces it. Overlaps are refused."""
    with handle.writing() as population:
        animals.deploy(population, changes, move)


@router.delete("/deployments", status_code=204)
def remove_deployments(handle: Managing, device: Device, start: Time | None = None) -> None:
    with handle.writing() as population:
        animals.undeploy(population, device, start)


@router.delete("/labels", status_code=204)
def take_back_labels(handle: Managing, animal: str, time: Time) -> None:
    """The animal's labels that start at this time."""
    with handle.writing() as population:
        population.withdraw(LABELS, animal, time, time)
