"""The options that several commands have."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from ethostream.services.base.choices import DateOrder
from ethostream.services.inputs.files.options import ReadOptions, parse_columns

Result = TypeVar("Result")

Folder = Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder to write to.")]


def _reading(name: str, metavar: str, explanation: str) -> object:
    return typer.Option(name, metavar=metavar, help=explanation, rich_help_panel="Reading files")


InputFiles = Annotated[
    list[Path],
    typer.Argument(metavar="FILE...", help="Files or folders: fixes, haulouts, dives, activity, labels, deployments."),
]
ColumnOption = Annotated[
    list[str] | None,
    _reading(
        "--column", "OURS=YOURS", "Where a value is: lon=X, time=Day+Hour, or lat=2 with no header. May be repeated."
    ),
]
DateOrderOption = Annotated[DateOrder | None, _reading("--date-order", "dmy|mdy", "How to read 03/04/2026.")]
TimeFormatOption = Annotated[str | None, _reading("--time-format", "FORMAT", "As for strptime: '%d%m%y %H%M'.")]
TimeZoneOption = Annotated[
    str | None,
    _reading("--time-zone", "ZONE", "Of times that name none, such as Europe/Madrid or UTC+2. By default UTC."),
]
AnimalOption = Annotated[str | None, _reading("--animal", "NAME", "The animal of files that have no column for it.")]
EncodingOption = Annotated[str | None, _reading("--encoding", "NAME", "Of text files, such as cp1251 or shift_jis.")]
CrsOption = Annotated[str | None, _reading("--crs", "CODE", "Of projected coordinates, such as EPSG:26912.")]


def _reading_options(
    column: ColumnOption = None,
    date_order: DateOrderOption = None,
    time_format: TimeFormatOption = None,
    time_zone: TimeZoneOption = None,
    animal: AnimalOption = None,
    encoding: EncodingOption = None,
    crs: CrsOption = None,
) -> ReadOptions:
    return ReadOptions(parse_columns(column or ()), date_order, time_format, time_zone, animal, encoding, crs)


def made_by(name: str, make: Callable[..., object]) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """On the command line, the parameters of `make` stand for a command's parameter of this name."""

    def decorate(action: Callable[..., Result]) -> Callable[..., Result]:
        shared = inspect.signature(make).parameters
        own = [each for each in inspect.signature(action).parameters.values() if each.name != name]

        @wraps(action)
        def command(**given: Any) -> Result:
            made = make(**{each: given.pop(each) for each in shared})
            return action(**given, **{name: made})

        parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*own, *shared.values())]
        vars(command)["__signature__"] = inspect.Signature(parameters)
        command.__annotations__ = {each.name: each.annotation for each in parameters}
        return command

    return decorate


def reads_files(action: Callable[..., Result]) -> Callable[..., Result]:
    """For a command that takes `reading: ReadOptions`."""
    return made_by("reading", _reading_options)(action)
