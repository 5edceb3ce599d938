"""Drops animals' old rows so that later results stay as they are.

No record can arrive before the horizon, so each stage's input is fixed up to some time. Its state at that time becomes
an anchor: a checkpoint that is never retired, and behind which a late record need never go. What the stage had released
by then is fixed input for the next one. A row may go once every reader's anchor is past it.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ethostream.streams.core.records import DAY, FIXES, RECORD_STREAMS, REVISION_REACH
from ethostream.streams.core.rows import EARLIEST, Column, Rows, Stream, in_order, join, reach_of, take
from ethostream.streams.core.stage import Stage
from ethostream.streams.runtime.plan import Plan
from ethostream.streams.runtime.replay import replay
from ethostream.streams.store.population import PopulationStore

FIXES_A_SLICE = 20_000
LONGEST_WAIT = 30 * DAY
"""Rows are held no longer than this for a stage that gives out nothing, such as one whose sensor has failed."""

Spared = Callable[[Stream, Rows], Column]
"""Which of one animal's rows must stay, of all those that could go."""


@dataclass(frozen=True)
class Expiry:
    """The dropping of one population's old rows."""

    population: PopulationStore
    plan: Plan
    spared: Spared

    def drop_slice(self, animal: int, horizon: int) -> bool:
        """Drop a slice of an animal's rows, and say whether it needs a further one.

        One that is being recomputed is left for another day. The stages must have taken in every record from
        before the horizon.
        """
        key = np.array([animal])
        if any(self.population.progress(name).load(key)["dirty_from"][0] < horizon for name in self.plan.stages):
            return False
        last_fixed = horizon - REVISION_REACH - 1
        reached = self._end_of_slice(animal, last_fixed)
        fixed = dict.fromkeys(RECORD_STREAMS, reached)
        anchors, is_silent = [], self.population.series(FIXES).last_time(animal) < horizon
        for name, stage in self.plan.stages.items():
            # A stage that has given out nothing for this animal is not waited for.
            context = [max(fixed[each.name], reached - LONGEST_WAIT) for each in stage.context if each.name in fixed]
            until = min([fixed.get(stage.source.name, EARLIEST), *context])
            cursor, released = self._anchor(name, stage, animal, until)
            anchors.append((stage, cursor, released))
            if is_silent:
                self.population.progress(name).forget_earlier(stage.output, key)
            if released > EARLIEST:
                fixed[stage.output.name] = released

        for stream in (*RECORD_STREAMS.values(), *(stage.output for stage in self.plan.stages.values())):
            until, ended_by = fixed.get(stream.name, EARLIEST), horizon
            for stage, cursor, released in anchors:
                if stage.source.name == stream.name:
                    until = min(until, cursor)
                if any(each.name == stream.name for each in stage.context):
                    ended_by = min(ended_by, max(released, (reached if cursor == EARLIEST else cursor) - LONGEST_WAIT))
            self._drop(stream, animal, until, ended_by)
        return reached < last_fixed

    def _end_of_slice(self, animal: int, last_fixed: int) -> int:
        name, stage = next(each for each in self.plan.stages.items() if each[1].source is FIXES)
        done = self.population.checkpoints(name, stage).anchored_at(animal)
        fixes = self.population.series(FIXES).read(animal, done + 1, last_fixed, FIXES_A_SLICE)
        return last_fixed if len(fixes) < FIXES_A_SLICE else int(fixes["time"][-1])

    def _anchor(self, name: str, stage: Stage, animal: int, until: int) -> tuple[int, int]:
        """Move the stage's anchor on to this time. Gives the times of the last row that it took in, and gave out."""
        checkpoints, key = self.population.checkpoints(name, stage), np.array([animal])
        until = max(until, checkpoints.anchored_at(animal))
        states = checkpoints.newest(key, np.array([until + 1]), self.population.retention.horizon().dropped_before)
        marks = states.marks
        rows = self.population.series(stage.source).read(animal, int(marks["cursor"][0]) + 1, until)
        replay(self.population, stage, states, rows)
        if marks["cursor"][0] > EARLIEST:
            checkpoints.anchor(states)
        return int(marks["cursor"][0]), int(marks["released"][0])

    def _drop(self, stream: Stream, animal: int, until: int, ended_by: int) -> None:
        series = self.population.series(stream)
        rows = series.read(animal, until=until)
        going = (reach_of(rows) <= ended_by) & ~self.spared(stream, rows)
        if going.any():
            since = int(rows["time"][going][0])
            staying = take(rows, ~going & (rows["time"] >= since))
            series.write(in_order(join([staying, series.erase(animal, since, until)])))
