"""Reads files and folders: block by block in bounded memory, or all at once."""

import re
import tempfile
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import reduce
from pathlib import Path
from typing import NamedTuple

from ethostream.services.base.errors import InputError
from ethostream.services.inputs.files.archives import is_archive, unpack
from ethostream.services.inputs.files.blocks import Block, blocks_of
from ethostream.services.inputs.files.column_choice import find_tables
from ethostream.services.inputs.files.columnar import FEATHER, PARQUET
from ethostream.services.inputs.files.containers import open_sheets
from ethostream.services.inputs.files.headers import chosen_columns
from ethostream.services.inputs.files.layouts import choose
from ethostream.services.inputs.files.options import ReadOptions
from ethostream.services.inputs.files.other_columns import OtherColumns
from ethostream.services.inputs.files.sheets import UnknownKindError, naming_faults, printable, unpacked
from ethostream.services.inputs.files.tables import Table
from ethostream.streams.core.assignment import Assigner, Deployment, first_overlap, is_eui
from ethostream.streams.core.duplicates import deduplicate
from ethostream.streams.core.records import RECORD_STREAMS
from ethostream.streams.core.rejection import Rejection
from ethostream.streams.core.rows import Rows, join, key_of

EXTENSIONS_IN_FOLDERS = (
    *".csv .tsv .tab .txt .xlsx .xlsm .xls .ods .jsonl .ndjson .json .gpx .nmea".split(),  # noqa: SIM905
    *PARQUET,
    *FEATHER,
)
MOST_LOOKALIKES = 3


class Source(NamedTuple):
    """A file, a folder or an archive that a user gave."""

    path: Path
    members: list[Path] | None
    """The files in a folder or an archive."""


def read_blocks(paths: Sequence[Path], received: int, options: ReadOptions) -> Iterator[Block]:
    """Read files block by block. One that cannot be used raises InputError, perhaps after earlier blocks."""
    with opened(paths) as (sources, reword):
        _refuse_absent_columns(sources, options)
        spellings: dict[str, str] = {}
        for path, members in sources:
            understood, passed_over = False, list[str]()
            for block in _file(path, received, options) if members is None else _members(members, received, options):
                understood |= block.layout is not None
                passed_over += [] if block.layout else block.notes
                block = replace(block, notes=[*block.notes, *_lookalikes(block, spellings)[:MOST_LOOKALIKES]])
                yield block.reworded(reword) if is_archive(path) else block
            if not understood:
                why = max(passed_over, key=lambda note: "--" in note, default="").removeprefix("Not read: ").rstrip(".")
                raise InputError(f"{path} holds no table in a known layout{f': {why}' if why else ''}")


@contextmanager
def opened(paths: Sequence[Path]) -> Iterator[tuple[list[Source], Callable[[str], str]]]:
    """Unpack any archives for a while. The function, like any refusal, calls their files `archive.zip/file.csv`."""
    with ExitStack() as stack:
        sources, folders = [], dict[str, str]()

        def reword(text: str) -> str:
            return reduce(lambda said, folder: said.replace(*folder), folders.items(), text)

        for path in paths:
            if is_archive(path):
                folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="ethostream-"))
                folders[folder] = printable(path)
                sources.append(Source(path, unpack(path, Path(folder), is_named_as_a_table)))
            else:
                sources.append(Source(path, files_in(path) if path.is_dir() else None))
        try:
            yield sources, reword
        except InputError as error:
            raise type(error)(reword(str(error))) from None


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


def _members(paths: Sequence[Path], received: int, options: ReadOptions) -> Iterator[Block]:
    for path in paths:
        try:
            if is_archive(path):
                raise UnknownKindError(f"{path} is an archive within a folder; give it by itself")
            if not may_be_a_table(path):
                raise UnknownKindError(f"{path} is {'a folder within a folder' if path.is_dir() else 'not a table'}")
            yield from _file(path, received, options)
        except UnknownKindError as error:
            yield _passed_over(path, error)


def may_be_a_table(path: Path) -> bool:
    return path.is_file() and is_named_as_a_table(path)


def is_named_as_a_table(path: Path) -> bool:
    """Say whether a file is worth trying. A readme may list a table's columns, and look like its header."""
    is_about = re.fullmatch(r"(?i)(.*[-_ ])?(read[-_ ]?me|licen[cs]e|citation)([-_ ].*)?\.txt", path.name)
    return unpacked(path).suffix.lower() in EXTENSIONS_IN_FOLDERS and not is_about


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


def _refuse_absent_columns(sources: Sequence[Source], options: ReadOptions) -> None:
    """Refuse a `--column` that holds for no table."""
    unused = chosen_columns(options)
    files = (
        file for path, members in sources for file in ([path] if members is None else filter(may_be_a_table, members))
    )
    refusal = None
    for file in files if unused else ():
        try:
            for table in (each for each in _tables(file, options) if isinstance(each, Table)):
                unused = {ours: theirs for ours, theirs in unused.items() if not _takes(table, ours, theirs)}
        except UnknownKindError as error:
            refusal = refusal or error
        if not unused:
            return
    for ours, theirs in unused.items():
        raise refusal or InputError(f"--column {ours}={theirs}: no file has such a column and a use for {ours}")


def _takes(table: Table, ours: str, theirs: str) -> bool:
    fields = ("battery_v", "battery_pct") if ours == "battery" else (ours,)
    return choose(theirs, table.header) in map(table.columns.get, fields)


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
    other_columns: OtherColumns = field(default_factory=OtherColumns)

    def add(self, block: Block) -> None:
        self.names |= block.names
        self.names |= {key_of(name): name for each in block.deployments for name in (each.device, each.animal)}
        self.deployments += block.deployments
        for animal, attributes in block.attributes.items():
            self.attributes.setdefault(animal, {}).update(attributes)
        self.notes += [note for note in block.notes if note not in self.notes]
        if block.other_cells:
            self.other_columns.add(block.records, block.other_cells)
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
        return Assigner(worn, euis=[key_of(each.device) for each in self.deployments if is_eui(each.device)])


@dataclass
class Input(Contents):
    """All that some files hold, in memory."""

    records: dict[str, Rows] = field(default_factory=dict)
    """For every kind of record: given to animals by the deployments, sorted, and each counted once."""
    rejections: list[Rejection] = field(default_factory=list)


def read_files(paths: Sequence[Path], received: int, options: ReadOptions | None = None) -> Input:
    return gather(read_blocks(paths, received, options or ReadOptions()))


def gather(blocks: Iterable[Block]) -> Input:
    found, parts = Input(), {name: [stream.blank()] for name, stream in RECORD_STREAMS.items()}
    for block in blocks:
        found.add(block)
        found.rejections += block.rejections
        parts[block.stream.name].append(block.records)
    assigner = found.assigner()
    found.records = {
        name: deduplicate(stream, assigner.assign(stream, join(parts[name]))) for name, stream in RECORD_STREAMS.items()
    }
    return found
