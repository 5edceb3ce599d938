"""A sheet is a grid of text, whatever kind of file holds it."""

import gzip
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
"""Unpacked, of the kinds of file that are parsed whole: GPX, JSON and zones."""


class UnknownKindError(InputError):
    """The file holds no table that we know. In a folder it is passed over, with a note."""


@dataclass(frozen=True)
class Sheet:
    source: str
    title: str
    """What its animal is called if nothing in it says."""
    head: Sequence[Sequence[str]]
    """The first rows, of which one should be the header."""
    body: Callable[[int, Sequence[int]], Iterator[pl.DataFrame]]
    """Given the header's place in `head` and the places of some columns, the rows below it that are not blank.

    A block has `_line`; `_problem`, which is null in a well-formed row; `_width`, the number of cells in a row that
    has more or fewer than the header; and each column's text under its place. Every call starts afresh.
    """
    notes: Sequence[str] = ()


def in_blocks(rows: Iterable[tuple[object, ...]], columns: Sequence[int]) -> Iterator[pl.DataFrame]:
    schema = {"_line": pl.Int64, "_problem": pl.String, "_width": pl.Int64} | {str(each): pl.String for each in columns}
    remaining = iter(rows)
    while block := list(islice(remaining, ROWS_A_BLOCK)):
        yield pl.DataFrame(dict(zip(schema, zip(*block, strict=True), strict=True)), schema=schema)


def as_block(text: pl.DataFrame, first_line: int) -> pl.DataFrame:
    return text.fill_null("").with_columns(
        _line=pl.int_range(first_line, first_line + len(text)),
        _problem=pl.lit(None, pl.String),
        _width=pl.lit(None, pl.Int64),
    )


def printable(text: object) -> str:
    """A file's name may have bytes that are no characters."""
    return str(text).encode(errors="replace").decode()


def unpacked(path: Path) -> Path:
    """The name that the file would have without its gzip."""
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


@contextmanager
def naming_faults(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, NotImplementedError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None


@contextmanager
def open_bytes(path: Path) -> Iterator[BufferedIOBase]:
    with naming_faults(path), path.open("rb") if unpacked(path) == path else gzip.open(path) as file:
        yield file


def whole_document(path: Path) -> bytes:
    with open_bytes(path) as file:
        content = file.read(LARGEST_DOCUMENT + 1)
    check_size(path, len(content), LARGEST_DOCUMENT)
    return content


def check_size(path: Path, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"{path} holds more than {limit // MEGABYTE} MB unpacked, the limit for its kind of file")
