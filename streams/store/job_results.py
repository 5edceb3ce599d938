"""What each job last made for a population, and whether its input has changed since."""

from typing import NamedTuple

import zstandard
from sqlalchemy import Connection, bindparam, exists, func, select, update

from ethostream.streams.core.rows import LATEST
from ethostream.streams.store.schema.rows import job_documents, job_results
from ethostream.streams.store.scope import PopulationScope
from ethostream.streams.store.upsert import upsert

_ANSWERED = func.coalesce(job_results.c.answered, 0)
_STALE = job_results.c.wanted > _ANSWERED
_HURRIED = func.coalesce(job_results.c.hurried, 0) > _ANSWERED
_STALE_POPULATIONS = select(job_results.c.population, _HURRIED).where(job_results.c.job == bindparam("job"), _STALE)
_OF_JOB = (job_results.c.population == bindparam("own"), job_results.c.job == bindparam("own_job"))
_FRESHNESS = select(job_results.c.wanted, _ANSWERED).where(*_OF_JOB)
_MARK_STALE = update(job_results).where(*_OF_JOB).values(wanted=job_results.c.wanted + 1)
_CLAIM = update(job_results).where(*_OF_JOB, _ANSWERED.op("=")(bindparam("seen")))


class Freshness(NamedTuple):
    """How often a job's input has changed, and how often it had when the stored result was made."""

    wanted: int
    answered: int


class JobResults(PopulationScope):
    """The results of one population's jobs."""

    def document(self, job: str) -> str | None:
        packed = self.db.scalar(select(job_documents.c.document).where(*self._own(job_documents, job=job)))
        return zstandard.decompress(packed).decode() if packed else None

    def input_digest(self, job: str) -> str | None:
        """The digest of the input that the stored document was made from."""
        digest: str | None = self.db.scalar(
            select(job_documents.c.input_digest).where(*self._own(job_documents, job=job))
        )
        return digest

    def freshness(self, job: str) -> Freshness:
        return Freshness(*self.db.execute(_FRESHNESS, self._key(job)).first() or (0, 0))

    def mark_stale(self, job: str) -> None:
        if not self.db.execute(_MARK_STALE, self._key(job)).rowcount:
            upsert(self.db, job_results, {"population": self.population, "job": job, "wanted": 1}, replace=False)

    def claim(self, job: str, seen: Freshness, due: int = LATEST) -> bool:
        """Mark the job as run on the input that was `seen`, and say whether its result may be written.

        It may not if another worker has run it meanwhile, since ids and events must follow from the stored result.
        From the time `due`, the same input may give another result.
        """
        values = {"seen": seen.answered, "answered": seen.wanted, "due": due}
        return bool(self.db.execute(_CLAIM, self._key(job) | values).rowcount)

    def save(self, job: str, document: str, input_digest: str) -> None:
        self._upsert(job_documents, job=job, input_digest=input_digest, document=zstandard.compress(document.encode()))

    def _key(self, job: str) -> dict[str, object]:
        return {"own": self.population, "own_job": job}


def stale_populations(db: Connection, job: str) -> dict[int, bool]:
    return {population: bool(hurried) for population, hurried in db.execute(_STALE_POPULATIONS, {"job": job})}


def has_unhurried(db: Connection) -> bool:
    return bool(db.scalar(select(exists().where(_STALE, ~_HURRIED))))


def hurry(db: Connection) -> None:
    db.execute(update(job_results).where(_STALE).values(hurried=job_results.c.wanted))


def count_stale(db: Connection) -> int:
    return db.execute(select(func.count()).where(_STALE)).scalar_one()
