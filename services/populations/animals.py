"""What people may say about animals and devices, through the API and the command line alike."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import Field

from ethostream.services.base import clock
from ethostream.services.base.clock import Time
from ethostream.services.base.strict import Device, Name, Strict
from ethostream.services.inputs.files.blocks import Block
from ethostream.services.inputs.files.reader import Contents
from ethostream.services.pipeline.spots import SPOTS
from ethostream.streams.core.assignment import Deployment
from ethostream.streams.core.errors import ConflictError
from ethostream.streams.core.records import FIXES, REVISION_REACH
from ethostream.streams.core.rows import EARLIEST, LATEST, key_of
from ethostream.streams.store.animals import Fate
from ethostream.streams.store.population import PopulationStore


class FateChange(Strict):
    fate: Name
    """Such as died, sold or tag lost."""
    time: Time


class AnimalChange(Strict):
    """Only what is named changes. A null group or fate, or an empty attribute, removes it."""

    animal: Name
    attributes: dict[Name, Annotated[str, Field(max_length=1000)]] = Field(default_factory=dict, max_length=100)
    group: Name | None = None
    group_since: Time | None = None
    """By default from now on; and an animal's first group, from the start."""
    fate: FateChange | None = None

    def apply(self, population: PopulationStore) -> None:
        _refuse_former_names(population, [self.animal])
        population.animals.describe(self.animal, self.attributes)
        if "group" in self.model_fields_set:
            usual = clock.now() if population.animals.has_had_group(self.animal) else EARLIEST
            population.animals.join_group(self.animal, self.group, self.group_since or usual)
        if "fate" in self.model_fields_set:
            fate = Fate(self.fate.fate, self.fate.time) if self.fate else None
            population.animals.set_fate(self.animal, fate)


class Renaming(Strict):
    animal: Name
    to: Name


class DeploymentChange(Strict):
    device: Device
    animal: Name
    start: Time | None = None
    end: Time | None = None

    def deployment(self) -> Deployment:
        start, end = EARLIEST if self.start is None else self.start, LATEST if self.end is None else self.end
        return Deployment(self.device, self.animal, start, end)


def adopt(population: PopulationStore, found: Block | Contents) -> None:
    """Store what files say about animals: their deployments and attributes."""
    population.deployments.add(found.deployments)
    for animal, attributes in found.attributes.items():
        population.animals.describe(animal, {key: text for key, text in attributes.items() if key != "group"})
        if group := attributes.get("group"):
            population.animals.join_group(animal, group, EARLIEST)


def deploy(population: PopulationStore, changes: Sequence[DeploymentChange], move: bool) -> None:
    """To `move` a device ends its open deployment where the new one starts."""
    _refuse_former_names(population, [change.animal for change in changes])
    added = [change.deployment() for change in changes]
    starts = {each.device: each.start for each in sorted(added, key=lambda each: -each.start)}
    ended = [
        each._replace(end=starts[each.device])
        for each in population.deployments.all()
        if move and each.end == LATEST and each.start < starts.get(each.device, EARLIEST)
    ]
    population.deployments.add([*ended, *added])


def undeploy(population: PopulationStore, device: str, start: int | None) -> None:
    """With no `start`, all of the device's deployments go."""
    stored = population.deployments.all()
    found = [each for each in stored if each.device == device and start in (None, each.start)]
    if not found:
        raise ConflictError(f"there is no such deployment of {device}")
    for each in found:
        population.deployments.remove(each)


def rename(population: PopulationStore, old: str, new: str) -> None:
    _require(population, old)
    if new == old:
        return
    worn = population.deployments.all()
    if population.animals.present_name(new) != old:
        _refuse_former_names(population, [new])
        if population.animals.is_known(new):
            raise ConflictError(f"there is already an animal called {new}")
        if key_of(new) in population.animals.deletions():
            raise ConflictError(f"{new} is the name of a deleted animal, and cannot be given to another")
    if taken := [each for each in worn if new in (each.device, each.animal) and each.animal != old]:
        raise ConflictError(f"the name {new} is in use, in the deployment of {taken[0].device} on {taken[0].animal}")
    if _has_stays_without_fixes(population, old):
        raise ConflictError(f"retention has dropped the fixes of {old}'s oldest stays, so a new name would lose them")
    population.rename_animal(old, new, clock.now())
    # So that these fixes stay the animal's when the device moves on to another.
    if _goes_by_its_device(population, old) and not any(old in (each.device, each.animal) for each in worn):
        population.deployments.add([Deployment(old, new, EARLIEST)])


def delete(population: PopulationStore, animal: str) -> None:
    _require(population, animal)
    population.delete_animal(animal, clock.now())


def list_deployments(population: PopulationStore) -> list[dict[str, Any]]:
    return [deployment_json(each) for each in population.deployments.all()]


def deployment_json(deployment: Deployment) -> dict[str, Any]:
    return deployment._asdict() | {
        "start": clock.format_time(deployment.start),
        "end": clock.format_time(deployment.end),
    }


def _require(population: PopulationStore, animal: str) -> None:
    _refuse_former_names(population, [animal])
    if not population.animals.is_known(animal):
        raise ConflictError(f"there is no animal called {animal}")


def _refuse_former_names(population: PopulationStore, names: Sequence[str]) -> None:
    renames = population.animals.renames()
    if former := next((name for name in names if name in renames), None):
        raise ConflictError(f"{former} is a former name of {renames[former]}, who still gets its records")


def _has_stays_without_fixes(population: PopulationStore, animal: str) -> bool:
    oldest = population.series(SPOTS).read(key_of(animal), limit=1)
    return bool((oldest["end"] + REVISION_REACH < population.retention.horizon().dropped_before).any())


def _goes_by_its_device(population: PopulationStore, animal: str) -> bool:
    fixes, key = population.series(FIXES), key_of(animal)
    newest = fixes.read(key, fixes.last_time(key))
    return any(device in (0, key) and not claimed for device, claimed in newest[["device", "claimed"]].tolist())
