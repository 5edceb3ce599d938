"""Positions in, finished stays out."""

from collections.abc import Sequence

from ethostream.models.patterns.parameters import SpotParameters
from ethostream.models.patterns.spots import SPOT, SpotFinder, SpotState
from ethostream.services.base.columns import place, span
from ethostream.services.pipeline.declaration import ResultTable, StageDeclaration
from ethostream.services.pipeline.smoother import POSITIONS
from ethostream.streams.core.rows import Column, Rows, Stream, bounds_of
from ethostream.streams.core.stage import Batch

SPOT_FINDER = "spots"
SPOTS = Stream("spots", SPOT)


class SpotsStage:
    """The finder of stays."""

    state_version = 1
    source, context, output = POSITIONS, (), SPOTS

    def __init__(self, parameters: SpotParameters) -> None:
        self.model = SpotFinder(parameters)
        self.layout = self.model.layout

    def advance(self, state: Sequence[Rows], batch: Batch) -> Rows:
        bounds = bounds_of(batch.rows, batch.animals)
        return self.model.advance(SpotState(*state), batch.animals, bounds, batch.rows, batch.ends)

    def latest(self, state: Sequence[Rows], animals: Column) -> Rows:
        return self.model.latest(SpotState(*state), animals)


DECLARATION = StageDeclaration(
    SPOT_FINDER,
    lambda profile, _: SpotsStage(profile.spots) if profile.spots else None,
    ResultTable(SPOTS, lambda rows, _: span(rows) | place(rows)),
)
