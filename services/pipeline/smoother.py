"""Fixes in, positions out."""

from collections.abc import Sequence
from functools import partial

from ethostream.models.fix_error import observations
from ethostream.models.smoothing.parameters import MovementModel, SmootherParameters
from ethostream.models.smoothing.pending import PACED_FIX
from ethostream.models.smoothing.positions import POSITION
from ethostream.models.smoothing.smoother import Smoother, SmootherState
from ethostream.services.base.columns import Cells, instants, place, rounded
from ethostream.services.pipeline.declaration import ResultTable, StageDeclaration
from ethostream.services.pipeline.versions import Versions
from ethostream.services.profiles import Profile
from ethostream.streams.core.population import ModelVersion, PopulationConfig
from ethostream.streams.core.records import FIXES, usable_fixes
from ethostream.streams.core.rows import Column, Rows, Stream, bounds_of
from ethostream.streams.core.stage import Batch

SMOOTHER = "smoother"
POSITIONS = Stream("positions", POSITION, dense=True)
PACED_FIXES = Stream("paced fixes", PACED_FIX)


class SmootherStage:
    """The Kalman smoother, with the model version that applies at each fix's time."""

    state_version = 1
    source, context, output = FIXES, (), POSITIONS

    def __init__(self, parameters: SmootherParameters, versions: Sequence[ModelVersion] = ()) -> None:
        self.errors, self.model = parameters.errors, Smoother(parameters)
        self.versions = Versions(
            versions, partial(MovementModel.parse, parameters), MovementModel.unlearned(parameters)
        )
        self.layout = self.model.layout

    def advance(self, state: Sequence[Rows], batch: Batch) -> Rows:
        usable = usable_fixes(batch.rows)
        fixes = PACED_FIXES.adopt(observations(usable, self.errors))
        fixes["satellites"] = usable["satellites"]
        for own, number, movement in self.versions.at(fixes["time"]):
            fixes["version"][own], fixes["speeds_m_s"][own] = number, movement.for_every_gait()
        bounds = bounds_of(fixes, batch.animals)
        return self.model.advance(SmootherState(*state), batch.animals, bounds, fixes, batch.ends)

    def latest(self, state: Sequence[Rows], animals: Column) -> Rows:
        return self.model.latest(SmootherState(*state), animals)


def _build(profile: Profile, config: PopulationConfig) -> SmootherStage:
    return SmootherStage(profile.smoother, config.versions.get(SMOOTHER, ()))


def _columns(rows: Rows, profile: Profile) -> dict[str, Cells]:
    return {
        "time": instants(rows["time"]),
        **place(rows),
        "radius95_m": rounded(rows["radius95_m"], 1),
        "outlier": rows["outlier"],
        **place(rows, "raw_"),
        "model_version": rows["version"],
        "carried": rows["carried"],
    }


DECLARATION = StageDeclaration(SMOOTHER, _build, ResultTable(POSITIONS, _columns, latest_as="position"))
