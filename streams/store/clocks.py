"""The time that each lane's results are "as of", and when they next need a tick."""

from sqlalchemy import BigInteger, Connection, bindparam, case, func, select, union, update

from ethostream.streams.core.rows import EARLIEST, LATEST
from ethostream.streams.core.stage import INTAKE
from ethostream.streams.store.schema.populations import populations
from ethostream.streams.store.schema.rows import clocks, job_results
from ethostream.streams.store.scope import PopulationScope

_AS_OF = select(clocks.c.as_of).where(*(column == bindparam(column.name) for column in clocks.primary_key))
_UPDATE = update(clocks).where(*(column == bindparam(f"own_{column.name}") for column in clocks.primary_key))
_BY = bindparam("by", type_=BigInteger)
_NOTE = _UPDATE.values(
    changes=func.coalesce(clocks.c.changes, 0) + 1, due=case((clocks.c.due > _BY, _BY), else_=clocks.c.due)
)
_NOW = bindparam("now", type_=BigInteger)
_OF_INTAKE = (clocks.c.population == populations.c.id) & (clocks.c.stage == INTAKE)
_DUE = union(
    select(populations.c.id)
    .select_from(populations.outerjoin(clocks, _OF_INTAKE))
    .where(func.coalesce(clocks.c.due, 0) <= _NOW),
    select(job_results.c.population).where(job_results.c.due <= _NOW),
)
_ACTIVITY = (
    select(populations.c.id, populations.c.generation, func.coalesce(func.sum(clocks.c.changes), 0))
    .select_from(populations.outerjoin(clocks, _OF_INTAKE))
    .group_by(populations.c.id, populations.c.generation)
)


class Clocks(PopulationScope):
    """The last tick that each lane has had for one population."""

    def as_of(self, stage: str, partition: int) -> int:
        key = {"population": self.population, "stage": stage, "partition": partition}
        found: int | None = self.db.scalar(_AS_OF, key)
        return EARLIEST if found is None else found

    def set(self, stage: str, partition: int, time: int) -> None:
        """Take a tick. The time may go back, as when a wrong clock is corrected, but not from the end of time."""
        if self.as_of(stage, partition) < LATEST:
            self._upsert(clocks, stage=stage, partition=partition, as_of=time)

    def set_due(self, stage: str, partition: int, due: int) -> None:
        self.db.execute(_UPDATE, self._key(stage, partition) | {"due": due})

    def note_records(self, stage: str, partition: int, due: int) -> None:
        """Count a change of the lane's records, which needs a tick by this time at the latest."""
        if not self.db.execute(_NOTE, self._key(stage, partition) | {"by": due}).rowcount:
            self._upsert(clocks, stage=stage, partition=partition, as_of=EARLIEST, changes=1)

    def _key(self, stage: str, partition: int) -> dict[str, object]:
        return {"own_population": self.population, "own_stage": stage, "own_partition": partition}

    def newest(self, stage: str) -> int:
        """The last tick that any partition of a stage has had."""
        found: int | None = self.db.scalar(select(func.max(clocks.c.as_of)).where(*self._own(clocks, stage=stage)))
        return EARLIEST if found is None else found


def due_populations(db: Connection, now: int) -> list[int]:
    return list(db.scalars(_DUE, {"now": now}))


def activity(db: Connection) -> dict[int, tuple[int, int]]:
    return {population: (generation, int(changes)) for population, generation, changes in db.execute(_ACTIVITY)}


def make_due(db: Connection, population: int) -> None:
    db.execute(update(clocks).where(clocks.c.population == population).values(due=None))
