"""A motion sensor's windows in, its hours out."""

import math
from collections.abc import Sequence

from ethostream.models.alerts import motion_diary
from ethostream.models.alerts.parameters import AlertParameters
from ethostream.models.parameters import HOUR
from ethostream.services.pipeline.declaration import StageDeclaration
from ethostream.services.pipeline.motion import WINDOWS
from ethostream.streams.core.rows import Column, Rows, Stream, bounds_of
from ethostream.streams.core.stage import Batch

MOTION_DIARY = "motion-diary"
SENSED_HOURS = Stream("sensed_hours", motion_diary.SENSED_HOUR)


class MotionDiaryStage:
    """Each sensor's activity by the hour, for the herd's comparisons, and its stillness, for the watch."""

    state_version = 1
    source, context, output, layout = WINDOWS, (), SENSED_HOURS, (motion_diary.DIARY,)

    def __init__(self, parameters: AlertParameters) -> None:
        self.still_h = parameters.immobile.sensor_wait / HOUR if parameters.immobile else math.inf

    def advance(self, state: Sequence[Rows], batch: Batch) -> Rows:
        return motion_diary.advance(state[0], bounds_of(batch.rows, batch.animals), batch.rows, self.still_h)

    def latest(self, state: Sequence[Rows], animals: Column) -> Rows:
        return SENSED_HOURS.blank()


DECLARATION = StageDeclaration(
    MOTION_DIARY, lambda profile, _: MotionDiaryStage(profile.alerts) if profile.alerts else None
)
