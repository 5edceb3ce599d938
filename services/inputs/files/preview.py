"""What a file would bring, for a person to look at before any of it is stored."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from pydantic import BaseModel

from ethostream.services.base import clock
from ethostream.services.base.errors import InputError
from ethostream.services.base.wording import counted
from ethostream.services.inputs.files.blocks import Block
from ethostream.services.inputs.files.containers import holds_zones, open_sheets
from ethostream.services.inputs.files.headers import Header, find_header
from ethostream.services.inputs.files.known_layouts import FIELDS
from ethostream.services.inputs.files.options import ReadOptions
from ethostream.services.inputs.files.reader import Contents, may_be_a_table, opened, read_blocks
from ethostream.services.inputs.files.sheets import UnknownKindError
from ethostream.services.inputs.files.tables import tidy
from ethostream.streams.core.rejection import Rejection

if TYPE_CHECKING:
    from ethostream.services.inputs.files.zones import ZoneFile

FIRST_ROWS, MOST_LISTED, MOST_COLUMNS, LONGEST_CELL = 5, 20, 500, 80


class RejectionTally:
    """Rejections counted by their kind, with the first of each as an example."""

    def __init__(self) -> None:
        self._counts, self._examples = Counter[str](), dict[str, Rejection]()

    def add(self, rejections: Iterable[Rejection]) -> None:
        for rejection in rejections:
            kind = re.sub(r'(?s)".*"|\d+', "", rejection.reason)
            self._counts[kind] += 1
            self._examples.setdefault(kind, rejection)

    def lines(self) -> list[str]:
        """Describe each kind, the commonest first."""
        return [
            f"{counted(count, 'row')}, as line {self._examples[kind].row}: {self._examples[kind].reason}"
            for kind, count in self._counts.most_common()
        ]


class TablePreview(BaseModel):
    """How one table was understood."""

    source: str
    layout: str
    rows: int = 0
    rejected: int = 0
    reasons: list[str] = []
    columns: dict[str, list[str]]
    """Each field's columns."""
    unused: list[str]
    records: list[dict[str, str | float | None]] = []
    """The first ones, as they would be stored."""


class Preview(BaseModel):
    """What reading a file gives, or why it is refused."""

    problem: str | None = None
    header: list[str] = []
    """With `rows`, the start of the file's first table as it stands there; of the unknown one, if it is refused."""
    rows: list[list[str]] = []
    fields: list[str] = sorted(FIELDS)
    """All that `column` can name."""
    tables: list[TablePreview] = []
    animals: list[str] = []
    """The first of them by name."""
    animal_count: int = 0
    zones: list[str] = []
    notes: list[str] = []

    def reworded(self, reword: Callable[[str], str]) -> "Preview":
        """Return the preview with every text that may name its file changed."""
        tables = [each.model_copy(update={"source": reword(each.source)}) for each in self.tables]
        said = {"problem": self.problem and reword(self.problem), "notes": [*map(reword, self.notes)]}
        return self.model_copy(update=said | {"tables": tables})


def zone_file(path: Path, received: int, options: ReadOptions) -> Iterator["ZoneFile"]:
    """Yield a map's zones as one part."""
    from ethostream.services.inputs.files.zones import read_zones

    yield read_zones(path, options)


def preview_of(path: Path, received: int, options: ReadOptions) -> Iterator[Preview]:
    """Read a file through, and yield its preview as one part."""
    try:
        if holds_zones(path):
            (found,) = zone_file(path, received, options)
            yield Preview(zones=[zone.name for zone in found.zones], notes=found.notes)
            return
        preview = _of_tables(read_blocks([path], received, options))
    except InputError as error:
        preview = Preview(problem=str(error))
    with suppress(InputError):
        preview.header, preview.rows = _first_rows(path, options, preview)
    yield preview


def _of_tables(blocks: Iterable[Block]) -> Preview:
    contents, animals = Contents(), set[str]()
    tables: dict[tuple[str, str], tuple[TablePreview, RejectionTally]] = {}
    for block in blocks:
        contents.add(block)
        animals.update(block.attributes, (each.animal for each in block.deployments))
        animals.update(block.names[key] for key in set(block.records["animal"].tolist()))
        if block.layout:
            table, tally = tables.get((block.source, block.layout)) or (_table(block), RejectionTally())
            tally.add(block.rejections)
            table.rows, table.rejected = table.rows + block.rows, table.rejected + len(block.rejections)
            table.reasons, table.records = tally.lines()[:MOST_LISTED], table.records or _first_records(block)
            tables[block.source, block.layout] = table, tally
    contents.assigner()
    found = [table for table, _ in tables.values()]
    return Preview(tables=found, animals=sorted(animals)[:MOST_LISTED], animal_count=len(animals), notes=contents.notes)


def _table(block: Block) -> TablePreview:
    said = {"source": block.source, "layout": block.layout, "columns": block.columns, "unused": block.unused}
    return TablePreview.model_validate(said)


def _first_records(block: Block) -> list[dict[str, str | float | None]]:
    fields = block.records.dtype.names or ()
    records: list[dict[str, str | float | None]] = []
    for record in block.records[:FIRST_ROWS]:
        shown: dict[str, str | float | None] = {"animal": block.names[int(record["animal"])]}
        shown |= {name: clock.format_time(int(record[name])) for name in fields if name in ("time", "end")}
        shown |= {
            name: None if np.isnan(record[name]) else float(record[name]) for name in fields if name in ("lon", "lat")
        }
        records.append(shown)
    return records


def _first_rows(path: Path, options: ReadOptions, preview: Preview) -> tuple[list[str], list[list[str]]]:
    """Return the header and first rows of the sheet that the preview is about, or else of the file's first one."""
    about = preview.problem or (preview.tables[0].source if preview.tables else "")
    with opened([path]) as (((_, members),), reword):
        files = [path] if members is None else filter(may_be_a_table, members)
        headers = [header for file in files for header in _headers(file, options)]
        if not headers:
            return [], []
        header = max(headers, key=lambda each: reword(each.sheet.source) in about)
        places = [place for place, name in enumerate(header.names) if tidy(name)][:MOST_COLUMNS]
        block = next(header.sheet.body(header.row, header.names, places), None)
        rows = [] if block is None else block.head(FIRST_ROWS).select(map(str, places)).rows()
        return [tidy(header.names[place]) for place in places], [[cell[:LONGEST_CELL] for cell in row] for row in rows]


def _headers(file: Path, options: ReadOptions) -> Iterator[Header]:
    with suppress(InputError):
        for readings in open_sheets(file, options.encoding):
            with suppress(UnknownKindError):
                yield find_header(readings, options)
