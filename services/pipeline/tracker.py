"""Raw fixes and ancillary records in, the chances of each hidden state in each step out."""

from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter

import numpy as np

from ethostream.models.behaviour.parameters import RESTING
from ethostream.models.budgets import Posterior
from ethostream.models.states import ancillary
from ethostream.models.states.motion import UNFITTED_DOUBT, StateModel
from ethostream.models.states.open_step import SIGHTING
from ethostream.models.states.parameters import STATES as STATE_NAMES
from ethostream.models.states.parameters import Formulation, TrackerParameters
from ethostream.models.states.tracker import STEP, Tracker, TrackerState
from ethostream.services.base.columns import CHANCE_DECIMALS, Cells, place, rounded, span, verdict
from ethostream.services.pipeline.classifier import BEHAVIOUR
from ethostream.services.pipeline.declaration import ResultTable, StageDeclaration
from ethostream.services.pipeline.haulouts import SPELLS
from ethostream.services.pipeline.motion import WINDOWS
from ethostream.services.pipeline.smoother import POSITIONS
from ethostream.services.profiles import Profile
from ethostream.streams.core.population import ModelVersion, PopulationConfig
from ethostream.streams.core.records import ACTIVITY, DIVES, HAULOUTS
from ethostream.streams.core.rows import Column, Rows, Stream, bounds_of, in_order, join, take
from ethostream.streams.core.stage import Batch

TRACKER = "tracker"
STATES = Stream("states", STEP)
SIGHTINGS = Stream("sightings", SIGHTING)
REPORTS = Stream("reports", ancillary.REPORT)

# The kind of report that each stream gives, and how its share is had.
SENSORS: dict[str, tuple[int, Callable[[Rows], Column | float]]] = {
    HAULOUTS.name: (ancillary.HAULOUT, lambda _: 1.0),
    SPELLS.name: (ancillary.BETWEEN_HAULOUTS, itemgetter("share")),
    DIVES.name: (ancillary.DIVING, itemgetter("dive_fraction")),
    ACTIVITY.name: (ancillary.INACTIVITY, itemgetter("inactive_fraction")),
    WINDOWS.name: (ancillary.INACTIVITY, lambda windows: windows["chances"][:, RESTING]),
}
CONTEXT: dict[Formulation, tuple[Stream, ...]] = {
    "two-state": (),
    "three-state": (),
    "haulout": (HAULOUTS, SPELLS, ACTIVITY),
    "activity": (DIVES, ACTIVITY),
}


class TrackerStage:
    """The particle filter of hidden states."""

    state_version = 2
    output = STATES

    def __init__(
        self, parameters: TrackerParameters, after_classifier: bool, versions: Sequence[ModelVersion] = ()
    ) -> None:
        """Read positions; or after the classifier its intervals, which carry a fix and a chance of resting."""
        self.source, self.context = BEHAVIOUR if after_classifier else POSITIONS, CONTEXT[parameters.formulation]
        if self.context and not after_classifier:
            self.context += (WINDOWS,)
        self.fitted = {version.number: StateModel.model_validate_json(version.model) for version in versions}
        dated = [(version.number, version.applies_from, self.fitted[version.number]) for version in versions]
        self.model = Tracker(parameters, dated)
        self.layout, self.upgrades = self.model.layout, {1: self.model.from_unpacked}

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
        found = (_reports(each.name, context[each.name]) for each in self.context if len(context.get(each.name, ())))
        return in_order(join([REPORTS.blank(), *found]))


def _reports(stream: str, records: Rows) -> Rows:
    kind, share = SENSORS[stream]
    reports = REPORTS.adopt(records)
    reports["kind"], reports["share"] = kind, share(records)
    return take(reports, ~np.isnan(reports["share"]))


def _build(profile: Profile, config: PopulationConfig) -> TrackerStage | None:
    if not profile.tracker:
        return None
    return TrackerStage(profile.tracker, profile.classifier is not None, config.versions.get(TRACKER, ()))


def _columns(rows: Rows, profile: Profile) -> dict[str, Cells]:
    return {
        **span(rows),
        **verdict(rows, "state", STATE_NAMES),
        **place(rows),
        "ancillary": rounded(rows["ancillary"], CHANCE_DECIMALS),
        "model_version": rows["version"],
    }


DECLARATION = StageDeclaration(
    TRACKER, _build, ResultTable(STATES, _columns, latest_as="state", categories=STATE_NAMES)
)
