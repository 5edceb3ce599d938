"""What people say about a population's animals: names, attributes, groups, fates, and which device each wears when."""

import json
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, delete, exists, select, update

from ethostream.streams.core.assignment import Assigner, Deployment, first_overlap
from ethostream.streams.core.errors import ConflictError
from ethostream.streams.core.grouping import Membership
from ethostream.streams.core.renaming import RenamingAssigner
from ethostream.streams.core.rows import LATEST, Rows, key_of
from ethostream.streams.store import catalogue
from ethostream.streams.store.database import upsert
from ethostream.streams.store.schema import animals, deletions, deployments, memberships, origins

RENAMES = "renamed animals"


class Fate(NamedTuple):
    fate: str
    time: int


def load_renames(db: Connection, population: int) -> dict[str, str]:
    """Animals' present names, by their former ones."""
    return dict(json.loads(catalogue.load_memo(db, population, RENAMES) or "{}"))


def save_renames(db: Connection, population: int, renames: Mapping[str, str]) -> None:
    catalogue.save_memo(db, population, RENAMES, json.dumps(renames, sort_keys=True))
    catalogue.note_change(db, population)


def present_name(db: Connection, population: int, animal: str) -> str:
    """Files and feeds go on using an animal's former name."""
    return load_renames(db, population).get(animal, animal)


def was_deleted(db: Connection, population: int, animal: str) -> bool:
    own = (deletions.c.population == population, deletions.c.animal == key_of(animal))
    return bool(db.scalar(select(exists().where(*own))))


def set_attributes(db: Connection, population: int, animal: str, changes: Mapping[str, str]) -> None:
    """An empty value removes the attribute."""
    animal = present_name(db, population, animal)
    own = (animals.c.population == population, animals.c.animal == key_of(animal))
    merged = json.loads(db.scalar(select(animals.c.attributes).where(*own)) or "{}") | dict(changes)
    kept = {name: value for name, value in merged.items() if value}
    catalogue.add_names(db, population, [animal])
    upsert(db, animals, [(population, key_of(animal), json.dumps(kept, sort_keys=True))])


def load_attributes(db: Connection, population: int) -> dict[int, dict[str, str]]:
    found = db.execute(select(animals).where(animals.c.population == population))
    return {row.animal: json.loads(row.attributes) for row in found}


def set_fate(db: Connection, population: int, animal: str, fate: Fate | None) -> None:
    set_attributes(db, population, animal, {})
    own = update(animals).where(animals.c.population == population, animals.c.animal == key_of(animal))
    db.execute(own.values(fate=fate and fate.fate, fate_time=fate and fate.time))
    catalogue.note_change(db, population)


def load_fates(db: Connection, population: int) -> dict[int, Fate]:
    found = db.execute(select(animals).where(animals.c.population == population, animals.c.fate.is_not(None)))
    return {row.animal: Fate(row.fate, row.fate_time) for row in found}


def join_group(db: Connection, population: int, animal: str, group: str | None, start: int) -> None:
    """An animal is in one group at a time, or in none."""
    set_attributes(db, population, animal, {})
    upsert(db, memberships, [(population, key_of(animal), start, group)])


def has_had_group(db: Connection, population: int, animal: str) -> bool:
    own = (memberships.c.population == population, memberships.c.animal == key_of(animal))
    return bool(db.scalar(select(exists().where(*own))))


def load_memberships(db: Connection, population: int) -> list[Membership]:
    """In the order of animal and time."""
    own = memberships.c
    query = select(own.animal, own.group_name, own.start).where(own.population == population)
    rows = [*map(tuple, db.execute(query.order_by(own.animal, own.start))), (None, None, LATEST)]
    return [
        Membership(animal, group, start, later_start if later_animal == animal else LATEST)
        for (animal, group, start), (later_animal, _, later_start) in pairwise(rows)
        if group is not None
    ]


def add_deployments(db: Connection, population: int, added: Iterable[Deployment]) -> None:
    """One with the device and start of an earlier one replaces it. Overlaps are refused."""
    new = list(added)
    replaced = {(each.device, each.start) for each in new}
    kept = [each for each in load_deployments(db, population) if (each.device, each.start) not in replaced]
    if clash := first_overlap([*kept, *new]):
        raise ConflictError(f"device {clash[0].device} would be on {clash[0].animal} and on {clash[1].animal} at once")
    if backward := [each for each in new if each.end <= each.start]:
        raise ConflictError(f"the deployment of {backward[0].device} on {backward[0].animal} ends before it starts")
    catalogue.add_names(db, population, {name for each in new for name in (each.device, each.animal)})
    upsert(
        db, deployments, [(population, key_of(each.device), each.start, each.end, key_of(each.animal)) for each in new]
    )
    catalogue.note_change(db, population)


def remove_deployment(db: Connection, population: int, removed: Deployment) -> None:
    own = (deployments.c.device == key_of(removed.device), deployments.c.start == removed.start)
    db.execute(delete(deployments).where(deployments.c.population == population, *own))
    catalogue.note_change(db, population)


def load_deployments(db: Connection, population: int) -> list[Deployment]:
    rows = db.execute(select(deployments).where(deployments.c.population == population)).all()
    names = catalogue.load_names(db, population) if rows else {}
    found = (Deployment(names[row.device], names[row.animal], row.start, row.end) for row in rows)
    return sorted(found, key=lambda each: (each.device, each.start))


def note_origins(db: Connection, population: int, records: Rows) -> None:
    """So that a change of deployment need not search every animal's records."""
    for field in ("device", "claimed"):
        pairs = np.unique(np.column_stack([records[field], records["animal"]])[records[field] != 0], axis=0)
        upsert(db, origins, [(population, *pair) for pair in pairs.tolist()], replace=False)


def load_assigner(db: Connection, population: int) -> Assigner:
    rows = db.execute(select(deployments).where(deployments.c.population == population))
    fates = {animal: fate.time for animal, fate in load_fates(db, population).items()}
    deleted = {
        row.animal: row.time for row in db.execute(select(deletions).where(deletions.c.population == population))
    }
    renames = {key_of(former): key_of(present) for former, present in load_renames(db, population).items()}
    return RenamingAssigner(((row.device, row.start, row.end, row.animal) for row in rows), fates, deleted, renames)
