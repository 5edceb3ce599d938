"""What people may say about animals, through the API and the command line alike."""

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import takewhile
from typing import Annotated, NamedTuple

from pydantic import Field

from ethostream.services.base import clock
from ethostream.services.base.clock import Time
from ethostream.services.base.strict import Name, Strict
from ethostream.services.pipeline.topology import plan_for
from ethostream.streams.core.assignment import Deployment
from ethostream.streams.core.errors import ConflictError
from ethostream.streams.core.records import FIXES
from ethostream.streams.core.rows import EARLIEST, LATEST, key_of
from ethostream.streams.core.stage import INTAKE
from ethostream.streams.core.validation import LONGEST_ATTRIBUTE
from ethostream.streams.store.animals import Fate, Joining
from ethostream.streams.store.population import PopulationStore

GROUP = "group"
MARKS = re.compile(r"\d+|\b\w\w?\b")

Attributes = Annotated[
    dict[Name, Annotated[str, Field(max_length=LONGEST_ATTRIBUTE, pattern=r"^[^\x00]*$")]], Field(max_length=100)
]


class FateChange(Strict):
    fate: Name
    """Such as died, sold or tag lost."""
    time: Time


class AnimalChange(Strict):
    """Only what is named changes. A null group or fate, or an empty attribute, removes it."""

    animal: Name
    attributes: Attributes = Field(default_factory=dict)
    group: Name | None = None
    group_since: Time | None = None
    """By default from now on; and an animal's first group, from the start."""
    corrects_group: bool = False
    """The group takes the place of the animal's last one, from that one's start."""
    fate: FateChange | None = None


class Regrouping(NamedTuple):
    """A change of group as it is asked for, perhaps with no date."""

    animal: str
    group: str | None
    since: int | None = None
    corrects: bool = False


class Renaming(Strict):
    animal: Name
    to: Name


def change(population: PopulationStore, changes: Sequence[AnimalChange]) -> None:
    population.animals.refuse_former_names(each.animal for each in changes)
    population.animals.describe((each.animal, _without_group(each.attributes)) for each in changes)
    wanted = []
    for each in changes:
        if each.attributes.get(GROUP):
            wanted.append(Regrouping(each.animal, each.attributes[GROUP]))
        if "group" in each.model_fields_set:
            wanted.append(Regrouping(each.animal, each.group, each.group_since, each.corrects_group))
    _regroup(population, wanted)
    for each in changes:
        if "fate" in each.model_fields_set:
            population.animals.set_fate(each.animal, Fate(each.fate.fate, each.fate.time) if each.fate else None)


def describe(population: PopulationStore, described: Collection[tuple[str, Mapping[str, str]]]) -> None:
    """Store animals' attributes. One that is called `group` is the animal's group."""
    population.animals.describe((animal, _without_group(own)) for animal, own in described)
    present = population.animals.renames()
    _regroup(population, [Regrouping(present.get(name, name), own[GROUP]) for name, own in described if own.get(GROUP)])


def _without_group(attributes: Mapping[str, str]) -> dict[str, str]:
    return {key: text for key, text in attributes.items() if key != GROUP}


def _regroup(population: PopulationStore, wanted: Sequence[Regrouping]) -> None:
    """Put animals in groups. With no date, an animal's first holds from the start, and a later one from now.

    A name that only mends the spelling of the last one corrects it, unless a zone is for a group of that spelling.
    """
    if not wanted:
        return
    lasts, now, joinings = population.animals.last_joined(each.animal for each in wanted), clock.now(), []
    fenced = {zone.group for zone in population.zones.all()}
    for animal, group, since, corrects in wanted:
        last = lasts.get(animal)
        if since is None and last:
            if group == last.group:
                continue
            mends = last.group and group and _is_a_slip(last.group, group) and last.group not in fenced
            since = last.start if corrects or mends else now
        joinings.append(joining := Joining(animal, group, EARLIEST if since is None else since))
        lasts[animal] = last if last and last.start > joining.start else joining
    population.animals.join_groups(joinings)


def rename(population: PopulationStore, old: str, new: str) -> None:
    _require(population, old)
    if new == old:
        return
    worn = population.deployments.all()
    if population.animals.present_name(new) != old:
        population.animals.refuse_former_names([new])
        if population.animals.is_known(new):
            raise ConflictError(f"there is already an animal called {new}")
        if key_of(new) in population.animals.deletions():
            raise ConflictError(f"{new} is the name of a deleted animal, and cannot be given to another")
    if taken := [each for each in worn if new in (each.device, each.animal) and each.animal != old]:
        raise ConflictError(f"the name {new} is in use, in the deployment of {taken[0].device} on {taken[0].animal}")
    if population.progress(INTAKE).newest_input(key_of(old)) > population.series(FIXES).last_time(key_of(old)):
        raise ConflictError(f"retention has dropped the last fix of {old}, so a new name would lose its position")
    for stream in plan_for(population.config(versions_of=())).outputs.values():
        population.hand_over(stream, key_of(old), key_of(new), EARLIEST, LATEST)
    population.rename_animal(old, new, clock.now())
    # So that these fixes stay the animal's when the device moves on to another.
    if _goes_by_its_device(population, old) and not any(old in (each.device, each.animal) for each in worn):
        population.deployments.add([Deployment(old, new, EARLIEST)])


def delete(population: PopulationStore, animal: str) -> None:
    _require(population, animal)
    population.delete_animal(animal, clock.now())


def _require(population: PopulationStore, animal: str) -> None:
    population.animals.refuse_former_names([animal])
    if not population.animals.is_known(animal):
        raise ConflictError(f"there is no animal called {animal}")


def _is_a_slip(old: str, new: str) -> bool:
    """Whether two names of groups differ by one slip of the hand, and not in a number or a letter that stands alone."""
    old, new = old.casefold(), new.casefold()
    if MARKS.findall(old) != MARKS.findall(new):
        return False
    start = _shared_start(old, new)
    end = _shared_start(old[start:][::-1], new[start:][::-1])
    was, now = old[start : len(old) - end], new[start : len(new) - end]
    return max(len(was), len(now)) <= 1 or (len(was) == 2 and was == now[::-1])


def _shared_start(one: str, other: str) -> int:
    return sum(takewhile(bool, map(str.__eq__, one, other)))


def _goes_by_its_device(population: PopulationStore, animal: str) -> bool:
    fixes, key = population.series(FIXES), key_of(animal)
    newest = fixes.read(key, fixes.last_time(key))
    return any(device in (0, key) and not claimed for device, claimed in newest[["device", "claimed"]].tolist())
