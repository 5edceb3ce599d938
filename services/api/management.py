"""The routes that change animals, deployments and labels. Stored results follow by themselves."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Query

from ethostream.services.api.access import Managing, Running, Viewing
from ethostream.services.api.limits import LONGEST_LIST
from ethostream.services.base.clock import Time
from ethostream.services.inputs.records.items import Device
from ethostream.services.populations import animals
from ethostream.services.populations.animals import AnimalChange, DeploymentChange, Renaming
from ethostream.streams.core.messages import Withdrawal
from ethostream.streams.core.records import LABELS
from ethostream.streams.core.rows import key_of
from ethostream.streams.runtime import history

router = APIRouter(prefix="/api/v1/populations/{name}", tags=["management"])

Listed = Body(max_length=LONGEST_LIST)


@router.patch("/animals", status_code=204)
def change_animals(population: Managing, service: Running, changes: Annotated[list[AnimalChange], Listed]) -> None:
    with service.store.writing() as db:
        for change in changes:
            change.apply(db, population)


@router.post("/animals/rename", status_code=204)
def rename_animal(population: Managing, service: Running, renaming: Renaming) -> None:
    """It keeps all that it has, and gets the records that still come under its former name."""
    with service.store.writing() as db:
        animals.rename(db, population, renaming.animal, renaming.to)


@router.delete("/animals", status_code=204)
def delete_animal(population: Managing, service: Running, animal: str) -> None:
    """With all its records and results. Its deployments end."""
    with service.store.writing() as db:
        animals.delete(db, population, animal)


@router.get("/deployments")
def list_deployments(population: Viewing, service: Running) -> list[dict[str, Any]]:
    with service.store.reading() as db:
        return animals.list_deployments(db, population)


@router.post("/deployments", status_code=204)
def add_deployments(
    population: Managing,
    service: Running,
    changes: Annotated[list[DeploymentChange], Listed],
    move: Annotated[bool, Query(description="End each device's open deployment where its new one starts")] = False,
) -> None:
    """One with the device and start of an earlier one replaces it. Overlaps are refused."""
    with service.store.writing() as db:
        animals.deploy(db, population, changes, move)


@router.delete("/deployments", status_code=204)
def remove_deployments(population: Managing, service: Running, device: Device, start: Time | None = None) -> None:
    with service.store.writing() as db:
        animals.undeploy(db, population, device, start)


@router.delete("/labels", status_code=204)
def take_back_labels(population: Managing, service: Running, animal: str, time: Time) -> None:
    """The animal's labels that start at this time."""
    with service.store.writing() as db:
        history.withdraw(db, Withdrawal(population, LABELS.name, key_of(animal), time, time))
