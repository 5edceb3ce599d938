"""Haulouts in, the spells between them out.

Only the next haulout tells what a spell was, and the tracker may not look ahead. A spell is a row that starts when the
spell does, so its coming rewinds the tracker to there like any late record.
"""

from collections.abc import Sequence

from ethostream.models.states.haulouts import SPELL, TALLY, spells_between
from ethostream.models.states.parameters import TrackerParameters
from ethostream.services.pipeline.declaration import StageDeclaration
from ethostream.services.profiles import Profile
from ethostream.streams.core.population import PopulationConfig
from ethostream.streams.core.records import HAULOUTS
from ethostream.streams.core.rows import Column, Rows, Stream, bounds_of
from ethostream.streams.core.stage import Batch

HAULOUT_COUNTER = "haulouts"
SPELLS = Stream("spells", SPELL)


class HauloutStage:
    """The spells between an animal's haulouts, each with the share of it that lost haulouts may fill."""

    state_version = 1
    source, context, output, layout = HAULOUTS, (), SPELLS, (TALLY,)

    def __init__(self, parameters: TrackerParameters) -> None:
        self.shares = parameters.usual_haulout_share, parameters.unreported_inactive

    def advance(self, state: Sequence[Rows], batch: Batch) -> Rows:
        return spells_between(state[0], bounds_of(batch.rows, batch.animals), batch.rows, *self.shares)

    def latest(self, state: Sequence[Rows], animals: Column) -> Rows:
        return SPELLS.blank()


def _build(profile: Profile, config: PopulationConfig) -> HauloutStage | None:
    return HauloutStage(profile.tracker) if profile.tracker and profile.tracker.formulation == "haulout" else None


DECLARATION = StageDeclaration(HAULOUT_COUNTER, _build)
