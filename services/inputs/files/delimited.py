"""Reads CSV and other delimited text, a block at a time."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice, takewhile
from operator import itemgetter
from pathlib import Path
from typing import Self

import polars as pl

from ethostream.services.base.errors import InputError
from ethostream.services.base.text import encoding_of
from ethostream.services.inputs.files import sheets
from ethostream.services.inputs.files.sheets import (
    HEADER_WITHIN_ROWS,
    MEGABYTE,
    Sheet,
    UnknownKindError,
    as_block,
    holds_values,
    in_blocks,
    is_comment,
    open_bytes,
    unpacked,
)

DELIMITERS = ",;\t|"
BLANK = " \t\xa0\0\x1a"
LONGEST_LINE, CHARACTERS_A_READ = MEGABYTE, 1 << 15
MOST_COMMENTS, MOST_COLUMNS_AT_ONCE, CHARACTERS_A_BLOCK = 1000, 100, 16 * MEGABYTE
CUT_SHORT = 'the file seems to be cut off within "{}"; if that is whole, end the file with a line end'
NAME_THE_ENCODING = "save it as UTF-8, or name its encoding with --encoding"


@dataclass
class TextFile:
    """A text file, gzipped or not, with its encoding and any note on how that was guessed."""

    path: Path
    encoding: str
    notes: Sequence[str] = ()

    @classmethod
    def open(cls, path: Path, encoding: str | None) -> Self:
        """Open the file in the given encoding, or else in the one that its bytes suggest."""
        found = encoding or encoding_of(_first_part_beyond_ascii(path), str(path), NAME_THE_ENCODING)
        doubt = f"{path} was read as Windows-1252; if names look wrong, {NAME_THE_ENCODING}."
        return cls(path, found, [doubt] if found == "cp1252" and not encoding else [])

    def lines(self) -> Iterator[str]:
        """Give the lines from the start, with their line ends."""
        return chain.from_iterable(self._parts())

    def _parts(self) -> Iterator[list[str]]:
        with open_bytes(self.path) as file:
            text = io.TextIOWrapper(file, self.encoding, newline="")  # type: ignore[type-var]
            try:
                part = text.read(CHARACTERS_A_READ).removeprefix("\ufeff")
                while part:
                    *whole, last = io.StringIO(part + text.readline(LONGEST_LINE), newline="")
                    yield whole
                    if len(last) >= LONGEST_LINE:
                        raise InputError(f"{self.path} has a line of over {LONGEST_LINE:,} characters")
                    yield [last]
                    part = text.read(CHARACTERS_A_READ)
            except UnicodeError:
                raise InputError(f"{self.path} is not all in {self.encoding}; {NAME_THE_ENCODING}") from None


def _first_part_beyond_ascii(path: Path) -> bytes:
    """Return the first chunk that is not ASCII, as only that tells encodings apart. It ends between two characters."""
    with open_bytes(path) as file:
        while part := file.read(MEGABYTE):
            if not part.isascii():
                rest = file.read(4096)
                return part + rest[: next((at + 1 for at in range(1, len(rest), 2) if rest[at] < 128), len(rest))]
            if part.count(0) > len(part) // 4:
                raise UnknownKindError(f"{path} is not text, or is UTF-16 with no byte-order mark; {NAME_THE_ENCODING}")
    return b""


def delimited_readings(file: TextFile) -> list[Sheet]:
    """Read the file as one candidate sheet for each delimiter. The header later tells which is right."""
    comments = list(takewhile(lambda line: is_comment([line]) or not line.strip(), islice(file.lines(), MOST_COMMENTS)))
    first_lines, readings = list(islice(file.lines(), len(comments), len(comments) + HEADER_WITHIN_ROWS)), []
    # Spaces stand in every sentence, so they part columns only where the values have nothing else between them.
    spaced = [line for line in first_lines if holds_values(line.split()) and set(line).isdisjoint(DELIMITERS)]
    for delimiter in " " if len(spaced) >= len(first_lines) / 2 > 0 else DELIMITERS:
        head, read = [], partial(csv.reader, delimiter=delimiter, skipinitialspace=True)
        with suppress(csv.Error):  # It is met again, and named, if this is the delimiter.
            # Each comment stands alone, or a quote in one would run on into the table.
            head += [(number, next(read([line.rstrip("\r\n")]))) for number, line in enumerate(comments, 1)]
            for cells in (reader := read(first_lines)):
                head.append((len(comments) + reader.line_num, cells))
        body, title = partial(_body, file, delimiter, head), unpacked(file.path).stem
        readings.append(Sheet(str(file.path), title, [cells for _, cells in head], body, file.notes))
    return readings


def _body(
    file: TextFile,
    delimiter: str,
    head: list[tuple[int, list[str]]],
    header_row: int,
    header: Sequence[str],
    columns: Sequence[int],
) -> Iterator[pl.DataFrame]:
    header_line = head[header_row][0] if header_row >= 0 else 0
    last = len(header) - 1
    usual = [cells[last].strip() for _, cells in head[header_row + 1 : -1] if len(cells) > last and last in columns]
    return DelimitedBody(file, delimiter, header, columns, usual).blocks(header_line)


@dataclass
class DelimitedBody:
    """The rows below a header. Polars parses a block whose lines are all well formed, and `csv` any other."""

    file: TextFile
    delimiter: str
    header: Sequence[str]
    columns: Sequence[int]
    usual: list[str]
    """The first cells of the last column, if that is read."""
    line: int = 0
    """The number of the last line that has been parsed."""
    ends_mid_line: bool = False
    """Whether that line has no line end."""

    def blocks(self, header_line: int) -> Iterator[pl.DataFrame]:
        lines, self.line = islice(self.file.lines(), header_line, None), header_line
        while block := _next_block(lines):
            if self._is_well_formed(text := "".join(block)):
                yield as_block(self._parsed(text), self.line + 1)
                self.line += len(block)
            else:
                yield from in_blocks(self._rows(chain(block, lines), self.line + len(block)), self.columns)

    def _is_well_formed(self, text: str) -> bool:
        """Whether each line is a whole row of the header's width, with quotes only around cells, and is not blank."""
        mark = f"\\x{ord(self.delimiter):02x}"
        cell = rf'(?:"[^"\r\n]*"|[^"{mark}\r\n]*)'
        if self.delimiter == " " or not 1 < len(self.header) <= MOST_COLUMNS_AT_ONCE or text[0] == "\ufeff":
            return False
        rows, blank = rf"^(?:{cell}(?:{mark}{cell}){{{len(self.header) - 1}}}\r?\n)*$", rf'[{mark}"\r{BLANK}]*\n'
        whole = pl.Series([text]).str
        return bool(whole.contains(rows).item() and not whole.contains(rf"(?:^|\n){blank}").item())

    def _parsed(self, text: str) -> pl.DataFrame:
        names, wanted = [str(place) for place in range(len(self.header))], dict.fromkeys(map(str, self.columns))
        schema = dict.fromkeys(names, pl.String)
        return (
            pl.scan_csv(text.encode(), has_header=False, separator=self.delimiter, schema=schema)
            .select(*wanted)
            .collect()
        )

    def _counted(self, lines: Iterable[str]) -> Iterator[str]:
        for line in lines:
            self.line, self.ends_mid_line = self.line + 1, line[-1] not in "\r\n"
            yield line

    def _rows(self, lines: Iterable[str], until: int) -> Iterator[tuple[object, ...]]:
        """Yield the rows that start no later than the line `until`."""
        pick, blank, header = itemgetter(-3, -2, -1, *self.columns), ("",) * len(self.columns), self.header
        width = max(place for place, name in enumerate(header, 1) if name.strip())
        line = self.line + 1
        try:
            for cells in csv.reader(self._counted(lines), delimiter=self.delimiter, skipinitialspace=True, strict=True):
                count = len(cells)
                if "".join(cells).strip(BLANK):
                    if count == width or (count > width and not "".join(cells[len(header) :]).strip()):
                        is_last = self.ends_mid_line and count == len(header)
                        is_cut = is_last and _is_cut_short(cells[-1].strip(), self.usual)
                        yield pick([*cells, line, CUT_SHORT.format(cells[-1][:60]) if is_cut else None, None])
                    elif count > width or not self.ends_mid_line:
                        yield pick([*cells, *[""] * (width - count), line, None, count])
                    else:
                        yield line, f"it has {count} cells, and the header has {width}", None, *blank
                if (line := self.line + 1) > until:
                    return
        except csv.Error as error:
            # After a stray quote there is no telling where the rows end.
            raise InputError(f"{self.file.path}, line {line}: a quote is out of place ({error})") from None


def _next_block(lines: Iterator[str]) -> list[str]:
    """Take the lines of one block, and fewer if they are long."""
    block, size = list[str](), 0
    while size < CHARACTERS_A_BLOCK and (more := list(islice(lines, min(sheets.ROWS_A_BLOCK - len(block), 100)))):
        block += more
        size += sum(map(len, more))
    return block


def _is_cut_short(cell: str, usual: list[str]) -> bool:
    """Say whether the last value of a file with no last line end lacks digits that the others in its column have.

    Programs drop the zeros at the end of a number, so one digit fewer tells nothing unless all the others are alike.
    """
    lengths = sorted(_digits(each) for each in usual if re.search(r"\d[.,:]\d|\d{6}", each))
    if not lengths or lengths[len(lengths) // 2] < 3 or not re.match(r"[-+]?\d", cell):
        return False
    lacking, are_alike = lengths[len(lengths) // 2] - _digits(cell), len(lengths) >= 3 and lengths[0] == lengths[-1]
    return lacking >= 3 or (_digits(cell) < lengths[0] and (lacking >= 2 or are_alike))


def _digits(cell: str) -> int:
    """Count a number's decimals, or else a cell's characters."""
    number = re.fullmatch(r"[-+]?(?:\d+[.,](\d*)|\d{1,3})", cell)
    return len(number[1] or "") if number else len(cell)
