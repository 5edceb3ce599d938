"""Sheets, the grids of text that every kind of file is read as, and the opening of files within size limits."""

import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from io import BufferedIOBase
from itertools import islice
from pathlib import Path

import polars as pl

from ethostream.services.base.errors import InputError

HEADER_WITHIN_ROWS = 100
ROWS_A_BLOCK = 50_000
MEGABYTE = 1 << 20
LARGEST_DOCUMENT = 50 * MEGABYTE
"""The limit on the unpacked size of the kinds of file that are parsed whole: GPX, JSON and zones."""


class UnknownKindError(InputError):
    """The file holds no table that we know. In a folder it is passed over, with a note."""


@dataclass(frozen=True)
class Sheet:
    """A grid of text from a file, or from one tab of a workbook, whose header has yet to be found."""

    source: str
    title: str
    """The name that its animal gets if nothing in the sheet gives one."""
    head: Sequence[Sequence[str]]
    """The first rows, of which one should be the header."""
    body: Callable[[int, Sequence[str], Sequence[int]], Iterator[pl.DataFrame]]
    """Reads the rows below a header that are not blank, given its index in `head`, its names and columns' places.

    A block has `_line`; `_problem`, which is null in a well-formed row; `_width`, the number of cells in a row that
    has more or fewer than the header; and each column's text under its place. Every call starts afresh.
    """
    notes: Sequence[str] = ()
    crs: str | None = None
    """The coordinate system that the file gives for its geometries."""


def is_comment(cells: Sequence[str]) -> bool:
    """Say whether a row starts as comments do. A cell that is only `#` is a column of numbers."""
    return bool(cells and re.match(r"\s*(#.|//|%.)", cells[0]))


def holds_values(cells: Sequence[str]) -> bool:
    """Say whether a row is mostly numbers and dates, and so no header."""
    numbers = [cell for cell in cells if re.match(r"\s*[-+−]?\d", cell)]
    decimals = [cell for cell in numbers if re.fullmatch(r"\s*[-+−]?\d+[.,]\d+\s*", cell)]
    return (len(numbers) >= 3 or len(decimals) >= 2) and 2 * len(numbers) >= sum(bool(each.strip()) for each in cells)


def in_blocks(rows: Iterable[tuple[object, ...]], columns: Sequence[int]) -> Iterator[pl.DataFrame]:
    """Gather rows into the blocks that `Sheet.body` yields."""
    schema = {"_line": pl.Int64, "_problem": pl.String, "_width": pl.Int64} | {str(each): pl.String for each in columns}
    remaining = iter(rows)
    while block := list(islice(remaining, ROWS_A_BLOCK)):
        yield pl.DataFrame(dict(zip(schema, zip(*block, strict=True), strict=True)), schema=schema)


def as_block(text: pl.DataFrame, first_line: int) -> pl.DataFrame:
    """Turn a frame of text, whose rows are all well formed, into a block as `Sheet.body` yields them."""
    return text.fill_null("").with_columns(
        _line=pl.int_range(first_line, first_line + len(text)),
        _problem=pl.lit(None, pl.String),
        _width=pl.lit(None, pl.Int64),
    )


def printable(text: object) -> str:
    """Replace what UTF-8 cannot encode: a file's name may have bytes that are no characters."""
    return str(text).encode(errors="replace").decode()


def unpacked(path: Path) -> Path:
    """Return the path without its `.gz`."""
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


@contextmanager
def naming_faults(path: Path) -> Iterator[None]:
    """Turn errors in reading or unpacking into an InputError that names the file."""
    try:
        yield
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, NotImplementedError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None


@contextmanager
def open_bytes(path: Path) -> Iterator[BufferedIOBase]:
    """Open a file for reading, through gzip if its name ends in `.gz`."""
    with naming_faults(path), path.open("rb") if unpacked(path) == path else gzip.open(path) as file:
        yield file


def whole_document(path: Path) -> bytes:
    """Read a whole file, and refuse one that unpacks to more than LARGEST_DOCUMENT."""
    with open_bytes(path) as file:
        content = file.read(LARGEST_DOCUMENT + 1)
    check_size(path, len(content), LARGEST_DOCUMENT)
    return content


def check_size(path: Path, size: int, limit: int) -> None:
    """Raise an InputError if the size, in bytes, is over the limit."""
    if size > limit:
        raise InputError(f"{path} holds more than {limit // MEGABYTE} MB unpacked, the limit for its kind of file")
