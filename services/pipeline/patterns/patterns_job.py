"""A population's stays in, its patterns out."""

from ethostream.models.patterns.parameters import PatternParameters, SpotParameters
from ethostream.services.pipeline.declaration import JobDeclaration
from ethostream.services.pipeline.patterns.description import describe
from ethostream.services.pipeline.patterns.groups import mine_groups
from ethostream.services.pipeline.patterns.pattern_ids import carry_ids
from ethostream.services.pipeline.patterns.pattern_set import parse
from ethostream.services.pipeline.spots import SPOTS
from ethostream.services.profiles import Profile
from ethostream.streams.core.job import JobResult, Snapshot
from ethostream.streams.core.rows import EARLIEST, LATEST

PATTERNS = "patterns"


class PatternsJob:
    """The mining of routes that animals share, from the stays in a window of time."""

    source, version = SPOTS, 2

    def __init__(self, parameters: PatternParameters, spots: SpotParameters) -> None:
        self.parameters, self.spots = parameters, spots
        self.attribute = parameters.split_by

    def window_start(self, newest: int) -> int:
        # Once all tracks are over for good, the window covers them all.
        return EARLIEST if newest == LATEST else newest - self.parameters.window

    def run(self, snapshot: Snapshot, previous: str | None) -> JobResult:
        mined = mine_groups(snapshot.rows, snapshot.groups, self.spots.period, self.parameters)
        finding = describe(snapshot.rows, mined, self.parameters, self.spots)
        events = carry_ids(parse(previous), finding)
        return JobResult(finding.model_dump_json(), events)


def patterns_job_of(profile: Profile) -> PatternsJob | None:
    return PatternsJob(profile.patterns, profile.spots) if profile.patterns and profile.spots else None


DECLARATION = JobDeclaration(PATTERNS, patterns_job_of)
