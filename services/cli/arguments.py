"""Times and durations on the command line. What reads them is imported only when one is read."""

from typing import Annotated

import typer

from ethostream.services.base.errors import InputError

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
