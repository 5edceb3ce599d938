"""The time that each lane's results are "as of"."""

from sqlalchemy import bindparam, func, select

from ethostream.streams.core.rows import EARLIEST, LATEST
from ethostream.streams.store.schema.rows import clocks
from ethostream.streams.store.scope import PopulationScope

_AS_OF = select(clocks.c.as_of).where(*(column == bindparam(column.name) for column in clocks.primary_key))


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

    def newest(self, stage: str) -> int:
        """The last tick that any partition of a stage has had."""
        found: int | None = self.db.scalar(select(func.max(clocks.c.as_of)).where(*self._own(clocks, stage=stage)))
        return EARLIEST if found is None else found
