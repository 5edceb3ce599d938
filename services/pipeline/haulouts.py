"""Haulouts in, the spells between them out.

Only the next haulout tells what a spell was, and the tracker may not look ahead. A spell is a row that starts when the
spell does, so its coming rewinds the tracker to there like any late record.
"""

from collections.abc import Sequence

from ethostream.models.states.haulouts import SPELL, TALLY, spells_between
from ethostream.models.states.parameters import TrackerParameters
from ethostream.streams.core.records import HAULOUTS
from ethostream.streams.core.rows import Column, Rows, Stream, bounds_of
from ethostream.streams.core.stage import Batch

SPELLS = Stream("spells", SPELL)


class HauloutStage:
    source, context, output, layout = HAULOUTS, (), SPELLS, (TALLY,)

    def __init__(self, parameters: TrackerParameters) -> None:
        self.shares = parameters.usual_haulout_share, parameters.unreported_inactive
        self.signature = f"1 {self.shares}"

    def advance(self, state: Sequence[Rows], batch: Batch) -> Rows:
        return spells_between(state[0], bounds_of(batch.rows, batch.animals), batch.rows, *self.shares)

    def latest(self, state: Sequence[Rows], animals: Column) -> Rows:
        return SPELLS.blank()
