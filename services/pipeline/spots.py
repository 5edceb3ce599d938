"""Positions in, finished stays out."""

from collections.abc import Sequence

import numpy as np

from ethostream.models.daylight import night_share
from ethostream.models.patterns.parameters import SpotParameters
from ethostream.models.patterns.spots import MEASURED_SPOT, SpotFinder, SpotState
from ethostream.models.patterns.stay_radius import StayModel
from ethostream.services.base.columns import Cells, place, rounded, span
from ethostream.services.pipeline.declaration import ResultTable, StageDeclaration
from ethostream.services.pipeline.smoother import POSITIONS
from ethostream.services.pipeline.versions import Versions
from ethostream.services.profiles import Profile
from ethostream.streams.core.population import ModelVersion, PopulationConfig
from ethostream.streams.core.rows import Column, Rows, Stream, bounds_of
from ethostream.streams.core.stage import Batch

SPOT_FINDER = "spots"
SPOTS = Stream("spots", MEASURED_SPOT)


class SpotsStage:
    """The finder of stays, with the radius that applies at each time."""

    state_version = 1
    source, context, output = POSITIONS, (), SPOTS

    def __init__(self, parameters: SpotParameters, versions: Sequence[ModelVersion] = ()) -> None:
        self.model, given = SpotFinder(parameters), StayModel(stay_radius_m=parameters.stay_radius_m)
        self.versions = Versions(versions if parameters.learn_radius else (), StayModel.model_validate_json, given)
        self.layout = self.model.layout

    def advance(self, state: Sequence[Rows], batch: Batch) -> Rows:
        bounds = bounds_of(batch.rows, batch.animals)
        return self.model.advance(SpotState(*state), batch.animals, bounds, batch.rows, self._radius_at, batch.ends)

    def latest(self, state: Sequence[Rows], animals: Column) -> Rows:
        return self.model.latest(SpotState(*state), animals)

    def _radius_at(self, times: Column) -> Column:
        radii = np.zeros(len(times))
        for own, _, model in self.versions.at(times):
            radii[own] = model.stay_radius_m
        return radii


def _build(profile: Profile, config: PopulationConfig) -> SpotsStage | None:
    return SpotsStage(profile.spots, config.versions.get(SPOT_FINDER, ())) if profile.spots else None


def _columns(rows: Rows, profile: Profile) -> dict[str, Cells]:
    return {
        **span(rows),
        **place(rows),
        "fixes": rows["fixes"],  # 0 in a stay that the first release stored
        "radius_m": rounded(rows["radius_m"], 1),
        "night_share": rounded(night_share(rows["time"], rows["end"], rows["lon"], rows["lat"]), 2),
    }


DECLARATION = StageDeclaration(SPOT_FINDER, _build, ResultTable(SPOTS, _columns))
