"""One transaction, as the rest of the program sees it: no SQL passes this boundary."""

from collections import Counter

from sqlalchemy import Connection, insert, select

from ethostream.streams.store import job_results, progress
from ethostream.streams.store.counters import Counters
from ethostream.streams.store.dump import Dump
from ethostream.streams.store.lanes import Lanes
from ethostream.streams.store.outbox import Outbox
from ethostream.streams.store.population import PopulationStore
from ethostream.streams.store.queue import Queue
from ethostream.streams.store.schema.populations import populations
from ethostream.streams.store.tokens import Tokens


class Transaction:
    """What belongs to the whole store, and the way to each population's `PopulationStore`."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.queue, self.lanes, self.counters = Queue(connection), Lanes(connection), Counters(connection)
        self.tokens, self.outbox, self.dump = Tokens(connection), Outbox(connection), Dump(connection)

    def population(self, population: int) -> PopulationStore:
        return PopulationStore(self.connection, population)

    def population_ids(self) -> dict[str, int]:
        """Each population's id by its name, in the order of the names."""
        query = select(populations.c.name, populations.c.id).order_by(populations.c.name)
        return dict(self.connection.execute(query).all())

    def populations(self) -> list[PopulationStore]:
        return [self.population(population) for population in self.population_ids().values()]

    def add_population(self, name: str, profile: str) -> PopulationStore:
        added = insert(populations).values(name=name, profile=profile, generation=0).returning(populations.c.id)
        return self.population(self.connection.execute(added).scalar_one())

    def backlog(self) -> int:
        """The count of messages in the queue, dirty animals, and jobs that wait to run."""
        return self.queue.count().total() + self.count_dirty().total() + job_results.count_stale(self.connection)

    def count_dirty(self) -> Counter[str]:
        """How many animals each stage has yet to recompute."""
        return progress.count_dirty(self.connection)

    def dirty_animals(self, stage: str, partition: int, partitions: int, limit: int) -> list[tuple[int, int]]:
        """The population and key of animals that a lane has yet to recompute, the most recently dirty first."""
        return progress.dirty_animals(self.connection, stage, partition, partitions, limit)

    def stale_populations(self, job: str) -> list[int]:
        """The populations for which a job's result may be out of date."""
        return job_results.stale_populations(self.connection, job)
