"""What people may say about animals and devices, through the API and the command line alike."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import Field
from sqlalchemy import Connection

from ethostream.services.base import clock
from ethostream.services.base.clock import Time
from ethostream.services.inputs.records.items import Device, Name, Strict
from ethostream.services.pipeline.spots import SPOTS
from ethostream.services.populations.zones import rewatch
from ethostream.services.results.roster import is_known
from ethostream.streams.core.assignment import Deployment
from ethostream.streams.core.errors import ConflictError
from ethostream.streams.core.records import FIXES, REVISION_REACH
from ethostream.streams.core.rows import EARLIEST, LATEST, key_of
from ethostream.streams.runtime import history
from ethostream.streams.store import registry, retention
from ethostream.streams.store.series import Series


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

    def apply(self, db: Connection, population: int) -> None:
        _refuse_former_names(db, population, [self.animal])
        registry.set_attributes(db, population, self.animal, self.attributes)
        if "group" in self.model_fields_set:
            usual = clock.now() if registry.has_had_group(db, population, self.animal) else EARLIEST
            registry.join_group(db, population, self.animal, self.group, self.group_since or usual)
            rewatch(db, population, self.group_since or usual, key_of(self.animal))
        if "fate" in self.model_fields_set:
            fate = registry.Fate(self.fate.fate, self.fate.time) if self.fate else None
            history.set_fate(db, population, self.animal, fate)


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


def deploy(db: Connection, population: int, changes: Sequence[DeploymentChange], move: bool) -> None:
    """To `move` a device ends its open deployment where the new one starts."""
    _refuse_former_names(db, population, [change.animal for change in changes])
    added = [change.deployment() for change in changes]
    starts = {each.device: each.start for each in sorted(added, key=lambda each: -each.start)}
    ended = [
        each._replace(end=starts[each.device])
        for each in registry.load_deployments(db, population)
        if move and each.end == LATEST and each.start < starts.get(each.device, EARLIEST)
    ]
    history.deploy(db, population, [*ended, *added])


def undeploy(db: Connection, population: int, device: str, start: int | None) -> None:
    """With no `start`, all of the device's deployments go."""
    stored = registry.load_deployments(db, population)
    found = [each for each in stored if each.device == device and start in (None, each.start)]
    if not found:
        raise ConflictError(f"there is no such deployment of {device}")
    for each in found:
        history.undeploy(db, population, each)


def rename(db: Connection, population: int, old: str, new: str) -> None:
    _require(db, population, old)
    if new == old:
        return
    worn = registry.load_deployments(db, population)
    if registry.present_name(db, population, new) != old:
        _refuse_former_names(db, population, [new])
        if is_known(db, population, new):
            raise ConflictError(f"there is already an animal called {new}")
        if registry.was_deleted(db, population, new):
            raise ConflictError(f"{new} is the name of a deleted animal, and cannot be given to another")
    if taken := [each for each in worn if new in (each.device, each.animal) and each.animal != old]:
        raise ConflictError(f"the name {new} is in use, in the deployment of {taken[0].device} on {taken[0].animal}")
    if _has_stays_without_fixes(db, population, old):
        raise ConflictError(f"retention has dropped the fixes of {old}'s oldest stays, so a new name would lose them")
    history.rename_animal(db, population, old, new, clock.now())
    # So that these fixes stay the animal's when the device moves on to another.
    if _goes_by_its_device(db, population, old) and not any(old in (each.device, each.animal) for each in worn):
        history.deploy(db, population, [Deployment(old, new, EARLIEST)])


def delete(db: Connection, population: int, animal: str) -> None:
    _require(db, population, animal)
    history.delete_animal(db, population, animal, clock.now())


def list_deployments(db: Connection, population: int) -> list[dict[str, Any]]:
    return [deployment_json(each) for each in registry.load_deployments(db, population)]


def deployment_json(deployment: Deployment) -> dict[str, Any]:
    return deployment._asdict() | {
        "start": clock.format_time(deployment.start),
        "end": clock.format_time(deployment.end),
    }


def _require(db: Connection, population: int, animal: str) -> None:
    _refuse_former_names(db, population, [animal])
    if not is_known(db, population, animal):
        raise ConflictError(f"there is no animal called {animal}")


def _refuse_former_names(db: Connection, population: int, names: Sequence[str]) -> None:
    renames = registry.load_renames(db, population)
    if former := next((name for name in names if name in renames), None):
        raise ConflictError(f"{former} is a former name of {renames[former]}, who still gets its records")


def _has_stays_without_fixes(db: Connection, population: int, animal: str) -> bool:
    oldest = Series(db, population, SPOTS).read(key_of(animal), limit=1)
    return bool((oldest["end"] + REVISION_REACH < retention.load(db, population).dropped_before).any())


def _goes_by_its_device(db: Connection, population: int, animal: str) -> bool:
    fixes, key = Series(db, population, FIXES), key_of(animal)
    newest = fixes.read(key, fixes.last_time(key))
    return any(device in (0, key) and not claimed for device, claimed in newest[["device", "claimed"]].tolist())
