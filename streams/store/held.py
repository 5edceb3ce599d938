"""Live records that are dated ahead of our clock, and wait until it reaches them."""

from sqlalchemy import Connection, insert, select

from ethostream.streams.core.messages import Delivery, decode, encode
from ethostream.streams.store.schema.arrivals import held_records
from ethostream.streams.store.scope import PopulationScope
from ethostream.streams.store.sql_arrays import among

MOST_AT_ONCE = 1000


class HeldRecords(PopulationScope):
    """One population's records that have come early."""

    def add(self, delivery: Delivery, due: int) -> None:
        self.db.execute(insert(held_records).values(population=self.population, due=due, payload=encode(delivery)))

    def due(self, now: int) -> dict[int, Delivery]:
        """The first of the deliveries whose time has come, by their ids."""
        query = select(held_records.c.id, held_records.c.payload).order_by(held_records.c.due).limit(MOST_AT_ONCE)
        found = self.db.execute(query.where(*self._own(held_records), held_records.c.due <= now))
        return {number: message for number, payload in found if isinstance(message := decode(payload), Delivery)}

    def remove(self, ids: list[int]) -> None:
        self._delete(held_records, among(self.db, held_records.c.id, ids))


def due_populations(db: Connection, now: int) -> list[int]:
    return list(db.scalars(select(held_records.c.population).where(held_records.c.due <= now).distinct()))
