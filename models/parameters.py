"""The units and types that the parameters of all models share. Times and durations are whole microseconds."""

import re
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

UNITS = {"d": DAY, "h": HOUR, "min": MINUTE, "s": SECOND}
LONGEST_DURATION = 36_500 * DAY


def parse_duration(text: object) -> int:
    """Read a duration, from a second to a hundred years, as microseconds.

    >>> parse_duration("1.5 h") == 90 * MINUTE
    True
    >>> parse_duration("15")
    Traceback (most recent call last):
    ValueError: '15' is not a duration such as "45 s", "15 min", "6 h" or "2 d"
    """
    match = re.fullmatch(r"(\d+(?:\.\d+)?)\s?(d|h|min|s)", text.strip()) if isinstance(text, str) else None
    if not match:
        raise ValueError(f'{text!r} is not a duration such as "45 s", "15 min", "6 h" or "2 d"')
    duration = round(float(match[1]) * UNITS[match[2]])
    if not SECOND <= duration <= LONGEST_DURATION:
        raise ValueError(f"{text!r} is not between a second and a hundred years")
    return duration


def format_duration(duration: int) -> str:
    """Write microseconds in the largest unit that divides them.

    >>> format_duration(90 * MINUTE), format_duration(48 * HOUR)
    ('90 min', '2 d')
    """
    for name, unit in UNITS.items():
        if duration % unit == 0:
            return f"{duration // unit} {name}"
    return f"{duration / SECOND:.6f} s"


Duration = Annotated[int, BeforeValidator(parse_duration), PlainSerializer(format_duration)]
Positive = Annotated[float, Field(gt=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Chance = Annotated[float, Field(gt=0, lt=1)]


class Parameters(BaseModel):
    """The base of every model's parameters: immutable, with no unknown keys, infinities or NaN."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
