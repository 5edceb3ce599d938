"""Positions in, finished stays out."""

from collections.abc import Sequence

from ethostream.models.patterns.parameters import SpotParameters
from ethostream.models.patterns.spots import SPOT, SpotFinder, SpotState
from ethostream.services.pipeline.smoother import POSITIONS
from ethostream.streams.core.rows import Column, Rows, Stream, bounds_of
from ethostream.streams.core.stage import Batch

SPOTS = Stream("spots", SPOT)


class SpotsStage:
    source, context, output = POSITIONS, (), SPOTS

    def __init__(self, parameters: SpotParameters) -> None:
        self.model = SpotFinder(parameters)
        self.layout, self.signature = self.model.layout, f"2 {parameters!r}"

    def advance(self, state: Sequence[Rows], batch: Batch) -> Rows:
        bounds = bounds_of(batch.rows, batch.animals)
        return self.model.advance(SpotState(*state), batch.animals, bounds, batch.rows, batch.ends)

    def latest(self, state: Sequence[Rows], animals: Column) -> Rows:
        return self.model.latest(SpotState(*state), animals)
