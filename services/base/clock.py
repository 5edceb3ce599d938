"""The present, and single times as JSON and the command line give them. Times are microseconds since 1970."""

import time
from datetime import UTC, datetime, timedelta
from typing import Annotated

from pydantic import PlainValidator, TypeAdapter, ValidationError, WithJsonSchema

from ethostream.streams.core.rows import EARLIEST, LATEST

EPOCH, MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)
_DATETIME = TypeAdapter(datetime)


def now() -> int:
    return time.time_ns() // 1000


def parse_time(value: object) -> int:
    """ISO 8601, which is UTC if it names no zone, or seconds or milliseconds since 1970."""
    try:
        moment = _DATETIME.validate_python(value)
        return (moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC) - EPOCH) // MICROSECOND
    except (ValidationError, OverflowError):
        raise ValueError("is not a time such as 2026-05-04T06:30:00Z") from None


def to_datetime(microseconds: int) -> datetime:
    return EPOCH + microseconds * MICROSECOND


def format_time(microseconds: int) -> str | None:
    """None for the start and the end of time."""
    if not EARLIEST + 1 < microseconds < LATEST:
        return None
    return to_datetime(microseconds).isoformat().replace("+00:00", "Z")


Time = Annotated[int, PlainValidator(parse_time), WithJsonSchema({"type": "string", "format": "date-time"})]
