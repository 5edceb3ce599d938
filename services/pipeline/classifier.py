"""Positions in, the chances of each behaviour in each interval out."""

from collections.abc import Sequence

import numpy as np

from ethostream.models.behaviour.classifier import UNTAUGHT, Classifier
from ethostream.models.behaviour.intervals import Intervals, IntervalState
from ethostream.models.behaviour.joining import timeline
from ethostream.models.behaviour.layers import BehaviourModel
from ethostream.models.behaviour.parameters import BEHAVIOURS, ClassifierParameters
from ethostream.models.fix_error import OBSERVATION_FIELDS
from ethostream.services.base.columns import Cells, rounded, span, verdict
from ethostream.services.pipeline.declaration import ResultTable, StageDeclaration
from ethostream.services.pipeline.motion import NO_WINDOWS, WINDOWS
from ethostream.services.pipeline.smoother import POSITIONS
from ethostream.services.pipeline.versions import Versions
from ethostream.services.profiles import Profile
from ethostream.streams.core.population import ModelVersion, PopulationConfig
from ethostream.streams.core.rows import LATEST, Column, Rows, Stream, bounds_of, in_order, join, take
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
            ("by_gait", "?"),  # an accelerometer has told walking from foraging
        ]
    ),
    dense=True,
)


class ClassifierStage:
    """The classifier of behaviour, with the model version that applies at each interval's start."""

    state_version = 1
    source, context, output = POSITIONS, (WINDOWS,), BEHAVIOUR

    def __init__(self, parameters: ClassifierParameters, versions: Sequence[ModelVersion] = ()) -> None:
        self.intervals, self.classifier = Intervals(parameters), Classifier(parameters)
        self.versions = Versions(versions, BehaviourModel.model_validate_json, UNTAUGHT)
        self.layout = self.intervals.layout

    def advance(self, state: Sequence[Rows], batch: Batch) -> Rows:
        bounds = bounds_of(batch.rows, batch.animals)
        intervals = self.intervals.advance(IntervalState(*state), batch.animals, bounds, batch.rows, batch.ends)
        return self._label(intervals, batch.context[WINDOWS.name])

    def latest(self, state: Sequence[Rows], animals: Column) -> Rows:
        return self._label(self.intervals.latest(IntervalState(*state), animals), NO_WINDOWS)

    def _label(self, intervals: Rows, windows: Rows) -> Rows:
        rows = BEHAVIOUR.adopt(intervals)
        for own, number, model in self.versions.at(rows["time"]):
            seen = own & intervals["observed"]
            rows["version"][own] = number
            for field, values in self.classifier.verdicts(take(intervals, seen), windows, model)._asdict().items():
                rows[field][seen] = values
        return rows


def is_coarse(rows: Rows, profile: Profile) -> Column:
    """Which rows were observed, but by nothing that tells walking from foraging: neither frequent fixes nor a gait."""
    longest = profile.classifier.coarse_beyond if profile.classifier else LATEST
    coarse: Column = (rows["end"] - rows["time"] > longest) | np.isnan(rows["distance_m"])
    coarse &= ~rows["by_gait"] & ~np.isnan(rows["chances"][:, 0])
    return coarse


def with_windows(intervals: Rows, windows: Rows) -> Rows:
    """Behaviour as users get it: the intervals, and a row for each window where they leave the time unaccounted for.

    Both have the field `final`, and may be of several animals.
    """
    if not len(windows):
        return intervals
    shown, sensed = Stream(BEHAVIOUR.name, intervals.dtype), np.unique(windows["animal"])
    parts = [take(intervals, ~np.isin(intervals["animal"], sensed))]
    owners = intervals["animal"].copy()
    for animal, own in zip(sensed, np.split(windows, bounds_of(windows, sensed)[1:-1]), strict=True):
        between = intervals[np.searchsorted(owners, animal) : np.searchsorted(owners, animal, "right")]
        borders, sources = timeline(between, own)
        rows = take(join([between, shown.adopt(own), shown.blank(1)]), sources)
        rows["animal"], rows["time"], rows["end"] = animal, borders[:-1], borders[1:]
        rows["final"] |= sources < 0
        # Until a track is over, a later fix may put an interval in the place of what follows its final ones.
        if len(between) and not (between["final"][-1] and between["end"][-1] == between["time"][-1]):
            rows["final"] &= rows["end"] <= between["end"][between["final"]].max(initial=between["time"][0])
        parts.append(rows)
    return in_order(join(parts))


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
