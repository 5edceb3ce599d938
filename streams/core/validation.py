"""The checks that every record passes, whether it comes in a file or as JSON.

They use only operators, so they take one record's numbers or a table's columns alike.
"""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ethostream.streams.core.records import DAY, LONGEST_SPAN, RECORD_STREAMS
from ethostream.streams.core.rows import LATEST, Column, Rows

LONGEST_NAME = 200
LONGEST_ATTRIBUTE, MOST_ATTRIBUTES = 1000, 100
HAS_NUL = "has a NUL character in it"
NEAR_NULL_ISLAND_DEG = 1e-3
FAILED_DIGITANIMAL_LAT = 1.003906
"""With a longitude of 0, what Digitanimal's collars give for a failed fix. It outlives the renaming of columns."""
NO_POSITION = "it has no position, and counts only as a sign of life"

_FIELDS = [field for stream in RECORD_STREAMS.values() for field in stream.fields]
RANGES = {field.name: field.limits for field in _FIELDS if field.limits}
WORDS = {field.name: field.words for field in _FIELDS if field.words}
REQUIRED = {field.name for field in _FIELDS if field.required} | {"activity_count", "activity_total"}
DISPENSABLE = {*RANGES, *WORDS} - REQUIRED - {"lon", "lat"}
"""The fields whose odd values are left out, while their record is kept."""
UNKNOWN_CLASS = "Z"
"""What stands for an odd Argos class, since a fix with none could pass for GPS."""


class Check(NamedTuple):
    """One thing that can be wrong with a record."""

    field: str | None
    """The field whose value the reason is about, or None if it is about the whole record."""
    fails: Any
    reason: str


def checks_of(
    values: Mapping[str, Any], latest: Mapping[str, int], longest: int = LONGEST_SPAN, factors: Mapping[str, float] = {}
) -> Iterator[Check]:
    """Check the values that are given. `latest` bounds each time, and `factors` turn the sender's units into ours."""
    for field, value in values.items():
        if value is None:
            continue
        if field in RANGES:
            low, high = RANGES[field]
            yield Check(field, (value < low) | (value > high), _out_of_range(field, factors.get(field, 1.0)))
        elif field in ("time", "end"):
            yield Check(field, value < 0, "is before 1970")
            yield Check(field, value > latest.get(field, LATEST), "is in the future")
    if "time" in values and "end" in values:
        length = values["end"] - values["time"]
        yield Check(None, length < 0, "it ends before it starts")
        yield Check(None, length > longest, f"it lasts more than {longest // DAY} days")


def not_one_of(field: str) -> str:
    """The reason to give for a word that a field does not know."""
    return f"is none of {', '.join(dict.fromkeys(WORDS[field].values()))}"


def normalise_positions(fixes: Rows) -> Column:
    """Bring longitudes between −180 and 180, and say which fixes are only signs of life. Those lose both coordinates.

    Devices write zeros for a position that they do not have.
    """
    lon, lat = fixes["lon"], fixes["lat"]
    # Rounding makes 359.9 and −0.1 the same number, and so one fix.
    lon[:] = np.where(lon >= 180, np.round(lon - 360, 10), lon)
    unplaced: Column = ~(np.maximum(np.abs(lon), np.abs(lat)) >= NEAR_NULL_ISLAND_DEG)
    unplaced |= (lon == 0) & (np.abs(lat - FAILED_DIGITANIMAL_LAT) < 1e-5)
    lon[unplaced] = lat[unplaced] = np.nan
    return unplaced


@cache
def _out_of_range(field: str, factor: float) -> str:
    low, high = RANGES[field]
    return f"is not between {low / factor:g} and {high / factor:g}"
