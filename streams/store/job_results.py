"""What each job last made for a population, and whether its input has changed since."""

from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select, update

from ethostream.streams.store.schema.rows import job_results
from ethostream.streams.store.scope import PopulationScope
from ethostream.streams.store.upsert import upsert

_ANSWERED = func.coalesce(job_results.c.answered, 0)
_STALE = job_results.c.wanted > _ANSWERED


class Freshness(NamedTuple):
    """How often a job's input has changed, and how often it had when the stored result was made."""

    wanted: int
    answered: int


class JobResults(PopulationScope):
    """The results of one population's jobs."""

    def document(self, job: str) -> str | None:
        document: str | None = self.db.scalar(select(job_results.c.document).where(*self._own(job_results, job=job)))
        return document

    def input_digest(self, job: str) -> str | None:
        """The digest of the input that the stored document was made from."""
        digest: str | None = self.db.scalar(select(job_results.c.input_digest).where(*self._own(job_results, job=job)))
        return digest

    def freshness(self, job: str) -> Freshness:
        query = select(job_results.c.wanted, _ANSWERED).where(*self._own(job_results, job=job))
        return Freshness(*self.db.execute(query).first() or (0, 0))

    def mark_stale(self, job: str) -> None:
        upsert(self.db, job_results, {"population": self.population, "job": job, "wanted": 0}, replace=False)
        self._update(job, wanted=job_results.c.wanted + 1)

    def claim(self, job: str, seen: Freshness) -> bool:
        """Mark the job as run on the input that was `seen`, and say whether its result may be written.

        It may not if another worker has run it meanwhile, since ids and events must follow from the stored result.
        """
        return bool(self._update(job, _ANSWERED.in_([seen.answered]), answered=seen.wanted))

    def save(self, job: str, document: str, input_digest: str) -> None:
        self._update(job, document=document, input_digest=input_digest)

    def _update(self, job: str, *conditions: ColumnElement[bool], **values: object) -> int:
        own = update(job_results).where(*self._own(job_results, job=job), *conditions)
        return self.db.execute(own.values(values)).rowcount


def stale_populations(db: Connection, job: str) -> list[int]:
    return list(db.scalars(select(job_results.c.population).where(job_results.c.job == job, _STALE)))


def count_stale(db: Connection) -> int:
    return db.execute(select(func.count()).where(_STALE)).scalar_one()
