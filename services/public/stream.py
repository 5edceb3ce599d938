"""`Stream`: the live pipeline inside another program."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from typing import Any, Self, Unpack, cast

import numpy as np
import polars as pl

from ethostream.models.parameters import HOUR
from ethostream.services.base import clock
from ethostream.services.base.errors import InputError
from ethostream.services.base.tables import times
from ethostream.services.base.temporary_store import temporary_store
from ethostream.services.inputs.files.options import ReadOptions
from ethostream.services.inputs.files.reader import Contents
from ethostream.services.inputs.records.arrivals import Arrivals
from ethostream.services.inputs.records.gateway import Submission
from ethostream.services.inputs.records.motion import kind_of
from ethostream.services.learning.learners import LEARNERS
from ethostream.services.pipeline.topology import JOB_DECLARATIONS, TOPOLOGY, plan_for
from ethostream.services.populations import zones
from ethostream.services.populations.imports import adopt
from ethostream.services.profiles import Profile
from ethostream.services.public.analysis import fences_for, store_at
from ethostream.services.public.arguments import Data, PathName, Reading, Time, instant, read_options, tables_of
from ethostream.services.public.profiles import as_profile
from ethostream.services.public.results import Results
from ethostream.services.results.alerts import alert_frame
from ethostream.services.results.rejected import rejection_frame
from ethostream.services.results.source import StoredResults
from ethostream.services.results.stage_tables import stage_frame
from ethostream.services.views.export import load_results
from ethostream.streams.core.messages import Change, decode
from ethostream.streams.core.records import FIXES, MOTION, RECORD_STREAMS
from ethostream.streams.core.rejection import Rejection
from ethostream.streams.core.rows import EARLIEST, LATEST, with_finality
from ethostream.streams.core.stage import INTAKE
from ethostream.streams.engines.embedded import EmbeddedEngine
from ethostream.streams.runtime import routing
from ethostream.streams.runtime.provisional import provisional_rows
from ethostream.streams.store.population import PopulationStore

POPULATION = OUTLET = "stream"
SLOW_JOBS = {job.name for job in JOB_DECLARATIONS if job.slow}
SLOW_JOBS_EVERY = HOUR

Item = Mapping[str, Any]


@dataclass(frozen=True)
class Changes:
    """What one push has changed. To keep a copy of a table, drop what `replaced` names and add the new rows."""

    tables: dict[str, pl.DataFrame]
    """The new rows of `positions`, `behaviour`, `windows`, `states` and `spots`. Each that is made is an attribute."""
    replaced: pl.DataFrame
    """`table`, `animal` and `since`: that animal's earlier rows in that table are void from this time on."""
    alerts: pl.DataFrame
    """Those that have opened, closed or changed. Each replaces an earlier one with its `id`."""
    rejected: pl.DataFrame
    notes: list[str]

    def __getattr__(self, name: str) -> pl.DataFrame:
        if name not in vars(self).get("tables", ()):
            raise AttributeError(f"these changes have no table {name}")
        return self.tables[name]


class Stream:
    """The service's stages for one population, with no server: push records in, and get back what has changed.

    Records may come late, twice or out of order. Use it from one thread at a time.

    >>> with Stream("mammal") as stream:
    ...     changes = stream.push({"animal": "elk", "time": "2026-05-04T06:00Z", "lon": -96.6, "lat": 49.2})
    >>> changes.positions.select("animal", "lat", "final").rows()
    [('elk', 49.2, False)]
    """

    def __init__(
        self,
        profile: Profile | PathName,
        *,
        fences: PathName | None = None,
        store: PathName | None = None,
        learning: bool = True,
    ) -> None:
        """Start one. Given a `store` of its own, a path or a URL, it keeps all there and carries on from it."""
        settings = as_profile(profile)
        fenced = fences_for(settings, fences, ReadOptions())
        with ExitStack() as stack:
            self._store = stack.enter_context(temporary_store() if store is None else closing(store_at(store)))
            with self._store.writing() as db:
                if others := db.population_ids().keys() - {POPULATION}:
                    raise InputError(f"a stream needs a store of its own, and this one holds {min(others)}")
                known = db.population_ids().get(POPULATION)
                population = (
                    db.population(known) if known else db.add_population(POPULATION, settings.model_dump_json())
                )
                if Profile.model_validate_json(population.profile) != settings:
                    raise InputError("the stream in this store has another profile; give that one, or a new store")
                self._notes = [*fenced.notes, *zones.add(population, fenced.zones, EARLIEST)]
                self._handle, self._plan = self._store.handle(population.id), plan_for(population.config())
                self._now, self._sequence = population.clocks.as_of(INTAKE, 0), population.sequence()
            self._engine = EmbeddedEngine(self._store, replace(TOPOLOGY, outlet=OUTLET))
            self._resources = stack.pop_all()
        self._learners, self._closed = LEARNERS if learning else (), False
        self._last_run: dict[object, int] = defaultdict(lambda: EARLIEST)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of the store. A temporary one is removed."""
        self._closed = True
        self._resources.close()

    def push(
        self, data: Item | Sequence[Item] | Data = (), *, now: Time | None = None, **reading: Unpack[Reading]
    ) -> Changes:
        """Take in fixes and motion reports as dictionaries in the API's JSON, or what `run` takes.

        The stream's time is `now`, or else that of the newest of them, and never goes back. Push nothing but the
        time to let it notice silence.
        """
        self._check_open()
        stated, items = instant("now", now, EARLIEST), [data] if isinstance(data, Mapping) else data
        if stated > clock.now() + HOUR:
            raise InputError(f"now={now!r} lies in the future")
        if isinstance(items, Sequence) and all(isinstance(each, Mapping) for each in items):
            submissions = [_checked(cast(Sequence[Item], items))]
        else:
            submissions = self._read(cast(Data, items), read_options(reading))
        for each in submissions:
            for kind, rows in each.records.items():
                stream, partitions = RECORD_STREAMS[kind], self._store.partitions
                self._engine.submit(routing.deliveries(self._handle.id, stream, rows, each.names, partitions))
        heard = [
            rows["time"].max(initial=EARLIEST)
            for each in submissions
            for kind, rows in each.records.items()
            if kind in (FIXES.name, MOTION.name)
        ]
        newest = min(int(max(heard, default=EARLIEST)), clock.now())
        return self._advance(
            newest if now is None else stated, [one for each in submissions for one in each.rejections]
        )

    def finish(self) -> Changes:
        """End every track, as `run` does, so that all rows are final. Nothing can be pushed after it."""
        self._check_open()
        return self._advance(LATEST, [])

    def results(self) -> Results:
        """Return all results so far."""
        self._check_open(to_records=False)
        self._work(slow_jobs=True)
        with self._handle.reading() as population:
            return Results(load_results(population))

    def _check_open(self, to_records: bool = True) -> None:
        if self._closed or (to_records and self._now == LATEST):
            raise InputError(f"the stream is {'closed' if self._closed else 'finished'}")

    def _read(self, data: Data, options: ReadOptions) -> list[Submission]:
        with tables_of(data) as tables:
            blocks, contents = list(tables.blocks(clock.now(), options)), Contents()
        for block in blocks:
            contents.add(block)
        with self._handle.writing() as population:
            adopt(population, contents.deployments, contents.attributes)
        self._notes += contents.notes
        return [Submission({block.stream.name: block.records}, block.names, block.rejections) for block in blocks]

    def _advance(self, now: int, rejections: Sequence[Rejection]) -> Changes:
        if rejections:
            with self._handle.writing() as population:
                population.rejections.add(rejections, clock.now())
        if now > self._now:
            self._now = now
            self._engine.submit(routing.ticks(self._handle.id, self._plan, now, self._store.partitions))
        self._work(slow_jobs=self._is_due(SLOW_JOBS_EVERY, OUTLET))
        if learners := [each for each in self._learners if self._now < LATEST and self._is_due(each.every, each)]:
            for learner in learners:
                learner.refresh(self._handle, self._now)
            self._work(slow_jobs=False)
        with self._store.writing() as db:
            envelopes = []
            for partition in range(self._store.partitions):
                while batch := db.queue.addressed_to(OUTLET, partition):
                    db.queue.remove(batch)
                    envelopes += batch
            population = db.population(self._handle.id)
            changes = [cast(Change, decode(each.payload)) for each in envelopes]
            tables, replaced = _new_rows(population, changes, population.changed_animals(self._sequence))
            self._sequence = population.sequence()
            alerts = alert_frame(
                {each["id"]: each for each in _alert_news(population)}.values(), id=pl.Int64, withdrawn=pl.Boolean
            )
        notes, self._notes = self._notes, []
        return Changes(tables, replaced, alerts, rejection_frame(rejections), notes)

    def _is_due(self, every: int, task: object) -> bool:
        if due := self._now >= self._last_run[task] + every:
            self._last_run[task] = self._now
        return due

    def _work(self, slow_jobs: bool) -> None:
        jobs = [lane.job for lane in self._engine.lanes if slow_jobs or lane.stage not in SLOW_JOBS]
        while self._engine.poll() or sum(job.run_stale() for job in jobs):
            pass


def _checked(items: Sequence[Item]) -> Submission:
    arrivals = Arrivals(POPULATION, live=False)
    for item in items:
        arrivals.add(kind_of(item), {key: _as_json(value) for key, value in item.items()})
    return arrivals.submission()


def _as_json(value: object) -> object:
    plain = value.tolist() if isinstance(value, np.number | np.bool_ | np.ndarray) else value
    return plain if isinstance(plain, int | float | list | None) else str(plain)


def _new_rows(
    population: PopulationStore, changes: Sequence[Change], heard: Sequence[int]
) -> tuple[dict[str, pl.DataFrame], pl.DataFrame]:
    """Return the tables and `replaced`. An animal that was only `heard` has new provisional rows, and no change."""
    source = StoredResults(population)
    animals = np.unique(np.concatenate([np.array(heard, np.int64), *(each.spans["animal"] for each in changes)]))
    names = population.names.of(animals.tolist())
    pending = provisional_rows(population, source.plan.leading_to(*(each.stream for each in source.tables)), animals)
    tables, replaced = {}, []
    for table in source.tables:
        stream, series = table.stream, population.series(table.stream)
        # All that follows an animal's last final row is provisional, and is given afresh.
        since = np.array([series.last_time(animal) + 1 for animal in animals.tolist()], np.int64)
        for spans in (each.spans for each in changes if each.stream == stream.name):
            np.minimum.at(since, np.searchsorted(animals, spans["animal"]), spans["since"])
        final = series.read_each(animals, since, np.full(len(animals), LATEST))
        tables[stream.name] = stage_frame(
            table, with_finality(stream, final, pending[stream.name]), names, source.profile
        )
        replaced += [(stream.name, names[animal], start) for animal, start in zip(animals.tolist(), since, strict=True)]
    frame = pl.DataFrame(replaced, {"table": pl.String, "animal": pl.String, "since": pl.Int64}, orient="row")
    return tables, frame.with_columns(since=times(frame["since"].to_numpy().clip(0))).sort("table", "animal")


def _alert_news(population: PopulationStore) -> Iterator[dict[str, Any]]:
    while events := population.events.unpublished():
        population.events.note_published(events[-1].id)
        yield from (event.details for event in events if event.kind.startswith("alert_"))
