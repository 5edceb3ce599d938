"""Suggests what a stay was for, from its dates and its length."""

import math
from datetime import date, timedelta

import numpy as np

from ethostream.models.compiled import Array
from ethostream.models.geodesy import EARTH_RADIUS_M, to_vectors
from ethostream.models.parameters import DAY
from ethostream.models.patterns.parameters import CalendarParameters, day_of_year

NAMES = ("stopover", "flyover", "wintering", "breeding", "moulting", "resident", "summering")
STOPOVER, FLYOVER, WINTERING, BREEDING, MOULTING, RESIDENT, SUMMERING = 0, 1, 2, 3, 4, 5, 6
SEASONS = ("winter", "spring", "summer", "autumn")
YEAR = round(365.2425 * DAY)
FIRST_OF_DECEMBER = 334 * DAY


def years_of(times: Array) -> Array:
    years: Array = times.astype("datetime64[us]").astype("datetime64[Y]").astype(np.int64) + 1970
    return years


def breeds_south(spots: Array, calendar: CalendarParameters | None) -> Array:
    """Say for each spot whether its animal keeps the southern calendar. A stork in the Cape in January does not."""
    if calendar and calendar.breeds_in != "either":
        return np.full(len(spots), calendar.breeds_in == "south")
    _, firsts, counts = np.unique(spots["animal"], return_index=True, return_counts=True)
    return np.repeat(np.maximum.reduceat(spots["lat"], firsts) < -np.minimum.reduceat(spots["lat"], firsts), counts)


def first_of_run(spots: Array) -> Array:
    """Say for each spot whether it is its track's first, or the first after a gap or half a year without one."""
    first: Array = np.diff(spots["animal"], prepend=-1) != 0
    first[1:] |= spots["time"][1:] - spots["end"][:-1] > YEAR // 2
    if "after_gap" in (spots.dtype.names or ()):
        first |= spots["after_gap"]
    return first


def name_stays(spots: Array, period: int, calendar: CalendarParameters) -> Array:
    """Name each stay, as an index into NAMES. The spots are sorted by animal and time."""
    shift = breeds_south(spots, calendar) * (YEAR // 2)
    start, end = spots["time"] + shift, spots["end"] + shift
    # A track's first stay began before the tag was on, so it need only lie mostly within the season.
    first = first_of_run(spots)
    needed = np.where(first, np.minimum(0.75 * (end - start), calendar.shortest_residence), calendar.shortest_residence)
    wintering, breeding, moulting = (
        _time_within(season, end) - _time_within(season, start) >= needed
        for season in (calendar.wintering, calendar.breeding, calendar.moulting)
    )
    # Unless it was tracked in the breeding season, or has since flown far, it may just as well have nested there.
    opening = np.maximum.accumulate(np.where(first, np.arange(len(spots)), 0))
    watched = _time_within(calendar.breeding, start) - _time_within(calendar.breeding, start[opening])
    vectors = to_vectors(spots["lon"].copy(), spots["lat"].copy())
    flown = EARTH_RADIUS_M * np.linalg.norm(vectors - vectors[opening], axis=1) >= calendar.shortest_migration_m
    came_to_moult = (watched >= calendar.shortest_residence) | flown
    return np.select(
        [wintering & breeding, breeding, wintering, moulting & came_to_moult, moulting, end - start <= period],
        [RESIDENT, BREEDING, WINTERING, MOULTING, SUMMERING, FLYOVER],
        STOPOVER,
    )


def _time_within(season: tuple[str, ...], times: Array) -> Array:
    """Return how much of the season there was from a fixed start until each time."""
    if not season:
        return np.zeros(len(times), np.int64)
    first, last = (day_of_year(day) * DAY for day in season)
    length = (last - first) % YEAR + DAY
    years, into = np.divmod(times - first, YEAR)
    within: Array = years * length + np.minimum(into, length)
    return within


def seasons_of(times: Array, south: Array) -> Array:
    """Return each time's index into SEASONS, which are three months each and half a year later where `south`."""
    seasons: Array = (times + south * (YEAR // 2) - FIRST_OF_DECEMBER) % YEAR * len(SEASONS) // YEAR
    return seasons


def commonest(codes: Array, weights: Array) -> int:
    """Return the code with the largest total weight."""
    return int(np.bincount(codes, weights).argmax())


def usual_phase(times: Array, cycle: int) -> int:
    """Return the circular median of the times into a cycle, such as the year, whose end is near its start."""
    phases = times % cycle
    turns = np.exp(phases * (1j * math.tau / cycle))
    opposite = round((float(np.angle(turns.sum())) / math.tau + 0.5) * cycle)
    return (round(float(np.median((phases - opposite) % cycle))) + opposite) % cycle


def usual_day(times: Array) -> str:
    """Return the median day of the year, as month and day."""
    days = times.astype("datetime64[us]").astype("datetime64[D]")
    months = days.astype("datetime64[M]")
    # Moved into one leap year, so that a date is the same day in every year.
    moved = (np.datetime64("1972-01") + months.astype(np.int64) % 12).astype(days.dtype) + (days - months)
    into = usual_phase((moved - np.datetime64("1972-01-01")).astype(np.int64), 366)
    return f"{date(1972, 1, 1) + timedelta(into):%m-%d}"


def usual_hour(times: Array) -> str:
    """Return the median time of day in UTC.

    >>> hour = DAY // 24
    >>> usual_hour(np.array([23 * hour, DAY + hour, 2 * DAY + 2 * hour]))
    '01:00'
    """
    hour, minute = divmod(usual_phase(times, DAY) * 24 * 60 // DAY, 60)
    return f"{hour:02}:{minute:02}"
