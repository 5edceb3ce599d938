"""Fixes and signs of life in; out, each moment at which one of an animal's own alerts opens or closes."""

from collections.abc import Sequence

import numpy as np
import shapely

from ethostream.models.alerts.episodes import TRANSITION
from ethostream.models.alerts.fences import EVERYONE, Fence, Fences, Move
from ethostream.models.alerts.parameters import AlertParameters
from ethostream.models.alerts.signals import KEPT_OUT, LEFT_BEHIND, OUTSIDE, REPORT
from ethostream.models.alerts.watch import Watch, WatchState
from ethostream.models.daylight import daylight_share
from ethostream.models.fix_error import ErrorParameters, observations
from ethostream.models.parameters import HOUR, MINUTE
from ethostream.services.pipeline.declaration import StageDeclaration
from ethostream.services.profiles import Profile
from ethostream.streams.core.grouping import Grouping
from ethostream.streams.core.population import PopulationConfig, ReferenceData
from ethostream.streams.core.records import FIXES, HAULOUTS
from ethostream.streams.core.rows import Column, Rows, Stream, bounds_of, key_of, take
from ethostream.streams.core.stage import Batch

WATCH = "watch"
TRANSITIONS = Stream("transitions", TRANSITION)
REPORTS = Stream("watch reports", REPORT)

SCALES_IN_A_RADIUS = 3.5
"""Holds 95% of a fix's heavy-tailed error."""
GOOD_HDOP, GOOD_SATELLITES = 5.0, 4


class WatchStage:
    """The rules that need only one animal's own fixes, and its zones. The `alerts` job makes alerts of its output."""

    state_version = 1
    source, context, output = FIXES, (HAULOUTS,), TRANSITIONS

    def __init__(self, parameters: AlertParameters, errors: ErrorParameters, reference_data: ReferenceData) -> None:
        self.errors, self.model, self.grouping = errors, Watch(parameters), Grouping(reference_data.memberships)
        self.layout = self.model.layout
        fences = [
            Fence(
                key_of(zone.name), shapely.from_wkb(zone.shape), zone.keep_out, _group(zone.group), zone.start, zone.end
            )
            for zone in reference_data.zones
        ]
        moves = [Move(_group(move.group), key_of(move.zone), move.start, move.settled) for move in reference_data.moves]
        self.fences = Fences(fences, moves)

    def advance(self, state: Sequence[Rows], batch: Batch) -> Rows:
        fixes = take(batch.rows, ~batch.rows["superseded"] & ~batch.rows["undeployed"])
        reports = REPORTS.adopt(fixes)
        reports["radius_m"] = SCALES_IN_A_RADIUS * observations(fixes, self.errors)["error_scale_m"].max(axis=1)
        reports["good"] = ~(fixes["hdop"] > GOOD_HDOP) & (
            (fixes["satellites"] == 0) | (fixes["satellites"] >= GOOD_SATELLITES)
        )
        reports["hauled_out"] = _covered(fixes, batch.context[HAULOUTS.name])

        placed = ~np.isnan(fixes["lon"])
        times, lon, lat = (fixes[field][placed] for field in ("time", "lon", "lat"))
        reports["daylight"][placed] = daylight_share(times - MINUTE, times, lon, lat) > 0.5
        reports["dark"][placed] = daylight_share(times - HOUR, times + HOUR, lon, lat) == 0
        found = self.fences.breaches(lon, lat, times, self.grouping.of(fixes)[placed], reports["radius_m"][placed])
        reports["breach_m"][placed], reports["zone"][placed] = found.metres, found.zones
        reports["breach_kind"][placed] = np.select([found.kept_out, found.moved], [KEPT_OUT, LEFT_BEHIND], OUTSIDE)
        return self.model.advance(WatchState(*state), bounds_of(reports, batch.animals), reports)

    def latest(self, state: Sequence[Rows], animals: Column) -> Rows:
        return self.model.latest(WatchState(*state), animals)


def _group(name: str | None) -> int:
    return key_of(name) if name else EVERYONE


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


def _still_open(profile: Profile, stream: Stream, rows: Rows, now: int) -> Column | bool:
    """The openings of signals that are on, without which their alerts would vanish."""
    if stream is not TRANSITIONS:
        return False
    newest = len(rows) - 1 - np.unique(rows["signal"][::-1], return_index=True)[1]
    opens: Column = rows["opens"]
    return np.isin(np.arange(len(rows)), newest) & opens


DECLARATION = StageDeclaration(WATCH, _build, reads_reference_data=True, retains=_still_open)
