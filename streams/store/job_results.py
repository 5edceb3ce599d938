"""What each job last found for a population, and whether its input has changed since."""

from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select, update

from ethostream.streams.store import catalogue
from ethostream.streams.store.database import upsert
from ethostream.streams.store.schema import findings

_ANSWERED = func.coalesce(findings.c.answered, 0)
_STALE = findings.c.wanted > _ANSWERED


class Turn(NamedTuple):
    """How often the input had changed when a snapshot was taken, and when the stored finding's was."""

    wanted: int
    answered: int


def mark_stale(db: Connection, population: int, job: str) -> None:
    upsert(db, findings, [(population, job, 0)], replace=False)
    db.execute(update(findings).where(*_own(population, job)).values(wanted=findings.c.wanted + 1))


def stale(db: Connection, job: str) -> list[int]:
    """The populations whose finding may be out of date."""
    return list(db.scalars(select(findings.c.population).where(findings.c.job == job, _STALE)))


def count_stale(db: Connection) -> int:
    return db.execute(select(func.count()).where(_STALE)).scalar_one()


def turn(db: Connection, population: int, job: str) -> Turn:
    return Turn(*db.execute(select(findings.c.wanted, _ANSWERED).where(*_own(population, job))).one())


def answer(db: Connection, population: int, job: str, taken: Turn) -> bool:
    """Refused if another worker has answered meanwhile, since ids and events must follow from the stored finding."""
    untouched = update(findings).where(*_own(population, job), func.coalesce(findings.c.answered, 0) == taken.answered)
    return bool(db.execute(untouched.values(answered=taken.wanted)).rowcount)


def save(db: Connection, population: int, job: str, finding: str, input_digest: str) -> None:
    db.execute(update(findings).where(*_own(population, job)).values(finding=finding))
    catalogue.save_memo(db, population, f"input of {job}", input_digest)


def load(db: Connection, population: int, job: str) -> str | None:
    finding: str | None = db.scalar(select(findings.c.finding).where(*_own(population, job)))
    return finding


def digest(db: Connection, population: int, job: str) -> str | None:
    """Of the input that the stored finding was made from, if there is one."""
    stored = db.scalar(select(findings.c.finding.is_not(None)).where(*_own(population, job)))
    return catalogue.load_memo(db, population, f"input of {job}") if stored else None


def _own(population: int, job: str) -> tuple[ColumnElement[bool], ...]:
    return findings.c.population == population, findings.c.job == job
