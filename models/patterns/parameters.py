"""The `[spots]` and `[patterns]` sections of a profile. The symbols of Wang et al. 2016 are in brackets."""

import re
from contextlib import suppress
from datetime import date
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from ethostream.models.parameters import DAY, Duration, Parameters, Positive, Share


def day_of_year(text: str) -> int:
    """Return the day of the year, counted from 0, in a year that is not a leap year.

    >>> day_of_year("03-01")
    59
    """
    if re.fullmatch(r"\d\d-\d\d", text):
        with suppress(ValueError):
            return (date.fromisoformat(f"2001-{text}") - date(2001, 1, 1)).days
    raise ValueError(f'{text!r} is not a month and a day of every year, such as "05-15"')


def _check_days(days: tuple[str, ...]) -> tuple[str, ...]:
    if len([day_of_year(day) for day in days]) not in (0, 2):
        raise ValueError('give the first and the last day, such as ["05-15", "07-15"], or [] for no such season')
    return days


Season = Annotated[tuple[str, ...], AfterValidator(_check_days)]


class SpotParameters(Parameters):
    """The settings that say what counts as a stay."""

    period: Duration
    """One position stands for each period that has a fix."""
    stay_radius_m: Positive
    """How far a position may lie from the stay and still belong to it [δD]."""
    learn_radius: bool = False
    """Whether that radius is fitted to how far the population moves. The one given here holds until it is."""
    measure_from: Literal["last", "first"] = "last"
    """Which member of the stay that distance is measured from. "first" stops a slow walker from chaining."""
    look_ahead: Annotated[int, Field(ge=1, le=64)] = 3
    """A stay ends when none of the next so many positions belongs to it [δG]."""
    shortest_stay: Duration
    longest_gap: Duration
    """A longer silence ends a stay..."""
    gaps_follow_fix_rate: bool = False
    """...unless this is set and the device's fix rate or schedule explains it."""


class CalendarParameters(Parameters):
    """The core dates of each season of a migrant's year, as in the north. In the south they come half a year later."""

    wintering: Season
    breeding: Season
    moulting: Season = ()
    shortest_residence: Duration = 21 * DAY
    """A stay is named for a season when it lasts this long within it."""
    breeds_in: Literal["north", "south", "either"] = "either"
    """With "either", each animal breeds in the hemisphere in which it goes nearest to the pole."""
    shortest_migration_m: Positive = 300_000.0


class PatternParameters(Parameters):
    """The settings of pattern mining."""

    site_radius_m: Annotated[float, Field(ge=1, le=2e6)]
    """Stays are neighbours when their centres are this near [EPS.d]..."""
    stay_tolerance: Duration
    """...and their lengths differ by no more than this [EPS.t]."""
    least_animals: Annotated[int, Field(ge=1, le=10**9)] = 3
    """The animals that a stage needs [MinPts]..."""
    least_share: Share = 0.0
    """...or this share of all animals with a stay, if that is more."""
    longest_journey: Duration
    """The longest time from the last period of one stage to the first of the next [MaxI]."""
    least_stages: Annotated[int, Field(ge=1)] = 1
    """The fewest stages that a reported pattern has [MinL]."""
    window: Duration
    """Stays that ended longer before the population's newest are forgotten."""
    longest_roost: Duration | None = None
    """A stay no longer than this is linked only to the stays just before and after it."""
    one_round: bool = True
    """A pattern grows no further once it has come back to an earlier stage, or a daily round would go on and on."""
    split_by: Annotated[str, Field(min_length=1)] | None = None
    """Animals that differ in this attribute are mined apart."""
    headlines: Annotated[int, Field(ge=1, le=100)] = 5
    most_patterns: Annotated[int, Field(ge=1, le=10_000)] = 500
    """How many patterns are reported. Beyond that only the strongest are, and the result says so."""
    work_limit: Annotated[int, Field(ge=1, le=10**15)] = 30_000_000
    """Mining stops, and says so, after it has handled this many stays."""
    calendar: CalendarParameters | None = None
    """The seasons that stages are named for. Without it they are named for what the animals do there."""
