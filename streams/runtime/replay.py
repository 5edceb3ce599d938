"""Runs one stage so that its stored output is what the stored input would give from scratch.

Rows that simply follow an animal's cached state go straight through. Anything else (a late record, a restart, a new
owner of the partition, a new model version) leaves the animal dirty. It then goes back to a checkpoint and is
recomputed from the store, a slice at a time.
"""

import logging
import time
from collections.abc import Sequence
from functools import partial, reduce

import numpy as np
from sqlalchemy import Connection

from ethostream.streams.core.messages import Change, Message, make_spans
from ethostream.streams.core.rows import (
    EARLIEST,
    LATEST,
    Column,
    Rows,
    bounds_of,
    in_order,
    join,
    last_times,
    spread,
    take,
)
from ethostream.streams.core.stage import Batch, Stage
from ethostream.streams.core.states import StateCache, States
from ethostream.streams.runtime.faults import advance_past_faults, latest_past_faults
from ethostream.streams.store import catalogue
from ethostream.streams.store.checkpoints import Checkpoints
from ethostream.streams.store.database import snapshot_beside
from ethostream.streams.store.progress import CLEAN, CachedProgress, Progress, ProgressCache
from ethostream.streams.store.series import Series

ROWS_A_CHECKPOINT = 64
ROWS_A_SLICE = 32_768

log = logging.getLogger(__name__)


class Replayer:
    """For one partition of one population."""

    def __init__(self, population: int, name: str, stage: Stage) -> None:
        self.population, self.name, self.stage = population, name, stage
        self.cache, self.progress_cache = StateCache(stage.layout), ProgressCache()

    def apply(self, db: Connection, messages: Sequence[Message]) -> list[Change]:
        changes = [message for message in messages if isinstance(message, Change)]
        for change in changes:
            if change.stream != self.stage.source.name:
                self._note_context(db, change.spans)
        of_source = [change for change in changes if change.stream == self.stage.source.name]
        return [self._follow(db, reduce(Change.then, of_source))] if of_source else []

    def catch_up(self, db: Connection, animals: Column) -> Change:
        """Recompute one slice for each of these dirty animals."""
        heads = self._heads(db).load(animals)
        cursors = self.cache.cursors(animals)
        if (lost := (cursors == EARLIEST) | (cursors >= heads["dirty_from"])).any():
            checkpoints = Checkpoints(db, self.population, self.name, self.stage)
            self.cache.put(checkpoints.rewind(animals[lost], heads["dirty_from"][lost]))
        states, limit = self.cache.get(animals), max(ROWS_A_SLICE // len(animals), 1)
        with snapshot_beside(db) as snapshot:
            source = Series(snapshot, self.population, self.stage.source)
            rows = source.read_each(animals, states.marks["cursor"] + 1, heads["until"], limit)
        complete = np.diff(bounds_of(rows, animals)) < limit

        # What lies between the checkpoint and the change only rebuilds the state: its output is stored already.
        known = rows["time"] < spread(heads["dirty_from"], animals, rows)
        self._run(db, states, take(rows, known))
        return self._advance(db, heads, states, take(rows, ~known), complete)

    def _heads(self, db: Connection) -> Progress:
        return CachedProgress(db, self.population, self.name, self.progress_cache)

    def _note_context(self, db: Connection, spans: Rows) -> None:
        table = self._heads(db)
        heads = table.load(spans["animal"])
        affected = (heads["until"] > EARLIEST) & ((spans["since"] <= heads["until"]) | heads["ended"])
        heads["dirty_from"] = np.minimum(heads["dirty_from"], np.minimum(spans["since"], heads["until"] + 1))
        table.save(heads[affected])

    def _follow(self, db: Connection, change: Change) -> Change:
        spans, animals = change.spans, change.spans["animal"].copy()
        table = self._heads(db)
        heads = table.load(animals)
        cursors = self.cache.cursors(animals)
        live = spans["carried"] & (heads["dirty_from"] == CLEAN)
        live &= (cursors == heads["until"]) & (spans["since"] > cursors)
        heads["until"], heads["ended"] = spans["until"], spans["ended"]
        heads["dirty_from"] = np.minimum(heads["dirty_from"], spans["since"])
        table.save(heads[~live])

        rows = self.stage.source.adopt(take(change.rows, spread(live, animals, change.rows)))
        return self._advance(db, heads[live], self.cache.get(animals[live]), rows, live[live])

    def _advance(self, db: Connection, heads: Rows, states: States, rows: Rows, complete: Column) -> Change:
        """Run the rows, and store what they give. An animal is `complete` when no further input waits for it."""
        animals, since = states.animals, states.marks["released"] + 1
        output = self._run(db, states, rows)
        self._keep(db, states)
        finished = complete & heads["ended"]
        if finished.any():
            # The end of a track is computed on a copy, so that it leaves no trace if the animal is heard again.
            output = in_order(join([output, self._run(db, states.copy_of(finished), rows[:0], ends=True)]))
            self.cache.drop(animals[finished])

        active = complete | (np.diff(bounds_of(rows, animals)) > 0)
        replaced = active & (heads["written"] >= since)
        series = Series(db, self.population, self.stage.output)
        remnants = [series.erase(*extent) for extent in np.column_stack([animals, since])[replaced].tolist()]
        series.append(in_order(join([*remnants, output])) if remnants else output)

        written = last_times(output, animals, since - 1)
        changed = replaced | (active & ((written >= since) | (finished != heads["finished"])))
        heads["written"][active], heads["finished"][active] = written[active], finished[active]
        heads["dirty_from"] = np.where(complete, CLEAN, np.maximum(heads["dirty_from"], states.marks["cursor"] + 1))
        table, latest = (
            self._heads(db),
            latest_past_faults(self.stage, states.parts, animals, partial(self._set_aside, db)),
        )
        table.save(heads[complete], (self.stage.output, latest))
        table.save(heads[~complete])
        spans = make_spans(animals, since, written, finished, carried=True)
        return Change(self.population, self.stage.output.name, spans[changed], output)

    def _run(self, db: Connection, states: States, rows: Rows, ends: bool = False) -> Rows:
        if not len(rows) and not ends:
            return self.stage.output.blank()
        animals, marks = states.animals, states.marks
        marks["cursor"] = last_times(rows, animals, marks["cursor"])
        marks["consumed"] += np.diff(bounds_of(rows, animals))
        until = np.full(len(animals), LATEST) if ends else marks["cursor"]
        context = {}
        for stream in self.stage.context:
            with snapshot_beside(db) as snapshot:
                series = Series(snapshot, self.population, stream)
                context[stream.name] = series.overlapping(animals, marks["released"], until)
        output = advance_past_faults(
            self.stage, states.parts, Batch(animals, rows, context, ends), partial(self._set_aside, db)
        )
        marks["released"] = last_times(output, animals, marks["released"])
        return output

    def _set_aside(self, db: Connection, animal: int, what: str, error: Exception) -> None:
        name = catalogue.load_names(db, self.population, [animal]).get(animal)
        reason = f"it broke the {self.name} stage, with {type(error).__name__}"
        log.error("set aside %s of %r: %s", what, name, reason, exc_info=error)
        rejection = catalogue.Rejection(self.name, 0, reason, f"{what} of {name}", animal)
        catalogue.add_rejections(db, self.population, [rejection], time.time_ns() // 1000)

    def _keep(self, db: Connection, states: States) -> None:
        # Animals differ in when their checkpoints fall due, or a herd that started together would save together.
        marks = states.marks
        counted = marks["consumed"] + np.where(marks["checkpoints"], 0, (states.animals >> 32) % ROWS_A_CHECKPOINT)
        due = counted >= ROWS_A_CHECKPOINT
        marks["consumed"][due] = counted[due] % ROWS_A_CHECKPOINT
        marks["checkpoints"][due] += 1
        if due.any():
            Checkpoints(db, self.population, self.name, self.stage).save(states.copy_of(due))
        self.cache.put(states)
