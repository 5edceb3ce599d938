"""A population's stays in, its patterns out."""

from ethostream.models.patterns.parameters import PatternParameters, SpotParameters
from ethostream.services.pipeline.patterns.description import describe
from ethostream.services.pipeline.patterns.groups import mine_groups
from ethostream.services.pipeline.patterns.pattern_ids import carry_ids
from ethostream.services.pipeline.patterns.pattern_set import parse
from ethostream.services.pipeline.spots import SPOTS
from ethostream.streams.core.job import JobResult, Snapshot
from ethostream.streams.core.rows import EARLIEST, LATEST


class PatternsJob:
    source = SPOTS

    def __init__(self, parameters: PatternParameters, spots: SpotParameters) -> None:
        self.parameters, self.spots = parameters, spots
        self.attribute, self.signature = parameters.split_by, f"1 {parameters!r} {spots!r}"

    def window_start(self, as_of: int) -> int:
        """Once all tracks are over for good, the window covers them all."""
        return EARLIEST if as_of == LATEST else as_of - self.parameters.window

    def run(self, snapshot: Snapshot, previous: str | None) -> JobResult:
        mined = mine_groups(snapshot.rows, snapshot.groups, self.spots.period, self.parameters)
        finding = describe(snapshot.rows, mined, self.parameters, self.spots)
        events = carry_ids(parse(previous), finding)
        return JobResult(finding.model_dump_json(), events)
