"""Fixes and signs of life in; out, each moment at which one of an animal's own alerts opens or closes."""

from collections.abc import Sequence

import numpy as np

from ethostream.models.alerts.episodes import OPEN, STANDING, closings_of
from ethostream.models.alerts.kinds import NARROWED, RESTING
from ethostream.models.alerts.motion_diary import note_verdicts
from ethostream.models.alerts.parameters import AlertParameters
from ethostream.models.alerts.signals import REPORT
from ethostream.models.alerts.watch import Watch, WatchState
from ethostream.models.daylight import daylight_share
from ethostream.models.fix_error import ErrorParameters, observations
from ethostream.models.parameters import HOUR, MINUTE
from ethostream.services.pipeline.declaration import StageDeclaration
from ethostream.services.pipeline.fencing import fences_of
from ethostream.services.pipeline.motion_diary import SENSED_HOURS
from ethostream.services.profiles import Profile
from ethostream.streams.core.grouping import Grouping
from ethostream.streams.core.population import PopulationConfig, ReferenceData
from ethostream.streams.core.records import FIXES, HAULOUTS
from ethostream.streams.core.rows import EARLIEST, Column, Rows, Stream, bounds_of, take
from ethostream.streams.core.stage import Batch

WATCH = "watch"
TRANSITIONS = Stream("transitions", STANDING)
REPORTS = Stream("watch reports", REPORT)

SCALES_IN_A_RADIUS = 3.5
"""Holds 95% of a fix's heavy-tailed error."""
SCALES_IN_A_STRAY = 2.5
"""Beyond this, a fix is a sign that the animal has moved. It takes two."""
GOOD_HDOP, GOOD_SATELLITES = 5.0, 4


class WatchStage:
    """The rules that need only one animal's own fixes, and its zones. The `alerts` job makes alerts of its output."""

    state_version = 2
    source, context, output = FIXES, (HAULOUTS, SENSED_HOURS), TRANSITIONS

    def __init__(self, parameters: AlertParameters, errors: ErrorParameters, reference_data: ReferenceData) -> None:
        self.errors, self.model, self.grouping = errors, Watch(parameters), Grouping(reference_data.memberships)
        self.layout = self.model.layout
        self.fences = fences_of(reference_data.zones, reference_data.moves)

    def advance(self, state: Sequence[Rows], batch: Batch) -> Rows:
        fixes = take(batch.rows, ~batch.rows["superseded"] & ~batch.rows["undeployed"])
        reports = REPORTS.adopt(fixes)
        scales = observations(fixes, self.errors)["error_scale_m"].max(axis=1)
        rated = np.any([fixes[field] > 0 for field in ("accuracy_m", "hdop", "semi_major_m")], axis=0)
        rated |= ~np.isin(fixes["argos_class"], (b"", b"G"))
        reports["radius_m"], reports["stated_m"] = SCALES_IN_A_RADIUS * scales, SCALES_IN_A_STRAY * scales * rated
        reports["good"] = ~(fixes["hdop"] > GOOD_HDOP) & (
            (fixes["satellites"] == 0) | (fixes["satellites"] >= GOOD_SATELLITES)
        )
        reports["hauled_out"] = _covered(fixes, batch.context[HAULOUTS.name])
        if len(sensed := batch.context[SENSED_HOURS.name]):
            note_verdicts(reports, sensed)

        placed = ~np.isnan(fixes["lon"])
        times, lon, lat = (fixes[field][placed] for field in ("time", "lon", "lat"))
        reports["daylight"][placed] = daylight_share(times - MINUTE, times, lon, lat) > 0.5
        reports["dark"][placed] = daylight_share(times - HOUR, times + HOUR, lon, lat) == 0
        found = self.fences.breaches(lon, lat, times, self.grouping.of(fixes)[placed])
        for field, values in zip(("breach_m", "zones", "moved", "underway", "housed"), found, strict=True):
            reports[field][placed] = values
        return TRANSITIONS.adopt(self.model.advance(WatchState(*state), bounds_of(reports, batch.animals), reports))

    def latest(self, state: Sequence[Rows], animals: Column) -> Rows:
        return self.model.latest(WatchState(*state), animals)


def _covered(rows: Rows, spans: Rows) -> Column:
    """Whether each row lies after the start of one of its animal's spans, and no later than its end."""
    covered = np.zeros(len(rows), bool)
    firsts, stops = (np.searchsorted(rows["animal"], spans["animal"], side) for side in ("left", "right"))
    for first, stop, start, end in np.column_stack([firsts, stops, spans["time"], spans["end"]]).tolist():
        inside = first + np.searchsorted(rows["time"][first:stop], [start, end], "right")
        covered[inside[0] : inside[1]] = True
    return covered


def _build(profile: Profile, config: PopulationConfig) -> WatchStage | None:
    return WatchStage(profile.alerts, profile.smoother.errors, config.reference_data) if profile.alerts else None


def _still_needed(profile: Profile, stream: Stream, rows: Rows, now: int) -> Column | bool:
    """The transitions without which later alerts would change: those of signals that are on, and the last rests."""
    if stream is not TRANSITIONS or not profile.alerts or not len(rows):
        return False
    is_on = rows["opens"] & (closings_of(rows) == OPEN)
    rests = np.isin(rows["signal"], (RESTING, NARROWED))
    newest = rows["time"][rests & ~rows["opens"]].max(initial=EARLIEST)
    needed: Column = is_on | (rests & (rows["time"] >= min(newest, rows["time"][-1] - profile.alerts.window)))
    return needed


DECLARATION = StageDeclaration(WATCH, _build, reads_reference_data=True, retains=_still_needed)
