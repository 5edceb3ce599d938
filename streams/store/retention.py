"""How long a population's history is kept."""

from typing import NamedTuple

from sqlalchemy import Connection, select

from ethostream.streams.core.rows import EARLIEST
from ethostream.streams.store.schema.populations import retention
from ethostream.streams.store.scope import PopulationScope


class Horizon(NamedTuple):
    """A population's retention, and how far it has been carried out."""

    keep: int | None = None
    """None for ever."""
    closed_before: int = EARLIEST
    """The intake rejects older records. It never goes back."""
    frozen_before: int = EARLIEST
    """Older results are not computed again, as their input may be gone."""
    dropped_before: int = EARLIEST
    reached: int | None = None
    """A time that is known to have come, whatever the clock says."""


class RetentionSettings(PopulationScope):
    """One population's retention. One that has never been given any is kept for ever."""

    def horizon(self) -> Horizon:
        query = select(*(retention.c[name] for name in Horizon._fields)).where(*self._own(retention))
        return Horizon(*self.db.execute(query).first() or ())

    def change(self, **values: int | None) -> None:
        """Set some fields of the `Horizon`."""
        self._upsert(retention, **self.horizon()._asdict() | values)


def limited_populations(db: Connection) -> list[int]:
    return list(db.scalars(select(retention.c.population).where(retention.c.keep.is_not(None))))
