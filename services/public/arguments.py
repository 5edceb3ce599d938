"""Checks what a program passes to the library, and turns it into what the services take."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import Path
from typing import Any, Literal, Protocol, TypeAlias, TypedDict

import polars as pl

from ethostream.models.parameters import parse_duration
from ethostream.services.base import clock
from ethostream.services.base.choices import DateOrder
from ethostream.services.base.errors import InputError
from ethostream.services.inputs.files.blocks import Block
from ethostream.services.inputs.files.options import ReadOptions, parse_columns
from ethostream.services.inputs.files.reader import read_blocks
from ethostream.services.public.frames import as_polars


class PandasFrame(Protocol):
    @property
    def iloc(self) -> object: ...


PathName: TypeAlias = str | os.PathLike[str]
Table: TypeAlias = PathName | pl.DataFrame | pl.LazyFrame | PandasFrame
Data: TypeAlias = Table | Sequence[Table]
Time: TypeAlias = str | date
"""ISO 8601, a date or a datetime. One that names no zone is UTC."""
Span: TypeAlias = str | timedelta
"""Such as "15 min", "6 h" or "2 d"."""


class Reading(TypedDict, total=False):
    """How to read tables that do not say so themselves. These are the command line's options, with `_` for `-`."""

    columns: Mapping[str, str]
    date_order: Literal["dmy", "mdy"] | DateOrder | None
    time_format: str | None
    time_zone: str | None
    animal: str | None
    encoding: str | None
    crs: str | None


def read_options(reading: Reading) -> ReadOptions:
    if unknown := sorted(reading.keys() - Reading.__annotations__.keys()):
        raise TypeError(f"there is no option {unknown[0]}; those for reading are {', '.join(Reading.__annotations__)}")
    if (order := reading.get("date_order")) not in (None, *DateOrder):
        raise InputError(f'date_order is "dmy" or "mdy", not {order!r}')
    if not isinstance(columns := reading.get("columns") or {}, Mapping):
        raise InputError('columns goes from our names to yours, as in {"lon": "X"}')
    texts: dict[str, Any] = {name: None if value is None else str(value) for name, value in reading.items()}
    return ReadOptions(
        parse_columns([f"{ours}={theirs}" for ours, theirs in columns.items()]),
        DateOrder(order) if order else None,
        **{name: text for name, text in texts.items() if name not in ("columns", "date_order")},
    )


class Tables:
    """Files and frames, which can be read more than once. A frame is saved as a file, and so gets a file's checks."""

    def __init__(self, data: Data, folder: Path) -> None:
        given = list(data) if isinstance(data, Sequence | Iterator) and not isinstance(data, str) else [data]
        if not given:
            raise InputError("there is nothing to read: give a path or a data frame, or a list of them")
        self.folder, self.paths = folder, list[Path]()
        for number, table in enumerate(given, 1):
            if isinstance(table, str | os.PathLike):
                self.paths.append(Path(table).expanduser())
            elif (frame := as_polars(table)) is not None:
                self.paths.append(folder / f"frame{f' {number}' if len(given) > 1 else ''}.parquet")
                frame.select(pl.exclude(pl.Object)).write_parquet(self.paths[-1], compression="lz4")
            else:
                raise InputError(f"a {type(table).__name__} is neither a path nor a Polars, pandas or GeoPandas frame")

    def blocks(self, received: int, options: ReadOptions) -> Iterator[Block]:
        return (block.reworded(self.reword) for block in read_blocks(self.paths, received, options))

    def reword(self, text: str) -> str:
        for path in (path for path in self.paths if path.parent == self.folder):
            text = text.replace(str(path), path.stem)
        return text


@contextmanager
def tables_of(data: Data) -> Iterator[Tables]:
    with tempfile.TemporaryDirectory(prefix="ethostream-") as folder:
        tables = Tables(data, Path(folder))
        try:
            yield tables
        except InputError as error:
            reworded = InputError(tables.reword(str(error)))
            if "--" in str(error):
                reworded.add_note(
                    'In Python, --time-zone Z is time_zone="Z", and --column lon=X is columns={"lon": "X"}.'
                )
            raise reworded from None


def instant(name: str, time: Time | None, otherwise: int) -> int:
    if time is None:
        return otherwise
    try:
        # A year alone would pass for seconds since 1970.
        return clock.parse_time(None if str(time).isdecimal() else time)
    except ValueError as error:
        raise InputError(f"{name}={time!r} {error}") from None


def duration(name: str, span: Span) -> int:
    try:
        return parse_duration(f"{span.total_seconds():f} s" if isinstance(span, timedelta) else span)
    except ValueError as error:
        raise InputError(f"{name}: {error}") from None


def whole_number(name: str, number: int, least: int) -> int:
    if not hasattr(number, "__index__") or number < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {number!r}")
    return int(number)
