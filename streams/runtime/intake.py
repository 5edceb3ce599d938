"""Stores delivered records, each once, and tells the stages from which time each animal's records have changed."""

import logging
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby

import numpy as np

from ethostream.streams.core.duplicates import deduplicate, first_differences
from ethostream.streams.core.errors import may_pass
from ethostream.streams.core.messages import Change, Delivery, Message, Recompute, Review, Tick, Withdrawal, make_spans
from ethostream.streams.core.records import DAY, FIXES, MOTION, RECORD_STREAMS, REVISION_REACH, RecordStream
from ethostream.streams.core.rejection import Rejection
from ethostream.streams.core.rows import (
    EARLIEST,
    LATEST,
    Column,
    Rows,
    bounds_of,
    in_order,
    join,
    key_of,
    last_times,
    opaque,
    spread,
    take,
    to_the_second,
)
from ethostream.streams.core.samples import signs_of_life
from ethostream.streams.core.stage import INTAKE
from ethostream.streams.runtime.routing import names_in
from ethostream.streams.store.population import PopulationStore
from ethostream.streams.store.progress import LaneProgress, ProgressCache

MOST_CARRIED_ROWS = 512
"""An animal's backlog is left to the store, where the stages take it in slices beside the live work."""
MOST_REVIEWED_ROWS = 50_000
"""In one transaction, which holds up arriving records."""
LONGEST_WITHOUT_A_TICK = DAY // 4
"""The jobs' windows move on with it."""

log = logging.getLogger(__name__)


class Intake:
    """The first stage, for one partition of one population."""

    def __init__(self, population: PopulationStore, quiet_after: int, partition: int, partitions: int) -> None:
        self.quiet_after, self.assigner, self.undone = quiet_after, population.assigner(), population.imports.undone()
        self.partition, self.partitions = partition, partitions
        self.stored_names, self.progress_cache = set[str](), ProgressCache(partition, partitions)

    def apply(self, population: PopulationStore, messages: Sequence[Message]) -> list[Change | Delivery | Review]:
        """Act on messages. Gives changes for the stages, other partitions' records, and reviews that must wait.

        Messages that fail are halved until the record at fault stands alone, and can be set aside.
        """
        try:
            with population.savepoint():
                return self._apply(population, messages)
        except Exception as error:
            if may_pass(error):
                raise
            fault = error
        self.stored_names, self.progress_cache = set(), ProgressCache(self.partition, self.partitions)
        if halves := _halves(messages):
            return [sent for half in halves for sent in self.apply(population, half)]
        reason = f"it broke the intake, with {type(fault).__name__}"
        log.error("set aside a message: %s", reason, exc_info=fault)
        population.rejections.add([Rejection(INTAKE, 0, reason, _describe(messages[0]))], time.time_ns() // 1000)
        return []

    def _apply(self, population: PopulationStore, messages: Sequence[Message]) -> list[Change | Delivery | Review]:
        sent: list[Change | Delivery | Review] = []
        reviewed, horizon = 0, population.retention.horizon().closed_before
        ticks = [message.as_of for message in messages if isinstance(message, Tick)]
        before = as_of = population.clocks.as_of(INTAKE, self.partition)
        if ticks:
            population.clocks.set(INTAKE, self.partition, LATEST if LATEST in ticks else ticks[-1])
            as_of = population.clocks.as_of(INTAKE, self.partition)
        quiet_since = as_of - self.quiet_after

        for _, run in groupby((message for message in messages if not isinstance(message, Tick)), type):
            delivered = defaultdict(list)
            for message in run:
                if isinstance(message, Delivery):
                    self._add_names(population, message.names)
                    rows = RECORD_STREAMS[message.stream].adopt(message.rows)
                    if not message.admitted:
                        rows = _within_horizon(population, message.stream, rows, horizon)
                    delivered[message.stream].append(rows)
                    if message.stream == MOTION.name and not message.admitted:
                        delivered[FIXES.name].append(signs_of_life(rows))
                elif isinstance(message, Withdrawal):
                    sent.append(self._withdraw(population, message, quiet_since))
                elif isinstance(message, Recompute):
                    sent += self._recompute(population, message.since)
                elif isinstance(message, Review) and reviewed > MOST_REVIEWED_ROWS:
                    sent.append(message)
                elif isinstance(message, Review):
                    for stream in RECORD_STREAMS.values():
                        stored = population.series(stream).read(message.animal)
                        sent += self._review(population, stream, stored, quiet_since)
                        reviewed += len(stored)
            for name, parts in delivered.items():
                sent += self._accept(population, RECORD_STREAMS[name], join(parts), quiet_since)
        if changes := [each for each in sent if isinstance(each, Change) and len(each.spans)]:
            running = (each.spans["until"][~each.spans["ended"]] for each in changes if each.stream == FIXES.name)
            oldest = min((int(times.min(initial=LATEST)) for times in running), default=LATEST)
            population.clocks.note_records(INTAKE, self.partition, min(oldest + self.quiet_after, LATEST))
        if ticks:
            sent.append(self._end_or_resume_tracks(population, quiet_since, resume=as_of < before))
            tracks = self._progress(population).everyone()
            oldest = int(tracks["until"][~tracks["ended"]].min(initial=LATEST))
            due = min(oldest + self.quiet_after, as_of + LONGEST_WITHOUT_A_TICK, LATEST)
            population.clocks.set_due(INTAKE, self.partition, due)
        return sent

    def _progress(self, population: PopulationStore) -> LaneProgress:
        return population.lane_progress(INTAKE, self.progress_cache)

    def _add_names(self, population: PopulationStore, names: Sequence[str]) -> None:
        new = [name for name in names if name not in self.stored_names]
        population.names.add(new)
        self.stored_names.update(new)

    def _accept(
        self, population: PopulationStore, stream: RecordStream, records: Rows, quiet_since: int
    ) -> Iterator[Change | Delivery]:
        records = population.imports.without(self.undone, records)
        records = self.assigner.without_deleted(self.assigner.assign(stream, records))
        own = records["animal"] % self.partitions == self.partition
        if not own.all():
            yield Delivery(population.id, stream.name, take(records, ~own), [])
        if own.any():
            distinct = self._distinct(population, stream, take(records, own))
            population.deployments.note_origins(distinct)
            yield (
                self._store_fixes(population, distinct, quiet_since)
                if stream is FIXES
                else self._store(population, stream, distinct)
            )

    def _withdraw(self, population: PopulationStore, withdrawal: Withdrawal, quiet_since: int) -> Change:
        stream, animals = RECORD_STREAMS[withdrawal.stream], np.array([withdrawal.animal])
        series = population.series(stream)
        series.write(series.erase(withdrawal.animal, withdrawal.since, withdrawal.until))
        until = series.last_time(withdrawal.animal)
        if stream is FIXES:
            table = self._progress(population)
            progress = table.load(animals)
            progress["until"], progress["ended"] = until, until <= quiet_since
            table.save(progress)
        spans = make_spans(animals, withdrawal.since, until, until <= quiet_since)
        return Change(population.id, stream.name, spans, stream.blank())

    def _review(
        self, population: PopulationStore, stream: RecordStream, stored: Rows, quiet_since: int
    ) -> Iterator[Change | Delivery]:
        kept = population.imports.without(self.undone, stored)
        if stream is FIXES and len(kept) < len(stored):
            # What a revision has replaced counts again if that revision goes.
            kept["superseded"] = False
            kept = self._distinct(population, stream, kept)
        assigned = self.assigner.reassign(stream, kept)
        moving = np.flatnonzero(opaque(assigned) != opaque(stored[: len(assigned)]))
        if (first := int(moving.min(initial=len(assigned)))) < len(stored):
            animal, since = stored[first][["animal", "time"]].tolist()
            yield self._withdraw(population, Withdrawal(population.id, stream.name, animal, since, LATEST), quiet_since)
            yield from self._accept(population, stream, take(assigned, kept["time"] >= since), quiet_since)

    def _distinct(self, population: PopulationStore, stream: RecordStream, records: Rows) -> Rows:
        return deduplicate(stream, records, partial(population.imports.union, self.partition))

    def _recompute(self, population: PopulationStore, since: int) -> Iterator[Change]:
        for stream in (each for each in RECORD_STREAMS.values() if each is not FIXES):
            animals = population.series(stream).animals()
            animals = animals[animals % self.partitions == self.partition]
            yield Change(population.id, stream.name, make_spans(animals, since, LATEST), stream.blank())
        progress = self._progress(population).everyone()
        spans = make_spans(
            progress["animal"], np.minimum(since, progress["until"] + 1), progress["until"], progress["ended"]
        )
        yield Change(population.id, FIXES.name, spans, FIXES.blank())

    def _store(self, population: PopulationStore, stream: RecordStream, records: Rows) -> Change:
        animals, since = self._merge(population, stream, records)
        return Change(population.id, stream.name, make_spans(animals, since, LATEST), stream.blank())

    def _store_fixes(self, population: PopulationStore, fixes: Rows, quiet_since: int) -> Change:
        table, animals = self._progress(population), np.unique(fixes["animal"])
        progress, starts = table.load(animals), bounds_of(fixes, animals)[:-1]
        since = fixes["time"][starts]
        revising = np.logical_or.reduceat(fixes["location_id"] != 0, starts) & (progress["until"] > EARLIEST)
        appended = (since > progress["until"]) & ~revising
        at_the_end = spread(appended, animals, fixes)
        population.series(FIXES).append(take(fixes, at_the_end))

        merged, merged_since = self._merge(population, FIXES, take(fixes, ~at_the_end))
        since[np.searchsorted(animals, merged)] = merged_since
        progress["until"] = np.maximum(progress["until"], last_times(fixes, animals, progress["until"]))
        progress["ended"] = progress["until"] <= quiet_since
        changed = appended | np.isin(animals, merged)
        table.save(progress[changed])
        carried = appended & (np.diff(starts, append=len(fixes)) <= MOST_CARRIED_ROWS)
        spans = make_spans(animals, since, progress["until"], progress["ended"], carried)
        rows = take(fixes, spread(carried, animals, fixes))
        return Change(population.id, FIXES.name, spans[changed], rows)

    def _merge(self, population: PopulationStore, stream: RecordStream, records: Rows) -> tuple[Column, Column]:
        """Weave records in among the stored ones. Gives the animals for which that changed anything, and from when."""
        series, animals = population.series(stream), np.unique(records["animal"])
        if not len(animals):
            return animals, animals
        bounds, reach = bounds_of(records, animals), REVISION_REACH if stream is FIXES else 0
        margins = reach * np.logical_or.reduceat(records["location_id"] != 0, bounds[:-1]) if reach else 0
        since, until = records["time"][bounds[:-1]] - margins, records["time"][bounds[1:] - 1] + margins
        stored = series.read_each(animals, since, until)
        distinct = self._distinct(population, stream, join([stored, records]))
        changed, changed_since = first_differences(stored, distinct)

        # A copy changes no result, but it must keep its record from going with the import that first brought it.
        rewritten = np.union1d(changed, _with_other_imports(stored, distinct))
        remnants = series.erase_each(*np.array([animals, since, until])[:, np.isin(animals, rewritten)])
        series.write(in_order(join([take(distinct, np.isin(distinct["animal"], rewritten)), remnants])))
        return changed, changed_since

    def _end_or_resume_tracks(self, population: PopulationStore, quiet_since: int, resume: bool) -> Change:
        """End the tracks that have gone quiet, or, when the time has gone back, `resume` those that have not."""
        table = self._progress(population)
        tracks = table.everyone()
        progress = take(tracks, (tracks["ended"] == resume) & ((tracks["until"] > quiet_since) == resume))
        progress["ended"] = not resume
        table.save(progress)
        spans = make_spans(progress["animal"], progress["until"] + 1, progress["until"], not resume, carried=True)
        return Change(population.id, FIXES.name, spans, FIXES.blank())


def _halves(messages: Sequence[Message]) -> list[Sequence[Message]]:
    """Split messages, or the records of one delivery. A single record or other message has no halves."""
    if len(messages) > 1:
        return [messages[: len(messages) // 2], messages[len(messages) // 2 :]]
    if not isinstance(delivery := messages[0], Delivery) or len(delivery.rows) < 2:
        return []
    names = {key_of(name): name for name in delivery.names}
    return [[replace(delivery, rows=rows, names=names_in(rows, names))] for rows in np.array_split(delivery.rows, 2)]


def _describe(message: Message) -> str:
    if isinstance(message, Delivery) and len(message.rows):
        record = dict(zip(message.rows.dtype.names or (), message.rows[0].tolist(), strict=True))
        return f"{message.stream} of {', '.join(message.names)} at {to_the_second(record['time'])}: {record}"
    return repr(message)


def _with_other_imports(old: Rows, new: Rows) -> Column:
    """The animals that have a record whose set of imports is new."""
    if not old["imports"].any():
        return old["animal"][:0]
    old, new = (np.column_stack([rows[name] for name in ("animal", "time", "imports")]) for rows in (old, new))
    if old.shape == new.shape:
        return np.unique(new[(old != new).any(axis=1), 0])
    return np.unique(new[:, 0])


def _within_horizon(population: PopulationStore, stream: str, records: Rows, horizon: int) -> Rows:
    """The records that retention still admits. Each animal's others are listed together, as one rejection."""
    if not (late := records["time"] < horizon).any():
        return records
    rejected, reason = [], f'it is older than the retention horizon, "{to_the_second(horizon)}"'
    animals, times = records["animal"][late], records["time"][late]
    names = population.names.of(np.unique(animals).tolist())
    for animal in np.unique(animals).tolist():
        own = times[animals == animal]
        extent = f"from {to_the_second(own.min())} to {to_the_second(own.max())}"
        content = f"{stream} of {names.get(animal)} {extent}: {len(own)} in all"
        rejected.append(Rejection("retention", 0, reason, content, animal))
    population.rejections.add(rejected, time.time_ns() // 1000)
    return take(records, ~late)
