"""Populations, and what belongs to one as a whole: its model versions, names and rejected records."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, func, insert, nulls_first, select, update

from ethostream.streams.core.rows import key_of
from ethostream.streams.core.stage import ModelVersion, Population
from ethostream.streams.store.database import upsert
from ethostream.streams.store.progress import Progress
from ethostream.streams.store.schema import memos, model_versions, names, populations, rejections
from ethostream.streams.store.sql_arrays import among

_VERSIONS = select(func.count()).where(model_versions.c.population == bindparam("population"))
_NEWEST_VERSION = _VERSIONS.with_only_columns(func.max(model_versions.c.number))
_GENERATION, _GENERATION_OF_STAGE = (
    select(populations.c.generation, versions.scalar_subquery()).where(populations.c.id == bindparam("population"))
    for versions in (_VERSIONS, _NEWEST_VERSION.where(model_versions.c.stage == bindparam("stage")))
)


class Generation(NamedTuple):
    changes: int
    versions: int | None


class Rejection(NamedTuple):
    source: str
    row: int
    """The line in a file, else 0."""
    reason: str
    content: str | None = None
    """What arrived, where no file keeps it."""
    animal: int | None = None


def add_population(db: Connection, name: str, profile: str) -> int:
    added = insert(populations).values(name=name, profile=profile, generation=0).returning(populations.c.id)
    return int(db.execute(added).scalar_one())


def generation(db: Connection, population: int, stage: str | None = None) -> Generation:
    """Changes with what runs for the population. For one stage, other stages' model versions do not count."""
    query = _GENERATION_OF_STAGE if stage else _GENERATION
    return Generation(*db.execute(query, {"population": population, "stage": stage}).one())


def note_change(db: Connection, population: int) -> None:
    """Make the lanes look again at what runs for the population."""
    own = update(populations).where(populations.c.id == population)
    db.execute(own.values(generation=populations.c.generation + 1))


def population_ids(db: Connection) -> dict[str, int]:
    return {row.name: row.id for row in db.execute(select(populations).order_by(populations.c.name))}


def load_population(db: Connection, population: int, versions_of: Collection[str] | None = None) -> Population:
    """With the model versions of these stages, or of all. They pile up, so ask for none that is not needed."""
    found = db.execute(select(populations).where(populations.c.id == population)).one()
    versions = defaultdict(list)
    own = select(model_versions).where(model_versions.c.population == population)
    own = own if versions_of is None else own.where(model_versions.c.stage.in_(versions_of))
    for row in db.execute(own.order_by(model_versions.c.number)):
        versions[row.stage].append(ModelVersion(row.number, row.applies_from, row.model))
    return Population(population, found.name, found.profile, dict(versions))


def add_model_version(db: Connection, population: int, stage: str, applies_from: int, model: str) -> int:
    """From `applies_from` on it takes the place of all earlier versions, also in results that are already stored."""
    own = (model_versions.c.population == population, model_versions.c.stage == stage)
    number = 1 + (db.scalar(select(func.max(model_versions.c.number)).where(*own)) or 0)
    upsert(db, model_versions, [(population, stage, number, applies_from, model)])
    Progress(db, population, stage).mark_all_dirty(applies_from)
    return number


def forget_models(db: Connection, population: int, stage: str, memo: str) -> None:
    """With the memo in which its learner notes that it has learned."""
    db.execute(delete(model_versions).where(model_versions.c.population == population, model_versions.c.stage == stage))
    db.execute(delete(memos).where(memos.c.population == population, memos.c.name == memo))


def add_names(db: Connection, population: int, added: Iterable[str]) -> None:
    # Nearly all are known, and rewriting those would dirty a page each.
    upsert(db, names, [(population, key_of(name), name) for name in added], replace=False)


def load_names(db: Connection, population: int, keys: Sequence[int] | None = None) -> dict[int, str]:
    query = select(names).where(names.c.population == population)
    query = query if keys is None else query.where(among(db, names.c.key, keys))
    return {row.key: row.name for row in db.execute(query)}


def save_memo(db: Connection, population: int, name: str, value: str) -> None:
    """A small text that must outlast the process, such as how far a feed has been read."""
    upsert(db, memos, [(population, name, value)])


def load_memo(db: Connection, population: int, name: str) -> str | None:
    value: str | None = db.scalar(select(memos.c.value).where(memos.c.population == population, memos.c.name == name))
    return value


def add_rejections(db: Connection, population: int, rejected: Iterable[Rejection], received: int) -> None:
    """What is rejected again for the same reason is listed once."""
    entries = [
        (population, key_of(repr(each)), *each, re.sub(r'\s*".*"|\s*[-\d.]*\d', "", each.reason)[:80], received)
        for each in map(_storable, rejected)
    ]
    upsert(db, rejections, entries, replace=False)


def _storable(rejection: Rejection) -> Rejection:
    """A file's name need not be UTF-8, and PostgreSQL's text holds no NUL."""
    return Rejection._make(
        field.encode(errors="backslashreplace").decode().replace("\0", "\\x00") if isinstance(field, str) else field
        for field in rejection
    )


def load_rejections(db: Connection, population: int) -> list[Rejection]:
    columns = [rejections.c[name] for name in Rejection._fields]
    query = select(*columns).where(rejections.c.population == population).order_by(*map(nulls_first, columns))
    return [Rejection(*row) for row in db.execute(query)]
