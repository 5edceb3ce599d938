"""One transaction, as the rest of the program sees it: no SQL passes this boundary."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, exists, insert, select

from ethostream.streams.store import alerts, clocks, events, held, job_results, progress, retention
from ethostream.streams.store.counters import Counters
from ethostream.streams.store.dump import Dump
from ethostream.streams.store.lanes import Lanes
from ethostream.streams.store.outbox import Outbox
from ethostream.streams.store.population import PopulationStore
from ethostream.streams.store.queue import HeldQueue, Queue
from ethostream.streams.store.schema import rows
from ethostream.streams.store.schema.populations import populations
from ethostream.streams.store.settings import StoredSettings
from ethostream.streams.store.tokens import Tokens

_ANY_DIRTY = exists().where(rows.progress.c.dirty_from.is_not(None))
_HAS_DIRTY, _HAS_WORK = select(_ANY_DIRTY), select(exists(select(rows.queue.c.revision)) | _ANY_DIRTY)


class Transaction:
    """What belongs to the whole store, and the way to each population's `PopulationStore`."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.queue, self.lanes, self.counters = Queue(connection), Lanes(connection), Counters(connection)
        self.tokens, self.outbox, self.dump = Tokens(connection), Outbox(connection), Dump(connection)
        self.settings = StoredSettings(connection)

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

    def has_work(self) -> bool:
        """Whether any message waits in the queue, or any animal is dirty."""
        return bool(self.connection.scalar(_HAS_WORK))

    def has_heard(self, count: int) -> bool:
        """Whether all populations together have heard at least so many animals."""
        return progress.has_heard(self.connection, count)

    def has_dirty(self) -> bool:
        return bool(self.connection.scalar(_HAS_DIRTY))

    @contextmanager
    def holding_queue(self) -> Iterator[HeldQueue]:
        """Keep in memory for a while what is put in the queue. Nobody else may write to it meanwhile."""
        self.queue = held = HeldQueue(self.connection)
        yield held
        held.store()
        self.queue = Queue(self.connection)

    def count_dirty(self) -> Counter[str]:
        """How many animals each stage has yet to recompute."""
        return progress.count_dirty(self.connection)

    def dirty_animals(self, stage: str, partition: int, partitions: int, limit: int) -> list[tuple[int, int]]:
        """The population and key of animals that a lane has yet to recompute, the most recently dirty first."""
        return progress.dirty_animals(self.connection, stage, partition, partitions, limit)

    def stale_populations(self, job: str) -> dict[int, bool]:
        """The populations for which a job's result may be out of date, each with whether somebody waits for it."""
        return job_results.stale_populations(self.connection, job)

    def has_unhurried_jobs(self) -> bool:
        return job_results.has_unhurried(self.connection)

    def hurry_jobs(self) -> None:
        """Say that somebody waits for the stale jobs, so that they cut their rests short."""
        job_results.hurry(self.connection)

    def due_for_a_tick(self, now: int) -> list[int]:
        """The populations whose results may depend on the time that has passed since their last tick."""
        return clocks.due_populations(self.connection, now)

    def with_held_records(self, now: int) -> list[int]:
        """The populations that have held records whose time has come."""
        return held.due_populations(self.connection, now)

    def note_running(self, now: int) -> None:
        """Move on the time at which the service was last seen running, for all populations that have one."""
        alerts.note_running(self.connection, now)

    def populations_with_events(self, after: int | None) -> tuple[set[int], int]:
        """The populations that have logged an event since the one with this id, and the id to ask with next time."""
        return events.populations_since(self.connection, after)

    def with_retention(self) -> list[int]:
        return retention.limited_populations(self.connection)

    def activity(self) -> dict[int, tuple[int, int]]:
        """For each population, a value that changes whenever its records or settings do."""
        return clocks.activity(self.connection)
