"""Intervals in, each animal's hours out."""

from collections.abc import Sequence

from ethostream.models.alerts import diary
from ethostream.services.pipeline.classifier import BEHAVIOUR
from ethostream.services.pipeline.declaration import StageDeclaration
from ethostream.services.profiles import Profile
from ethostream.streams.core.rows import Column, Rows, Stream, bounds_of, take
from ethostream.streams.core.stage import Batch

DIARY = "diary"
HOURS = Stream("hours", diary.ENTRY)


class DiaryStage:
    """Each animal's activity and distance by the hour, for comparisons within its group."""

    state_version = 1
    source, context, output = BEHAVIOUR, (), HOURS
    layout = (diary.ENTRY,)

    def advance(self, state: Sequence[Rows], batch: Batch) -> Rows:
        return diary.advance(state[0], bounds_of(batch.rows, batch.animals), batch.rows, batch.ends)

    def latest(self, state: Sequence[Rows], animals: Column) -> Rows:
        return take(state[0], state[0]["end"] != 0)


def keeps_diary(profile: Profile) -> bool:
    return bool(profile.classifier and profile.alerts and (profile.alerts.activity or profile.alerts.separated))


DECLARATION = StageDeclaration(DIARY, lambda profile, _: DiaryStage() if keeps_diary(profile) else None)
