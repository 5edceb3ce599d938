"""Stores delivered records, each once, and tells the stages from which time each animal's records have changed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np
from sqlalchemy import Connection

from ethostream.streams.core.assignment import Assigner
from ethostream.streams.core.messages import Change, Delivery, Message, Recompute, Review, Tick, Withdrawal, make_spans
from ethostream.streams.core.records import (
    FIXES,
    RECORD_STREAMS,
    REVISION_REACH,
    RecordStream,
    deduplicate,
    first_differences,
)
from ethostream.streams.core.rows import (
    EARLIEST,
    LATEST,
    Column,
    Rows,
    bounds_of,
    in_order,
    join,
    last_times,
    opaque,
    spread,
    take,
)
from ethostream.streams.core.stage import INTAKE
from ethostream.streams.store import catalogue, clocks, registry, retention
from ethostream.streams.store.progress import CachedProgress, Progress, ProgressCache
from ethostream.streams.store.series import Series

MOST_CARRIED_ROWS = 512
"""An animal's backlog is left to the store, where the stages take it in slices beside the live work."""
MOST_REVIEWED_ROWS = 50_000
"""In one transaction, which holds up arriving records."""


class Intake:
    """For one partition of one population."""

    def __init__(self, population: int, quiet_after: int, assigner: Assigner, partition: int, partitions: int) -> None:
        self.population, self.quiet_after, self.assigner = population, quiet_after, assigner
        self.partition, self.partitions = partition, partitions
        self.stored_names, self.progress_cache = set[str](), ProgressCache()

    def apply(self, db: Connection, messages: Sequence[Message]) -> list[Change | Delivery | Review]:
        """Gives changes for the stages, records of another partition's animals, and reviews that must wait."""
        sent: list[Change | Delivery | Review] = []
        reviewed, horizon = 0, retention.load(db, self.population).closed_before
        ticks = [message.as_of for message in messages if isinstance(message, Tick)]
        if ticks:
            clocks.advance(db, self.population, INTAKE, self.partition, max(ticks))
        quiet_since = clocks.as_of(db, self.population, INTAKE, self.partition) - self.quiet_after

        for _, run in groupby((message for message in messages if not isinstance(message, Tick)), type):
            delivered = defaultdict(list)
            for message in run:
                if isinstance(message, Delivery):
                    self._add_names(db, message.names)
                    rows = RECORD_STREAMS[message.stream].adopt(message.rows)
                    if not message.admitted:
                        rows = retention.admit(db, self.population, message.stream, rows, horizon)
                    delivered[message.stream].append(rows)
                elif isinstance(message, Withdrawal):
                    sent.append(self._withdraw(db, message, quiet_since))
                elif isinstance(message, Recompute):
                    sent += self._recompute(db, message.since)
                elif isinstance(message, Review) and reviewed > MOST_REVIEWED_ROWS:
                    sent.append(message)
                elif isinstance(message, Review):
                    for stream in RECORD_STREAMS.values():
                        stored = Series(db, self.population, stream).read(message.animal)
                        sent += self._review(db, stream, stored, quiet_since)
                        reviewed += len(stored)
            for name, parts in delivered.items():
                sent += self._accept(db, RECORD_STREAMS[name], join(parts), quiet_since)
        if ticks:
            sent.append(self._end_quiet_tracks(db, quiet_since))
        return sent

    def _heads(self, db: Connection) -> Progress:
        return CachedProgress(db, self.population, INTAKE, self.progress_cache)

    def _add_names(self, db: Connection, names: Sequence[str]) -> None:
        new = [name for name in names if name not in self.stored_names]
        catalogue.add_names(db, self.population, new)
        self.stored_names.update(new)

    def _accept(
        self, db: Connection, stream: RecordStream, records: Rows, quiet_since: int
    ) -> Iterator[Change | Delivery]:
        records = self.assigner.without_deleted(self.assigner.assign(stream, records))
        own = records["animal"] % self.partitions == self.partition
        if not own.all():
            yield Delivery(self.population, stream.name, take(records, ~own), [])
        if own.any():
            settled = deduplicate(stream, take(records, own))
            registry.note_origins(db, self.population, settled)
            yield self._store_fixes(db, settled, quiet_since) if stream is FIXES else self._store(db, stream, settled)

    def _withdraw(self, db: Connection, withdrawal: Withdrawal, quiet_since: int) -> Change:
        stream, animals = RECORD_STREAMS[withdrawal.stream], np.array([withdrawal.animal])
        series = Series(db, self.population, stream)
        series.write(series.erase(withdrawal.animal, withdrawal.since, withdrawal.until))
        until = series.last_time(withdrawal.animal)
        if stream is FIXES:
            table = self._heads(db)
            heads = table.load(animals)
            heads["until"], heads["ended"] = until, until <= quiet_since
            table.save(heads)
        spans = make_spans(animals, withdrawal.since, until, until <= quiet_since)
        return Change(self.population, stream.name, spans, stream.blank())

    def _review(
        self, db: Connection, stream: RecordStream, stored: Rows, quiet_since: int
    ) -> Iterator[Change | Delivery]:
        assigned = self.assigner.reassign(stream, stored)
        moving = np.flatnonzero(opaque(assigned) != opaque(stored))
        if len(moving):
            animal, since = stored[moving[0]][["animal", "time"]].tolist()
            yield self._withdraw(db, Withdrawal(self.population, stream.name, animal, since, LATEST), quiet_since)
            yield from self._accept(db, stream, take(assigned, stored["time"] >= since), quiet_since)

    def _recompute(self, db: Connection, since: int) -> Iterator[Change]:
        for stream in (each for each in RECORD_STREAMS.values() if each is not FIXES):
            animals = Series(db, self.population, stream).animals()
            animals = animals[animals % self.partitions == self.partition]
            yield Change(self.population, stream.name, make_spans(animals, since, LATEST), stream.blank())
        heads = self._heads(db).everyone()
        heads = heads[heads["animal"] % self.partitions == self.partition]
        spans = make_spans(heads["animal"], np.minimum(since, heads["until"] + 1), heads["until"], heads["ended"])
        yield Change(self.population, FIXES.name, spans, FIXES.blank())

    def _store(self, db: Connection, stream: RecordStream, records: Rows) -> Change:
        animals, since = self._merge(db, stream, records)
        return Change(self.population, stream.name, make_spans(animals, since, LATEST), stream.blank())

    def _store_fixes(self, db: Connection, fixes: Rows, quiet_since: int) -> Change:
        table, animals = self._heads(db), np.unique(fixes["animal"])
        heads, starts = table.load(animals), bounds_of(fixes, animals)[:-1]
        since = fixes["time"][starts]
        revising = np.logical_or.reduceat(fixes["location_id"] != 0, starts) & (heads["until"] > EARLIEST)
        appended = (since > heads["until"]) & ~revising
        at_the_end = spread(appended, animals, fixes)
        Series(db, self.population, FIXES).append(take(fixes, at_the_end))

        merged, merged_since = self._merge(db, FIXES, take(fixes, ~at_the_end))
        since[np.searchsorted(animals, merged)] = merged_since
        heads["until"] = np.maximum(heads["until"], last_times(fixes, animals, heads["until"]))
        heads["ended"] = heads["until"] <= quiet_since
        changed = appended | np.isin(animals, merged)
        table.save(heads[changed])
        carried = appended & (np.diff(starts, append=len(fixes)) <= MOST_CARRIED_ROWS)
        spans = make_spans(animals, since, heads["until"], heads["ended"], carried)
        rows = take(fixes, spread(carried, animals, fixes))
        return Change(self.population, FIXES.name, spans[changed], rows)

    def _merge(self, db: Connection, stream: RecordStream, records: Rows) -> tuple[Column, Column]:
        """Weave records in among the stored ones. Gives the animals for which that changed anything, and from when."""
        series, animals = Series(db, self.population, stream), np.unique(records["animal"])
        bounds, reach = bounds_of(records, animals), REVISION_REACH if stream is FIXES else 0
        margins = reach * np.logical_or.reduceat(records["location_id"] != 0, bounds[:-1]) if reach else 0
        since, until = records["time"][bounds[:-1]] - margins, records["time"][bounds[1:] - 1] + margins
        ranges = np.column_stack([animals, since, until])
        stored = join([stream.blank(), *(series.read(*extent) for extent in ranges.tolist())])
        settled = deduplicate(stream, join([stored, records]))
        changed, changed_since = first_differences(stored, settled)

        remnants = [series.erase(*extent) for extent in ranges[np.isin(animals, changed)].tolist()]
        series.write(in_order(join([take(settled, np.isin(settled["animal"], changed)), *remnants])))
        return changed, changed_since

    def _end_quiet_tracks(self, db: Connection, quiet_since: int) -> Change:
        table = self._heads(db)
        heads = table.quiet(quiet_since, self.partition, self.partitions)
        heads["ended"] = True
        table.save(heads)
        spans = make_spans(heads["animal"], heads["until"] + 1, heads["until"], ended=True, carried=True)
        return Change(self.population, FIXES.name, spans, FIXES.blank())
