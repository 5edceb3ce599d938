"""The rules that hold an animal against its group: unusual activity, and separation.

They work on a table of animals by hours. What an hour shows is known at its end.
"""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from ethostream.models.alerts.episodes import OPEN, Episode
from ethostream.models.alerts.kinds import HIGH_ACTIVITY, LOW_ACTIVITY, SEPARATED
from ethostream.models.alerts.parameters import ActivityParameters, AlertParameters
from ethostream.models.alerts.reasons import length_of, time_of
from ethostream.models.compiled import Array
from ethostream.models.geodesy import EARTH_RADIUS_M, to_vectors
from ethostream.models.parameters import DAY, HOUR

USUAL_DAYS, LEAST_USUAL_DAYS, LEAST_OBSERVED_H = 7, 2, 18
LEAST_GROUP = 4
NEIGHBOUR = 2
"""The second nearest, so that a cow that has strayed with one companion is still apart."""
VARIATION_DAYS, SPREADS, SPREADS_ALONE = 7, 2.25, 3.0
"""A day must depart by so many times the root mean square of the animal's departures in the days before.

Without a whole group to compare with, those hold the weather and the farm's work too, which have long tails.
"""
LEAST_VARIATION_H, PRIOR_H = 72, 48
"""Without a whole group, it takes so many hours of departures. With one, the profile's ratio counts as so many."""
LEAST_RANGE_M = 150.0
"""A day within less is a device's scatter, whatever distance that adds up to."""
MEMORY = (USUAL_DAYS + VARIATION_DAYS + 2) * DAY
"""How much that lies before an hour can bear on it."""
# Added to a day's figure before it is compared, so that next to nothing is not many times nothing.
MEASURES = {"distance_m": 200.0, "active_h": 1.0}
WEIGHTS = (1, 2)
"""Active time varies less from day to day than distance does."""
Figures = dict[str, float]


def herd_episodes(hours: Array, groups: Array, parameters: AlertParameters) -> Iterator[Episode]:
    """The alerts that WATCHED_HOUR rows show. `groups` has the animal's group in each hour."""
    order = np.argsort(hours["time"], kind="stable")
    for season in np.split(order, np.flatnonzero(np.diff(hours["time"][order]) > MEMORY) + 1) if len(order) else ():
        table = HourTable(hours[season], groups[season])
        with np.errstate(divide="ignore", invalid="ignore"):
            activity = list(_activity(table, parameters.activity)) if parameters.activity else []
        yield from activity
        if parameters.separated:
            yield from _separation(table, parameters)


class HourTable:
    """The diary's hours, with a row for each animal and a column for each hour."""

    def __init__(self, hours: Array, groups: Array) -> None:
        self.animals, rows = np.unique(hours["animal"], return_inverse=True)
        self.start = int(hours["time"].min())
        columns = (hours["time"] - self.start) // HOUR
        self.cells = np.zeros((len(self.animals), columns.max() + 1), hours.dtype)
        self.cells[rows, columns] = hours
        self.groups = np.zeros(self.cells.shape, np.int64)
        self.groups[rows, columns] = groups
        self.seen = self.cells["observed_h"] > 0
        self.watched = self.seen | (self.cells["sensed_h"] > 0)
        self.members = [self.watched & (self.groups == group) for group in np.unique(groups)]

    def runs(self, opens: Array, closes: Array) -> Iterator[tuple[int, int, int]]:
        """The animal's row, the hour at which an alert opens, and the time at which it closes."""
        for row in np.flatnonzero(opens.any(axis=1)).tolist():
            opening, closing, hour = np.flatnonzero(opens[row]), np.flatnonzero(closes[row]), -1
            while (next_ := np.searchsorted(opening, hour, "right")) < len(opening):
                opened, later = int(opening[next_]), closing[closing > opening[next_]]
                yield row, opened, self.end_of(int(later[0])) if len(later) else OPEN
                hour = later[0] if len(later) else opens.shape[1]

    def end_of(self, hour: int) -> int:
        return self.start + (hour + 1) * HOUR

    def episode(self, kind: int, run: tuple[int, int, int], lasted: int, reason: str) -> Episode:
        row, hour, closed = run
        cell, opened = self.cells[row, hour], self.end_of(hour)
        return Episode(
            int(self.animals[row]),
            kind,
            opened,
            closed,
            opened - lasted,
            float(cell["lon"]),
            float(cell["lat"]),
            reason,
        )


def _activity(table: HourTable, parameters: ActivityParameters) -> Iterator[Episode]:
    cells, ranged = table.cells, _range_m(table) >= LEAST_RANGE_M
    sensed = cells["sensed_h"] > cells["observed_h"]
    amounts = {
        "distance_m": cells["distance_m"],
        "active_h": np.where(sensed, cells["sensed_active_h"], cells["active_h"]),
    }
    covers = {"distance_m": cells["observed_h"], "active_h": np.maximum(cells["observed_h"], cells["sensed_h"])}
    today, usual, herd, departures = {}, {}, {}, []
    compared = np.zeros_like(table.seen)
    for measure, cushion in MEASURES.items():
        observed = _over_a_day(covers[measure])
        is_whole = (covers[measure] > 0) & (observed >= LEAST_OBSERVED_H)
        today[measure] = np.where(is_whole, 24 * _over_a_day(amounts[measure]) / observed, np.nan)
        earlier = np.stack([_shifted(today[measure], 24 * days) for days in range(1, USUAL_DAYS + 1)])
        usual[measure] = _median_of_at_least(LEAST_USUAL_DAYS, earlier)
        change = np.log((today[measure] + cushion) / (usual[measure] + cushion))
        herd[measure] = np.full_like(change, np.nan)
        for members in table.members:
            rows = np.flatnonzero(members.any(axis=1))
            own = np.where(members[rows], change[rows], np.nan)
            count = (~np.isnan(own)).sum(axis=0)
            # Among two or three, an animal's own change would be much of the median.
            others = (np.nansum(own, axis=0) - own) / (count - 1)
            shared = np.where(count >= LEAST_GROUP, _median_of_at_least(LEAST_GROUP, own), others)
            herd[measure][rows] = np.where(members[rows], shared, herd[measure][rows])
            compared[rows] |= members[rows] & (count >= LEAST_GROUP)
        # The smaller of its departures from itself and from the herd, and none if they differ in direction.
        departures.append(np.median([change, change - np.nan_to_num(herd[measure]), np.zeros_like(change)], axis=0))

    # Where fixes are lacking or show only their scatter, a motion sensor's active time stands alone.
    by_sensor = (_over_a_day(cells["sensed_h"]) >= LEAST_OBSERVED_H) & (~ranged | np.isnan(departures[0]))
    departure = np.where(by_sensor, departures[1], np.average(departures, axis=0, weights=WEIGHTS))
    variation, hours = _variation(departure)
    own_limit = np.where(compared, SPREADS, SPREADS_ALONE) * variation
    # A lone animal that stays in all day may have been kept in. If it is down, that is for `immobile` to say.
    was_out = _shifted(ranged, 24, False)
    unmeasured = _over_a_day(1.0 * ~np.isnan(departure)) == 0
    for kind, sign, ratio, moves in (
        (LOW_ACTIVITY, -1, parameters.low_ratio, np.where(was_out, ranged | compared, by_sensor)),
        (HIGH_ACTIVITY, 1, parameters.high_ratio, ranged | by_sensor),
    ):
        least, prior = np.log(ratio), PRIOR_H * compared
        limit = np.maximum(least, np.sqrt((prior * least**2 + hours * own_limit**2) / (prior + hours)))
        opens = (sign * departure > limit) & moves & (compared | (hours >= LEAST_VARIATION_H))
        for run in table.runs(opens, (sign * departure < least / 2) | unmeasured):
            at = run[:2]
            figures = ({measure: float(each[measure][at]) for measure in MEASURES} for each in (today, usual, herd))
            episode = table.episode(kind, run, DAY, _activity_in_words(bool(by_sensor[at]), *figures))
            # With no place, it is not taken for the quiet of housing, which a sensor sees through.
            yield episode._replace(lon=np.nan, lat=np.nan) if by_sensor[at] else episode


def _activity_in_words(by_sensor: bool, today: Figures, usual: Figures, herd: Figures) -> str:
    share, did = (np.exp(herd["active_h"]), "was active for") if by_sensor else (np.exp(herd["distance_m"]), "walked")
    group = "" if np.isnan(share) else f"; its group {did} {share:.0%} of the usual"
    active, usually = (f"{each['active_h']:.1f} h" for each in (today, usual))
    if by_sensor:
        return f"In 24 h its motion sensor showed it active for {active}, against its usual {usually}{group}."
    return (
        f"In 24 h it walked {length_of(today['distance_m'])} and was active for {active}, "
        f"against its usual {length_of(usual['distance_m'])} and {usually}{group}."
    )


def _variation(departure: Array) -> tuple[Array, Array]:
    """The root mean square of the departures in the days before the last, and the hours that it rests on."""
    daily = _over_a_day(np.nan_to_num(departure) ** 2), _over_a_day(1.0 * ~np.isnan(departure))
    squares, hours = (
        sum((_shifted(each, 24 * days, 0.0) for days in range(1, VARIATION_DAYS + 1)), np.zeros_like(each))
        for each in daily
    )
    return np.sqrt(squares / np.maximum(hours, 1)), hours


def _range_m(table: HourTable) -> Array:
    """How far the animal has been, in three of the last 24 hours, from where it is. So one wild fix is no range."""
    places = EARTH_RADIUS_M * to_vectors(table.cells["lon"].ravel(), table.cells["lat"].ravel())
    axes = np.where(table.seen, places.T.reshape(3, *table.seen.shape), np.nan)
    furthest = np.zeros((3, *table.seen.shape))
    for back in range(1, 24):
        apart = np.nan_to_num(np.sqrt(sum((axis - _shifted(axis, back)) ** 2 for axis in axes)))
        for rank in furthest:
            rank[:], apart = np.maximum(rank, apart), np.minimum(rank, apart)
    third: Array = np.minimum(furthest[-1], _shifted(furthest[-1], 1, 0.0))
    return third


def _separation(table: HourTable, parameters: AlertParameters) -> Iterator[Episode]:
    assert parameters.separated
    apart, usual = np.full(table.cells.shape, np.nan), np.full(table.cells.shape, np.nan)
    for members in (each & table.seen for each in table.members):
        for hour in np.flatnonzero(members.sum(axis=0) >= LEAST_GROUP).tolist():
            cells = table.cells[members[:, hour], hour]
            points = EARTH_RADIUS_M * to_vectors(cells["lon"].copy(), cells["lat"].copy())
            distances = KDTree(points).query(points, [NEIGHBOUR + 1])[0][:, 0]
            apart[members[:, hour], hour], usual[members[:, hour], hour] = distances, np.median(distances)
    limit = np.maximum(parameters.separated.least_m, parameters.separated.ratio * usual)
    hours = max(parameters.separated.lasting // HOUR, 1)
    throughout = np.all([_shifted(apart / limit, back) > 1 for back in range(hours)], axis=0)
    for run in table.runs(throughout, apart < limit / 2):
        reason = (
            f"It has been apart for {time_of(hours * HOUR)}, and is {length_of(apart[run[:2]])} from the others, "
            f"who keep within {length_of(usual[run[:2]])} of each other."
        )
        yield table.episode(SEPARATED, run, hours * HOUR, reason)


def _median_of_at_least(count: int, values: Array) -> Array:
    """The median along the first axis where there are so many values, else NaN."""
    # numpy warns of a slice of NaNs, and no thread can safely silence a warning.
    enough = (~np.isnan(values)).sum(axis=0) >= count
    return np.where(enough, np.nanmedian(np.where(enough, values, 0), axis=0), np.nan)


def _over_a_day(values: Array) -> Array:
    """The sum of the last 24 hours, added in a fixed order so that it does not depend on where the table starts."""
    total = np.zeros_like(values)
    for back in range(24):
        total += _shifted(values, back, 0.0)
    return total


def _shifted(values: Array, hours: int, missing: float = np.nan) -> Array:
    return np.pad(values, ((0, 0), (hours, 0)), constant_values=missing)[:, : values.shape[1]]
