"""Times, durations and changes on the command line. What reads them is imported only when one is read."""

from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from ethostream.services.base.errors import InputError

if TYPE_CHECKING:
    from pydantic import BaseModel

Change = TypeVar("Change", bound="BaseModel")
When = Annotated[str | None, typer.Option(metavar="TIME", help="ISO 8601; UTC unless it names a zone.")]


def time_of(text: str | None) -> int:
    """None is now."""
    from ethostream.services.base import clock

    try:
        return clock.now() if text is None else clock.parse_time(text)
    except ValueError as error:
        raise InputError(f'"{text}" {error}') from None


def duration_of(text: str) -> int:
    from ethostream.models.parameters import parse_duration

    try:
        return parse_duration(text)
    except ValueError as error:
        raise InputError(str(error)) from None


def checked(kind: type[Change], **given: Any) -> Change:
    """Check arguments as the API checks the same change."""
    from pydantic import ValidationError

    from ethostream.services.inputs.records.arrivals import describe

    try:
        return kind.model_validate(given)
    except ValidationError as error:
        raise InputError(describe(error.errors()[0])) from None
