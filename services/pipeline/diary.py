"""Intervals in, each animal's hours out."""

from collections.abc import Sequence

from ethostream.models.alerts import diary
from ethostream.services.pipeline.classifier import BEHAVIOUR
from ethostream.streams.core.rows import Column, Rows, Stream, bounds_of, take
from ethostream.streams.core.stage import Batch

HOURS = Stream("hours", diary.ENTRY)


class DiaryStage:
    source, context, output = BEHAVIOUR, (), HOURS
    layout, signature = (diary.ENTRY,), "1"

    def advance(self, state: Sequence[Rows], batch: Batch) -> Rows:
        return diary.advance(state[0], bounds_of(batch.rows, batch.animals), batch.rows, batch.ends)

    def latest(self, state: Sequence[Rows], animals: Column) -> Rows:
        return take(state[0], state[0]["end"] != 0)
