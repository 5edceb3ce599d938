"""The backup file: a ZIP of a manifest, and of each table in Parquet pieces. ZIP gives each a checksum."""

import io
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal
from zipfile import BadZipFile, ZipFile

import polars as pl
from pydantic import BaseModel, ValidationError

from ethostream.streams.core.errors import StoreError

MANIFEST = "ethostream.json"
PIECE_BYTES = 32_000_000
COLUMN_TYPES = {int: pl.Int64, float: pl.Float64, bool: pl.Boolean, str: pl.String, bytes: pl.Binary}

Values = Sequence[Any]


class Manifest(BaseModel):
    """What a backup holds, and of which schema."""

    format: Literal[1] = 1
    revision: str
    """Of the schema."""
    taken: int
    rows: dict[str, int]
    last_ids: dict[str, int]
    lacks_messages: bool
    """It is of a store that has run on Kafka, and was taken without what the topics held."""


class Writer:
    """A backup that is being written."""

    def __init__(self, file: ZipFile) -> None:
        self.file = file
        self.rows: dict[str, int] = {}

    def add(self, table: str, columns: Mapping[str, type], rows: Iterable[Values]) -> None:
        types = {name: COLUMN_TYPES[kind] for name, kind in columns.items()}
        self.rows.setdefault(table, 0)
        for piece in _pieces(rows):
            data = io.BytesIO()
            pl.DataFrame(list(zip(*piece, strict=True)), types, orient="col").write_parquet(data, statistics=False)
            self.file.writestr(f"{table}/{self.rows[table]:015}.parquet", data.getvalue())
            self.rows[table] += len(piece)

    def finish(self, manifest: Manifest) -> None:
        self.file.writestr(MANIFEST, manifest.model_dump_json(indent=1))


class Reader:
    """A backup that has been checked and can be read."""

    def __init__(self, file: ZipFile, manifest: Manifest) -> None:
        self.file, self.manifest = file, manifest

    def pieces(self, table: str) -> Iterator[Sequence[Mapping[str, Any]]]:
        count = 0
        for name in sorted(name for name in self.file.namelist() if name.startswith(f"{table}/")):
            piece = pl.read_parquet(self.file.read(name)).to_dicts()
            count += len(piece)
            yield piece
        if count != self.manifest.rows[table]:
            raise StoreError(f"{self.file.filename} is damaged: some of its {table} are missing")


@contextmanager
def writing(path: Path) -> Iterator[Writer]:
    """Write a backup. The file appears whole or not at all, and only its owner can read it."""
    try:
        handle, partial = tempfile.mkstemp(".partial", f"{path.name}.", path.parent)
    except OSError as error:
        raise StoreError(f"cannot write {path}: {error.strerror}") from None
    try:
        with os.fdopen(handle, "wb") as raw:
            with ZipFile(raw, "w") as file:
                yield Writer(file)
            raw.flush()
            os.fsync(handle)
        Path(partial).replace(path)
    finally:
        Path(partial).unlink(missing_ok=True)


@contextmanager
def reading(path: Path) -> Iterator[Reader]:
    """Open a backup, after checking all of it."""
    try:
        file = ZipFile(path)
    except BadZipFile:
        raise StoreError(f"{path} is cut short, or is no Ethostream backup") from None
    with file:
        if MANIFEST not in file.namelist():
            raise StoreError(f"{path} is no Ethostream backup")
        if damaged := file.testzip():
            raise StoreError(f"{path} is damaged, in {damaged}")
        try:
            manifest = Manifest.model_validate_json(file.read(MANIFEST))
        except ValidationError:
            raise StoreError(f"{path} is no backup that this version of Ethostream can read") from None
        yield Reader(file, manifest)


def is_backup(path: Path) -> bool:
    try:
        with ZipFile(path) as file:
            return MANIFEST in file.namelist()
    except (BadZipFile, IsADirectoryError):
        return False


def _pieces(rows: Iterable[Values]) -> Iterator[list[Values]]:
    piece, size = [], 0
    for row in rows:
        piece.append(row)
        # Python needs about this much for a value, beside its content.
        size += sum(50 + (len(value) if isinstance(value, str | bytes) else 0) for value in row)
        if size >= PIECE_BYTES:
            yield piece
            piece, size = [], 0
    if piece:
        yield piece
