"""Reads files and folders: block by block in bounded memory, or all at once."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ethostream.services.base.errors import InputError
from ethostream.services.inputs.files.blocks import Block, blocks_of
from ethostream.services.inputs.files.containers import open_sheets
from ethostream.services.inputs.files.layouts import choose
from ethostream.services.inputs.files.options import ReadOptions
from ethostream.services.inputs.files.sheets import UnknownKindError, naming_faults, printable, unpacked
from ethostream.services.inputs.files.tables import Table, chosen_columns, find_tables
from ethostream.streams.core.assignment import Assigner, Deployment, first_overlap
from ethostream.streams.core.duplicates import deduplicate
from ethostream.streams.core.records import RECORD_STREAMS
from ethostream.streams.core.rejection import Rejection
from ethostream.streams.core.rows import Rows, join, key_of

EXTENSIONS_IN_FOLDERS = ".csv .tsv .tab .txt .xlsx .xlsm .xls .ods .parquet .jsonl .ndjson .json .gpx"
MOST_LOOKALIKES = 3


def read_blocks(paths: Sequence[Path], received: int, options: ReadOptions) -> Iterator[Block]:
    """Read files block by block. One that cannot be used raises InputError, perhaps after earlier blocks."""
    _refuse_absent_columns(paths, options)
    spellings: dict[str, str] = {}
    for path in paths:
        understood = False
        for block in _folder(path, received, options) if path.is_dir() else _file(path, received, options):
            understood |= block.layout is not None
            yield replace(block, notes=[*block.notes, *_lookalikes(block, spellings)[:MOST_LOOKALIKES]])
        if not understood:
            raise InputError(f"{path} holds no table in a known layout; `ethostream inspect` on a file says why")


def _lookalikes(block: Block, spellings: dict[str, str]) -> list[str]:
    """Notes on names that differ but look alike: `Bella` and `BELLA`, or `007` and a spreadsheet's `7`."""
    notes = []
    worn = (name for each in block.deployments for name in (each.device, each.animal))
    for name in sorted({*block.names.values(), *block.attributes, *worn}):
        bare = re.sub(r"\x1b\[[\d;]*m|\s+|^0+|\.0*$|[.,](?=\d{3})", "", unicodedata.normalize("NFKC", name).casefold())
        if (first := spellings.setdefault(bare, name)) != name:
            notes.append(f'"{first}" and "{name}" look alike, but count as different names.')
    return notes


def files_in(path: Path) -> list[Path]:
    """The files of a folder, without the hidden ones and Excel's locks; or the file itself."""
    with naming_faults(path):
        return (
            sorted(each for each in path.iterdir() if not each.name.startswith((".", "~$")))
            if path.is_dir()
            else [path]
        )


def _folder(folder: Path, received: int, options: ReadOptions) -> Iterator[Block]:
    for path in files_in(folder):
        try:
            if not _may_be_a_table(path):
                raise UnknownKindError(f"{path} is {'a folder within a folder' if path.is_dir() else 'not a table'}")
            yield from _file(path, received, options)
        except UnknownKindError as error:
            yield _passed_over(path, error)


def _may_be_a_table(path: Path) -> bool:
    return path.is_file() and unpacked(path).suffix.lower() in EXTENSIONS_IN_FOLDERS.split()


def _passed_over(path: Path, error: UnknownKindError) -> Block:
    return Block(printable(path), notes=[f"Not read: {printable(error)}."])


def _file(path: Path, received: int, options: ReadOptions) -> Iterator[Block]:
    for table in _tables(path, options):
        yield from blocks_of(table, received, options) if isinstance(table, Table) else [_passed_over(path, table)]


def _tables(path: Path, options: ReadOptions) -> Iterator[Table | UnknownKindError]:
    """The tables in a file, and an error for each other sheet of a workbook."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a pipe or a device; save it as a file first")
    unknown, any_known = [], False
    for readings in open_sheets(path, options.encoding):
        try:
            tables = find_tables(readings, options)
        except UnknownKindError as error:
            unknown.append(error)
        else:
            any_known = True
            yield from tables
    if not any_known:
        raise unknown[0] if unknown else UnknownKindError(f"{path} is empty")
    yield from unknown


def _refuse_absent_columns(paths: Sequence[Path], options: ReadOptions) -> None:
    """Refuse a `--column` that holds for no table."""
    unused = chosen_columns(options)
    files = (file for path in paths for file in files_in(path) if file == path or _may_be_a_table(file))
    refusal = None
    for file in files if unused else ():
        try:
            for table in (each for each in _tables(file, options) if isinstance(each, Table)):
                taken = {
                    ours for ours, theirs in unused.items() if choose(theirs, table.header) == table.columns.get(ours)
                }
                unused = {ours: theirs for ours, theirs in unused.items() if ours not in taken}
        except UnknownKindError as error:
            refusal = refusal or error
        if not unused:
            return
    for ours, theirs in unused.items():
        raise refusal or InputError(f"--column {ours}={theirs}: no file has such a column and a use for {ours}")


@dataclass
class TableSummary:
    """How one table was understood, and how many of its rows were rejected."""

    source: str
    layout: str
    rows: int = 0
    rejected: int = 0


@dataclass
class Contents:
    """What blocks have said, but for their records and rejections."""

    names: dict[int, str] = field(default_factory=dict)
    deployments: list[Deployment] = field(default_factory=list)
    attributes: dict[str, dict[str, str]] = field(default_factory=dict)
    tables: list[TableSummary] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, block: Block) -> None:
        self.names |= block.names
        self.names |= {key_of(name): name for each in block.deployments for name in (each.device, each.animal)}
        self.deployments += block.deployments
        for animal, attributes in block.attributes.items():
            self.attributes.setdefault(animal, {}).update(attributes)
        self.notes += [note for note in block.notes if note not in self.notes]
        if block.layout:
            if not self.tables or (self.tables[-1].source, self.tables[-1].layout) != (block.source, block.layout):
                self.tables.append(TableSummary(block.source, block.layout))
            self.tables[-1].rows += block.rows
            self.tables[-1].rejected += len(block.rejections)

    def assigner(self) -> Assigner:
        """An assigner that knows these deployments alone."""
        if clash := first_overlap(self.deployments):
            raise InputError(f"device {clash[0].device} would be on {clash[0].animal} and on {clash[1].animal} at once")
        worn = ((key_of(each.device), each.start, each.end, key_of(each.animal)) for each in self.deployments)
        return Assigner(worn)


@dataclass
class Input(Contents):
    """All that some files hold, in memory."""

    records: dict[str, Rows] = field(default_factory=dict)
    """For every kind of record: given to animals by the deployments, sorted, and each counted once."""
    rejections: list[Rejection] = field(default_factory=list)


def read_files(paths: Sequence[Path], received: int, options: ReadOptions | None = None) -> Input:
    found, parts = Input(), {name: [stream.blank()] for name, stream in RECORD_STREAMS.items()}
    for block in read_blocks(paths, received, options or ReadOptions()):
        found.add(block)
        found.rejections += block.rejections
        parts[block.stream.name].append(block.records)
    assigner = found.assigner()
    found.records = {
        name: deduplicate(stream, assigner.assign(stream, join(parts[name]))) for name, stream in RECORD_STREAMS.items()
    }
    return found
