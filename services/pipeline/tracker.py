"""Raw fixes and ancillary records in, the chances of each hidden state in each step out."""

from collections.abc import Mapping, Sequence

import numpy as np

from ethostream.models.behaviour.parameters import RESTING
from ethostream.models.budgets import Posterior
from ethostream.models.states import ancillary
from ethostream.models.states.motion import UNFITTED_DOUBT, StateModel
from ethostream.models.states.open_step import SIGHTING
from ethostream.models.states.parameters import Formulation, TrackerParameters
from ethostream.models.states.tracker import STEP, Tracker, TrackerState
from ethostream.services.pipeline.classifier import BEHAVIOUR
from ethostream.services.pipeline.haulouts import SPELLS
from ethostream.services.pipeline.smoother import POSITIONS
from ethostream.streams.core.records import ACTIVITY, DIVES, HAULOUTS
from ethostream.streams.core.rows import Column, Rows, Stream, bounds_of, in_order, join, take
from ethostream.streams.core.stage import Batch, ModelVersion

STATES = Stream("states", STEP)
SIGHTINGS = Stream("sightings", SIGHTING)
REPORTS = Stream("reports", ancillary.REPORT)

# The kind of report that each stream gives, and the field that holds its share.
SENSORS = {
    HAULOUTS.name: (ancillary.HAULOUT, None),
    SPELLS.name: (ancillary.BETWEEN_HAULOUTS, "share"),
    DIVES.name: (ancillary.DIVING, "dive_fraction"),
    ACTIVITY.name: (ancillary.INACTIVITY, "inactive_fraction"),
}
CONTEXT: dict[Formulation, tuple[Stream, ...]] = {
    "two-state": (),
    "three-state": (),
    "haulout": (HAULOUTS, SPELLS, ACTIVITY),
    "activity": (DIVES, ACTIVITY),
}


class TrackerStage:
    output = STATES

    def __init__(
        self, parameters: TrackerParameters, after_classifier: bool, versions: Sequence[ModelVersion] = ()
    ) -> None:
        """After the classifier it reads intervals, which carry their first fix and their chance of resting."""
        self.source, self.context = BEHAVIOUR if after_classifier else POSITIONS, CONTEXT[parameters.formulation]
        self.fitted = {version.number: StateModel.model_validate_json(version.model) for version in versions}
        dated = [(version.number, version.applies_from, self.fitted[version.number]) for version in versions]
        self.model = Tracker(parameters, dated)
        self.layout, self.signature = self.model.layout, f"2 {self.source.name} {parameters!r}"

    def advance(self, state: Sequence[Rows], batch: Batch) -> Rows:
        sightings, reports = self.sightings(batch.rows), self.reports(batch.context)
        bounds = bounds_of(sightings, batch.animals)
        return self.model.advance(TrackerState(*state), batch.animals, bounds, sightings, reports, batch.ends)

    def latest(self, state: Sequence[Rows], animals: Column) -> Rows:
        return self.model.latest(TrackerState(*state), animals)

    def posterior(self, steps: Rows) -> Posterior:
        """What a budget needs to know of how sure the steps are."""
        doubts = np.full((max(self.fitted, default=0) + 1, 3), UNFITTED_DOUBT)
        for number, model in self.fitted.items():
            doubts[number] = model.doubt
        return Posterior(steps["variances"], doubts[steps["version"]])

    def sightings(self, rows: Rows) -> Rows:
        if self.source is POSITIONS:
            sightings = SIGHTINGS.adopt(take(rows, ~rows["outlier"]))
        else:
            sightings = SIGHTINGS.adopt(rows)
            sightings["p_resting"] = rows["chances"][:, RESTING]
        sightings["end"] = np.where(np.isnan(sightings["p_resting"]), sightings["time"], sightings["end"])
        return sightings

    def reports(self, context: Mapping[str, Rows]) -> Rows:
        return in_order(join([REPORTS.blank(), *(_reports(each.name, context[each.name]) for each in self.context)]))


def _reports(stream: str, records: Rows) -> Rows:
    kind, share = SENSORS[stream]
    reports = REPORTS.adopt(records)
    reports["kind"], reports["share"] = kind, records[share] if share else 1.0
    return reports
