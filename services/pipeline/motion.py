"""A motion sensor's samples or counts in, its windows out, each with the chances of each behaviour by motion alone."""

from collections.abc import Sequence

import numpy as np

from ethostream.models.behaviour import windows
from ethostream.models.behaviour.classifier import window_chances
from ethostream.models.behaviour.joining import joined
from ethostream.models.behaviour.layers import BehaviourModel
from ethostream.models.behaviour.parameters import BEHAVIOURS, RESTING_G, ClassifierParameters
from ethostream.models.parameters import Parameters
from ethostream.services.base.columns import Cells, Words, rounded, span, verdict
from ethostream.services.pipeline.declaration import ResultTable, StageDeclaration
from ethostream.services.pipeline.versions import Versions
from ethostream.services.profiles import Profile
from ethostream.streams.core.population import ModelVersion, PopulationConfig
from ethostream.streams.core.records import MOTION
from ethostream.streams.core.rows import Column, Rows, Stream, take
from ethostream.streams.core.samples import unpack
from ethostream.streams.core.stage import Batch

MOTION_SENSOR = "motion"
WINDOWS = Stream(
    "windows",
    np.dtype([*windows.WINDOW.descr, ("chances", "f4", 3), ("version", "i4"), ("by_gait", "?")]),
    longest=2 * windows.LONGEST_TOTAL,
)
NO_WINDOWS = WINDOWS.blank()
REPORTS = Stream("motion reports", windows.REPORT)


class SensorModel(Parameters):
    """A model version of this stage: the part of one of the classifier's that needs no positions."""

    version: int = 0
    """The classifier's number for it."""
    model: BehaviourModel = BehaviourModel()

    @classmethod
    def of(cls, version: int, model: BehaviourModel) -> "SensorModel":
        alone = tuple(layer for layer in model.sensor_layers if not layer.usual_minutes)
        return cls(version=version, model=BehaviourModel(sensor_layers=alone))


class MotionStage:
    """The windows of an animal's motion sensor. An animal without one never reaches this stage."""

    state_version = 1
    source, context, output, layout = MOTION, (), WINDOWS, (windows.SENSOR,)

    def __init__(self, parameters: ClassifierParameters | None, versions: Sequence[ModelVersion] = ()) -> None:
        self.resting_g = float(parameters.resting_g if parameters else RESTING_G)
        self.layers = SensorModel.of(0, parameters.model).model.sensor_layers if parameters else ()
        self.versions = Versions(versions if parameters else (), SensorModel.model_validate_json, SensorModel())

    def advance(self, state: Sequence[Rows], batch: Batch) -> Rows:
        records = take(batch.rows, ~batch.rows["undeployed"])
        if not len(records) and not state[0]["held"].any():
            return WINDOWS.blank()
        found = windows.advance(
            state[0], batch.animals, REPORTS.adopt(records), unpack(records), batch.ends, self.resting_g
        )
        rows = WINDOWS.adopt(found)
        for own, _, learned in self.versions.at(rows["time"]):
            layers, unplaced = self.layers + learned.model.sensor_layers, np.full((own.sum(), 3), np.nan)
            rows["chances"][own], rows["by_gait"][own] = window_chances(joined(take(found, own)), unplaced, layers)
            rows["version"][own] = learned.version
        # The bits of a computed NaN differ from one processor's path to another's.
        rows["chances"][np.isnan(rows["chances"])] = np.nan
        return rows

    def latest(self, state: Sequence[Rows], animals: Column) -> Rows:
        return WINDOWS.blank()


def _build(profile: Profile, config: PopulationConfig) -> MotionStage:
    return MotionStage(profile.classifier, config.versions.get(MOTION_SENSOR, ()))


def _columns(rows: Rows, profile: Profile) -> dict[str, Cells]:
    return {
        **span(rows),
        **verdict(rows, "behaviour", BEHAVIOURS),
        "model_version": rows["version"],
        "coarse": ~rows["by_gait"] & ~np.isnan(rows["chances"][:, 0]),
        "sensor": Words(rows["sensor"], windows.SENSORS),
        "level": rounded(rows["level"], 4),
        "measured_s": rounded(rows["measured_s"], 1),
    }


DECLARATION = StageDeclaration(MOTION_SENSOR, _build, ResultTable(WINDOWS, _columns, optional=True))
