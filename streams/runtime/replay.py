"""Runs one stage so that its stored output is what the stored input would give from scratch.

Rows that simply follow an animal's cached state go straight through. Anything else (a late record, a restart, a new
owner of the partition, a new model version) leaves the animal dirty. It then goes back to a checkpoint and is
recomputed from the store, a slice at a time. Meanwhile its newest fixes alone keep its provisional row current.
"""

import logging
import time
from collections.abc import Sequence
from functools import partial, reduce

import numpy as np

from ethostream.streams.core.messages import Change, Message, make_spans
from ethostream.streams.core.records import FIXES
from ethostream.streams.core.rejection import Rejection
from ethostream.streams.core.rows import (
    EARLIEST,
    LATEST,
    Column,
    Rows,
    bounds_of,
    by_animal,
    in_order,
    join,
    last_times,
    spread,
    take,
)
from ethostream.streams.core.stage import Batch, Stage
from ethostream.streams.core.states import StateCache, States
from ethostream.streams.runtime.faults import Original, SetAside, advance_past_faults, latest_past_faults
from ethostream.streams.store.population import PopulationStore
from ethostream.streams.store.progress import CLEAN, LaneProgress, ProgressCache

ROWS_A_CHECKPOINT = 64
ROWS_A_SLICE = 32_768
NEWEST_ROWS = 64

log = logging.getLogger(__name__)


def replay(
    population: PopulationStore,
    stage: Stage,
    states: States,
    rows: Rows,
    ends: bool = False,
    set_aside: SetAside = lambda *_: None,
    original: Original | None = None,
) -> Rows:
    """Advance states over rows, with the stored context that they need, and give the output. Nothing is stored."""
    if not len(rows) and not ends:
        return stage.output.blank()
    animals, marks = states.animals, states.marks
    marks["cursor"] = last_times(rows, animals, marks["cursor"])
    marks["consumed"] += np.diff(bounds_of(rows, animals))
    until = np.full(len(animals), LATEST) if ends else marks["cursor"]
    context = {}
    for stream in stage.context:
        with population.steady() as steady:
            context[stream.name] = steady.series(stream).overlapping(animals, marks["released"], until)
    output = advance_past_faults(stage, states.parts, Batch(animals, rows, context, ends), set_aside, original)
    # A state that has started afresh gives again what is kept from before retention's horizon.
    if (given := output["time"] <= spread(marks["released"], animals, output)).any():
        output = take(output, ~given)
    marks["released"] = last_times(output, animals, marks["released"])
    return output


def far_behind(progress: Rows, length: int) -> Rows:
    """The progress of the live animals that have more than this length of input to catch up with."""
    return take(progress, (progress["dirty_from"] < progress["until"] - length) & ~progress["ended"])


def replay_newest(population: PopulationStore, stage: Stage, progress: Rows, length: int) -> tuple[States, Rows]:
    """Run fresh states over the last stretch of these animals' input, and give them with their output."""
    animals, until = progress["animal"].copy(), progress["until"]
    with population.steady() as steady:
        rows = steady.series(stage.source).read_each(animals, until - length, until)
    rows = take(rows, _are_newest(rows, animals))
    states = States.unpack(stage.layout, animals, [None] * len(animals))
    return states, replay(population, stage, states, rows)


def _are_newest(rows: Rows, animals: Column) -> Column:
    """Whether each row is among its animal's last few. Rows of one time are not parted."""
    bounds = bounds_of(rows, animals)
    firsts = np.repeat(np.maximum(bounds[1:] - NEWEST_ROWS, bounds[:-1]), np.diff(bounds))
    newest: Column = rows["time"] >= rows["time"][firsts]
    return newest


class Replayer:
    """One stage for one partition of one population, with its animals' states cached between batches."""

    def __init__(self, name: str, stage: Stage, quiet_after: int, partition: int, partitions: int) -> None:
        self.name, self.stage, self.quiet_after = name, stage, quiet_after
        self.cache, self.progress_cache = StateCache(stage.layout), ProgressCache(partition, partitions)

    def apply(self, population: PopulationStore, messages: Sequence[Message]) -> list[Change]:
        """Take in changes to the stage's input, and give the change to its output."""
        changes = [message for message in messages if isinstance(message, Change)]
        for change in changes:
            if change.stream != self.stage.source.name:
                self._note_context(population, change.spans)
        of_source = [change for change in changes if change.stream == self.stage.source.name]
        return [self._follow(population, reduce(Change.then, of_source))] if of_source else []

    def catch_up(self, population: PopulationStore, animals: Column) -> Change:
        """Recompute one slice for each of these dirty animals."""
        progress = self._table(population).load(animals)
        cursors = self.cache.cursors(animals)
        uncached, past_the_change = cursors == EARLIEST, cursors >= progress["dirty_from"]
        if (rewound := uncached | past_the_change).any():
            checkpoints = population.checkpoints(self.name, self.stage)
            self.cache.put(checkpoints.rewind(animals[rewound], progress["dirty_from"][rewound]))
        states, limit = self.cache.get(animals), max(ROWS_A_SLICE // len(animals), 1)
        with population.steady() as steady:
            source = steady.series(self.stage.source)
            rows = source.read_each(animals, states.marks["cursor"] + 1, progress["until"], limit)
        caught_up = np.diff(bounds_of(rows, animals)) < limit

        # What lies between the checkpoint and the change only rebuilds the state: its output is stored already.
        unchanged = rows["time"] < spread(progress["dirty_from"], animals, rows)
        if unchanged.any():
            self._replay(population, states, take(rows, unchanged))
            self.cache.put(states)
        return self._advance(population, progress, states, take(rows, ~unchanged), caught_up)

    def _note_context(self, population: PopulationStore, spans: Rows) -> None:
        """Mark the animals dirty whose output may have looked up what has changed."""
        table = self._table(population)
        progress = table.load(spans["animal"])
        started, looked_up = progress["until"] > EARLIEST, (spans["since"] <= progress["until"]) | progress["ended"]
        progress["dirty_from"] = np.minimum(progress["dirty_from"], np.minimum(spans["since"], progress["until"] + 1))
        table.save(progress[started & looked_up])

    def _follow(self, population: PopulationStore, change: Change) -> Change:
        """Run the rows that simply follow a cached state, and mark the other animals dirty."""
        spans, animals = change.spans, change.spans["animal"].copy()
        table = self._table(population)
        progress, cursors = table.load(animals), self.cache.cursors(animals)
        up_to_date = (progress["dirty_from"] == CLEAN) & (cursors == progress["until"])
        # An animal that is new to the stage may have been handed results from before retention's horizon.
        if (new := cursors == EARLIEST).any() and population.retention.horizon().frozen_before > EARLIEST:
            up_to_date &= ~new
        follows = up_to_date & spans["carried"] & (spans["since"] > cursors)
        progress["until"], progress["ended"] = spans["until"], spans["ended"]
        progress["dirty_from"] = np.minimum(progress["dirty_from"], spans["since"])
        table.save(progress[~follows])
        self._stand_in(population, progress[~follows])

        rows = self.stage.source.adopt(take(change.rows, spread(follows, animals, change.rows)))
        caught_up = np.ones(follows.sum(), bool)
        return self._advance(population, progress[follows], self.cache.get(animals[follows]), rows, caught_up)

    def _stand_in(self, population: PopulationStore, progress: Rows) -> None:
        """Give the live animals that have a long way to catch up a provisional row from their newest fixes alone."""
        if self.stage.source is FIXES and len(behind := far_behind(progress, self.quiet_after)):
            states, _ = replay_newest(population, self.stage, behind, self.quiet_after)
            latest = latest_past_faults(self.stage, states.parts, states.animals, lambda *_: None)
            self._table(population).save(
                behind[np.isin(behind["animal"], latest["animal"])], (self.stage.output, latest)
            )

    def _advance(
        self, population: PopulationStore, progress: Rows, states: States, rows: Rows, caught_up: Column
    ) -> Change:
        """Run the rows and store what they give. An animal is `caught_up` when no further input waits for it.

        1. Advance the states, and keep them.
        2. Finish the tracks that are over.
        3. Put the output in the place of whatever is stored after the rows that the states had released.
        4. Store each animal's progress, and the provisional row of those that are caught up.
        5. Tell the next stages of the animals whose output has changed.
        """
        animals, since = states.animals, states.marks["released"] + 1

        # 1. If an ended track goes on, as in an import, its last rows are replaced. So keep a state from before them.
        pieces = [rows]
        if progress["ended"].any():
            older = spread(progress["ended"], animals, rows) & ~_are_newest(rows, animals)
            pieces = [take(rows, older), take(rows, ~older)] if older.any() else pieces
        outputs = []
        for piece in pieces:
            outputs.append(self._replay(population, states, piece))
            self._keep(population, states)
        output = by_animal(join(outputs)) if len(outputs) > 1 else outputs[0]

        # 2. The end of a track is computed on a copy, so that it leaves no trace if the animal is heard again.
        finished = caught_up & progress["ended"]
        if finished.any():
            last_rows = self._replay(population, states.copy_of(finished), rows[:0], ends=True)
            output = in_order(join([output, last_rows]))
            self.cache.drop(animals[finished])

        # 3. An animal that is still rebuilding its state has not reached its change, and its stored rows stand.
        reached_change = caught_up | (np.diff(bounds_of(rows, animals)) > 0)
        lost_rows = reached_change & (progress["written"] >= since)
        series = population.series(self.stage.output)
        if lost_rows.any():
            remnants = series.erase_each(animals[lost_rows], since[lost_rows], np.full(lost_rows.sum(), LATEST))
            series.append(in_order(join([remnants, output])))
        else:
            series.append(output)

        # 4.
        written = last_times(output, animals, since - 1)
        gained_rows, ended_or_resumed = written >= since, finished != progress["finished"]
        progress["written"][reached_change] = written[reached_change]
        progress["finished"][reached_change] = finished[reached_change]
        unread_from = np.maximum(progress["dirty_from"], states.marks["cursor"] + 1)
        progress["dirty_from"] = np.where(caught_up, CLEAN, unread_from)
        latest = latest_past_faults(self.stage, states.parts, animals, partial(self._set_aside, population))
        table = self._table(population)
        # Where retention has dropped the newest input, the stored provisional row is all that is left of it.
        current = caught_up & (states.marks["cursor"] >= progress["until"])
        table.save(progress[current], (self.stage.output, latest))
        table.save(progress[~current])

        # 5.
        changed = lost_rows | (reached_change & (gained_rows | ended_or_resumed))
        spans = make_spans(animals, since, written, finished, carried=True)
        return Change(population.id, self.stage.output.name, spans[changed], output)

    def _keep(self, population: PopulationStore, states: States) -> None:
        """Cache states, and save a checkpoint of those that are due one."""
        # Animals differ in when their checkpoints fall due, or a herd that started together would save together.
        marks = states.marks
        counted = marks["consumed"] + np.where(marks["checkpoints"], 0, (states.animals >> 32) % ROWS_A_CHECKPOINT)
        due = counted >= ROWS_A_CHECKPOINT
        marks["consumed"][due] = counted[due] % ROWS_A_CHECKPOINT
        marks["checkpoints"][due] += 1
        if due.any():
            population.checkpoints(self.name, self.stage).save(states.copy_of(due))
        self.cache.put(states)

    def _replay(self, population: PopulationStore, states: States, rows: Rows, ends: bool = False) -> Rows:
        """Advance states that are copies of those in the cache."""
        set_aside = partial(self._set_aside, population)
        return replay(
            population, self.stage, states, rows, ends, set_aside, lambda: self.cache.get(states.animals).parts
        )

    def _set_aside(self, population: PopulationStore, animal: int, what: str, error: Exception) -> None:
        name = population.names.of([animal]).get(animal)
        reason = f"it broke the {self.name} stage, with {type(error).__name__}"
        log.error("set aside %s of %r: %s", what, name, reason, exc_info=error)
        population.rejections.add(
            [Rejection(self.name, 0, reason, f"{what} of {name}", animal)], time.time_ns() // 1000
        )

    def _table(self, population: PopulationStore) -> LaneProgress:
        return population.lane_progress(self.name, self.progress_cache)
