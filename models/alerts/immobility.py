"""Holds one animal's stillness, or its narrowed range, against its group: where that rests, and who is beside it."""

import math
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ethostream.models.alerts.fences import EVERYONE
from ethostream.models.alerts.kinds import NARROWED, RESTING
from ethostream.models.alerts.parameters import AlertParameters
from ethostream.models.alerts.stillness import HOME_AFTER, LONG_REST, SITE_RADII, TIMES_LONGEST
from ethostream.models.compiled import Array, Record
from ethostream.models.geodesy import EARTH_RADIUS_M, to_vector, to_vectors
from ethostream.models.parameters import HOUR

COMPANY_SHARE = 0.1
"""Company is this share of the others, or `together` if that is fewer. So two of a herd that lie dead are news."""
LEFT_FOR = 4 * HOUR
"""How long an animal may stay on after its company has gone."""
GONE_FOR_EACH_STAYING = 3
LEAST_REACH_M = 100.0


class Alarm(NamedTuple):
    """A hint of stillness that is an alert."""

    hint: int
    left_by: int
    """The number of its group that rested beside it and have gone, if that is why."""
    beside: int
    """The number that lie as still beside it."""


class Company:
    """What the hints of one group show of where its animals are."""

    def __init__(self, transitions: Array, closings: Array, group: int, size: int, parameters: AlertParameters) -> None:
        """The transitions are the group's own, in the order of time."""
        own = np.isin(transitions["signal"], (RESTING, NARROWED))
        self.rows, self.closings, self.parameters = transitions[own], closings[own], parameters
        self.tree = KDTree(EARTH_RADIUS_M * to_vectors(self.rows["lon"].copy(), self.rows["lat"].copy()))
        self.needed = min(max(math.ceil(COMPANY_SHARE * (size - 1)), 1), parameters.together)
        self.named = group != EVERYONE
        self.walked_away = self.rows[(self.rows["signal"] == RESTING) & ~self.rows["opens"]]

    def explains(self, confined: Record) -> bool:
        """Whether an animal keeps to where its group habitually rests, or others keep to the same small area."""
        reach_m = max(float(confined["value"]), LEAST_REACH_M)
        rests, _ = self._near(confined, RESTING, reach_m)
        rows, closings = self._near(confined, NARROWED, 2 * reach_m)
        beside = rows["opens"] & (closings > confined["time"]) & (rows["animal"] != confined["animal"])
        at_home = len(_long_rests(rests[rests["time"] < confined["began"]])) >= HOME_AFTER
        return at_home or len(np.unique(rows["animal"][beside])) >= self.needed

    def first_alarm(self, hints: Array) -> Alarm | None:
        """The first of one stay's hints that neither the animal's habits nor its group's explain."""
        assert self.parameters.immobile
        at_home = self.parameters.immobile.at_home / self.parameters.immobile.at_all
        for index, hint in enumerate(hints):
            rows, closings = self._near(hint, RESTING, SITE_RADII * float(hint["limit"]))
            staying, gone = self._staying_and_gone(hint, rows, closings)
            if self.parameters.separated and gone >= max(self.needed, GONE_FOR_EACH_STAYING * staying + 1):
                return Alarm(index, gone, 0)
            rests, company = _long_rests(rows), staying if staying >= self.needed else 0
            is_home = len(rests) >= HOME_AFTER
            if company and (is_home or hint["penned"]):
                continue
            here = max(hint["allowed"], TIMES_LONGEST * rests.max(initial=0), at_home if company or is_home else 0)
            overdue = hint["observed_h"] * HOUR >= self.parameters.immobile.longest_wait
            if hint["length"] >= here and (overdue or hint["length"] >= self._allowed_anywhere(hint)):
                return Alarm(index, 0, company)
        return None

    def _staying_and_gone(self, hint: Record, rests: Array, closings: Array) -> tuple[int, int]:
        """Count the others that rest beside an animal, and those that did and have gone while it was seen to stay."""
        others, age = rests["animal"] != hint["animal"], hint["time"] - rests["time"]
        # Collars in no group that have never moved may share no more than a shelf.
        stay = others & rests["opens"] & (closings > hint["time"]) & (self.named | (rests["value"] > 0))
        staying = np.unique(rests["animal"][stay])
        went = others & ~rests["opens"] & (rests["time"] > hint["began"]) & (age >= LEFT_FOR)
        unseen = hint["time"] - hint["began"] - hint["observed_h"] * HOUR
        return len(staying), len(np.setdiff1d(rests["animal"][went], staying)) if unseen < LEFT_FOR / 2 else 0

    def _allowed_anywhere(self, hint: Record) -> float:
        """The length that is usual for the others away from home, which says what kind of animal they are."""
        first, stop = np.searchsorted(self.walked_away["time"], [hint["time"] - self.parameters.window, hint["time"]])
        newest_first = self.walked_away[first:stop][::-1]
        each = newest_first[np.unique(newest_first["animal"], return_index=True)[1]]
        return float(np.median(each["allowed"])) if len(each) else 0.0

    def _near(self, hint: Record, signal: int, reach_m: float) -> tuple[Array, Array]:
        """The group's transitions within the window before a hint and within reach of it, with their closings."""
        centre = EARTH_RADIUS_M * np.array(to_vector(float(hint["lon"]), float(hint["lat"])))
        near = np.array(self.tree.query_ball_point(centre, reach_m), np.intp)
        ages = hint["time"] - self.rows["time"][near]
        near = near[(self.rows["signal"][near] == signal) & (ages >= 0) & (ages <= self.parameters.window)]
        return self.rows[near], self.closings[near]


def _long_rests(rows: Array) -> Array:
    """The lengths of the long rests that these transitions end."""
    lengths: Array = rows["length"][~rows["opens"] & (rows["length"] >= LONG_REST)]
    return lengths
