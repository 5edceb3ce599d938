"""Positions in, the chances of each behaviour in each interval out."""

from collections.abc import Sequence

import numpy as np

from ethostream.models.behaviour.classifier import UNTAUGHT, Classifier, distances_m
from ethostream.models.behaviour.intervals import Intervals, IntervalState
from ethostream.models.behaviour.layers import BehaviourModel
from ethostream.models.behaviour.parameters import BEHAVIOURS, ClassifierParameters
from ethostream.models.fix_error import OBSERVATION_FIELDS
from ethostream.services.base.columns import Cells, rounded, span, verdict
from ethostream.services.pipeline.declaration import ResultTable, StageDeclaration
from ethostream.services.pipeline.smoother import POSITIONS
from ethostream.services.pipeline.versions import Versions
from ethostream.services.profiles import Profile
from ethostream.streams.core.population import ModelVersion, PopulationConfig
from ethostream.streams.core.rows import LATEST, Column, Rows, Stream, bounds_of, take
from ethostream.streams.core.stage import Batch

CLASSIFIER = "classifier"
BEHAVIOUR = Stream(
    "behaviour",
    np.dtype(
        [
            ("animal", "i8"),
            ("time", "i8"),
            ("end", "i8"),
            ("chances", "f4", 3),  # NaN in a gap
            ("distance_m", "f4"),  # NaN in a gap
            ("version", "i4"),  # 0 is the rule, with the profile's model if it has one
            *OBSERVATION_FIELDS,
            ("carried", "?"),  # to the fix at its start
        ]
    ),
    dense=True,
)


class ClassifierStage:
    """The classifier of behaviour, with the model version that applies at each interval's start."""

    state_version = 1
    source, context, output = POSITIONS, (), BEHAVIOUR

    def __init__(self, parameters: ClassifierParameters, versions: Sequence[ModelVersion] = ()) -> None:
        self.intervals, self.classifier = Intervals(parameters), Classifier(parameters)
        self.versions = Versions(versions, BehaviourModel.model_validate_json, UNTAUGHT)
        self.layout = self.intervals.layout

    def advance(self, state: Sequence[Rows], batch: Batch) -> Rows:
        bounds = bounds_of(batch.rows, batch.animals)
        return self._label(self.intervals.advance(IntervalState(*state), batch.animals, bounds, batch.rows, batch.ends))

    def latest(self, state: Sequence[Rows], animals: Column) -> Rows:
        return self._label(self.intervals.latest(IntervalState(*state), animals))

    def _label(self, intervals: Rows) -> Rows:
        rows = BEHAVIOUR.adopt(intervals)
        for own, number, model in self.versions.at(rows["time"]):
            seen = own & intervals["observed"]
            observed = take(intervals, seen)
            chances = self.classifier.chances(observed, model)
            rows["version"][own] = number
            rows["chances"][seen], rows["distance_m"][seen] = chances, distances_m(observed, chances)
        return rows


def is_coarse(rows: Rows, profile: Profile) -> Column:
    """Which intervals were observed, but are too long to tell walking from foraging."""
    longest = profile.classifier.coarse_beyond if profile.classifier else LATEST
    coarse: Column = (rows["end"] - rows["time"] > longest) & ~np.isnan(rows["distance_m"])
    return coarse


def _build(profile: Profile, config: PopulationConfig) -> ClassifierStage | None:
    return ClassifierStage(profile.classifier, config.versions.get(CLASSIFIER, ())) if profile.classifier else None


def _columns(rows: Rows, profile: Profile) -> dict[str, Cells]:
    return {
        **span(rows),
        **verdict(rows, "behaviour", BEHAVIOURS),
        "model_version": rows["version"],
        "distance_m": rounded(rows["distance_m"], 1),
        "coarse": is_coarse(rows, profile),
    }


def _lasting(rows: Rows) -> Rows:
    return take(rows, rows["end"] > rows["time"])


DECLARATION = StageDeclaration(
    CLASSIFIER, _build, ResultTable(BEHAVIOUR, _columns, latest_as="behaviour", categories=BEHAVIOURS, shown=_lasting)
)
