"""Opens each kind of file, by its extension, as sheets."""

import json
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial, reduce
from pathlib import Path
from typing import Any

import polars as pl

from ethostream.services.base.errors import InputError
from ethostream.services.base.text import decode
from ethostream.services.inputs.files import sheets
from ethostream.services.inputs.files.columnar import FEATHER, PARQUET, columnar_sheet
from ethostream.services.inputs.files.delimited import TextFile, delimited_readings
from ethostream.services.inputs.files.nmea import is_nmea, nmea_sheet
from ethostream.services.inputs.files.sheets import Sheet, UnknownKindError, as_block, in_blocks, unpacked

LARGEST_WORKBOOK = 500 * sheets.MEGABYTE
MOST_CELLS = 30_000_000
MOST_JSON_KEYS = 2000
ZONE_EXTENSIONS = (".geojson", ".kml", ".kmz", ".shp")

Objects = Callable[[], Iterable[tuple[int, Mapping[str, str] | None]]]
"""A function that yields a file's objects afresh, each with its number. None stands for what is no object."""


def open_sheets(path: Path, encoding: str | None) -> Iterator[list[Sheet]]:
    """Yield, for each sheet of the file, the ways in which it might be read."""
    match unpacked(path).suffix.lower():
        case ".xlsx" | ".xlsm" | ".xls" | ".ods":
            yield from ([sheet] for sheet in _workbook(path))
        case extension if extension in (*PARQUET, *FEATHER):
            yield [columnar_sheet(path)]
        case ".jsonl" | ".ndjson":
            file = TextFile.open(path, encoding)
            yield [_sheet_of_objects(path, partial(_json_lines, file), file.notes)]
        case ".json":
            yield [_json_list(path)]
        case ".gpx":
            yield [_gpx(path)]
        case extension if extension in ZONE_EXTENSIONS:
            raise UnknownKindError(f"{path} is a file of zones, not of records")
        case _:
            file = TextFile.open(path, encoding)
            yield [nmea_sheet(file)] if is_nmea(file) else delimited_readings(file)


def holds_zones(path: Path) -> bool:
    """Say whether a file is a map, and no table."""
    extension = unpacked(path).suffix.lower()
    if extension == ".json":
        with sheets.open_bytes(path) as file:
            return b'"coordinates"' in (start := file.read(65_536)) and b"[" not in start.partition(b"{")[0]
    if extension == ".zip" and zipfile.is_zipfile(path):
        with sheets.naming_faults(path), zipfile.ZipFile(path) as archive:
            kinds = {Path(name).suffix.lower() for name in archive.namelist()}
        # Makers put a map of the tracks beside their tables.
        return not kinds.isdisjoint((".shp", ".kml")) and kinds.isdisjoint((".csv", ".xlsx"))
    return extension in ZONE_EXTENSIONS


def _workbook(path: Path) -> Iterator[Sheet]:
    import fastexcel

    with sheets.naming_faults(path):
        sheets.check_size(path, path.stat().st_size, LARGEST_WORKBOOK)
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                sheets.check_size(path, sum(each.file_size for each in archive.infolist()), LARGEST_WORKBOOK)
                _check_extents(archive, path)
    try:
        book = fastexcel.read_excel(path)
        for name in book.sheet_names:
            cells = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars().fill_null("")
            source, title = (str(path), path.stem) if len(book.sheet_names) == 1 else (f"{path}[{name}]", name)
            if len(cells):
                title = path.stem if re.fullmatch(r"(?i)(sheet|tabelle|hoja|feuil|blad) ?1", title) else title
                yield Sheet(source, title, cells.head(sheets.HEADER_WITHIN_ROWS).rows(), partial(_cells_below, cells))
    except fastexcel.FastExcelError as error:
        raise InputError(f"{path} cannot be read as a workbook: {str(error).splitlines()[0]}") from None


def _check_extents(archive: zipfile.ZipFile, path: Path) -> None:
    """Refuse a sheet of too many cells.

    A sheet is held as a full grid, so one stray cell in its far corner would take all the memory there is.
    """
    for name in (name for name in archive.namelist() if name.startswith("xl/worksheets/")):
        last_column, last_row, rest = b"Z", 1, b""
        with archive.open(name) as sheet:
            # The extent that a sheet states may be missing or wrong, so the cells that hold anything are looked for.
            while chunk := sheet.read(sheets.MEGABYTE):
                text, rest = rest + chunk, chunk[-1000:]
                columns = {last_column, *re.findall(rb' r="([A-Z]{2,3})\d+"[^>/]*>', text)}
                last_column = max(columns, key=_column_number)
                last_row = max([last_row, *map(int, re.findall(rb'row r="(\d{1,9})"[^>/]*>', text))])
        if _column_number(last_column) * last_row > MOST_CELLS:
            raise InputError(
                f"{path} has a sheet that reaches to cell {last_column.decode()}{last_row}, "
                f"past the limit of {MOST_CELLS:,} cells; save it as CSV"
            )


def _column_number(letters: bytes) -> int:
    return reduce(lambda count, letter: 26 * count + letter - 64, letters, 0)


def _cells_below(cells: pl.DataFrame, header: int, _: Sequence[str], columns: Sequence[int]) -> Iterator[pl.DataFrame]:
    wanted = cells.select(pl.nth(place).alias(str(place)) for place in columns)
    filled = cells.select(pl.any_horizontal(pl.all().str.contains(r"\S"))).to_series()
    for start in range(header + 1, len(cells), sheets.ROWS_A_BLOCK):
        block = as_block(wanted.slice(start, sheets.ROWS_A_BLOCK), start + 1)
        yield block.filter(filled.slice(start, sheets.ROWS_A_BLOCK))


def _sheet_of_objects(path: Path, objects: Objects, notes: Sequence[str] = ()) -> Sheet:
    keys: dict[str, str] = {}
    for _, found in objects():
        keys |= found or {}
        if len(keys) > MOST_JSON_KEYS:
            raise UnknownKindError(f"{path} has more than {MOST_JSON_KEYS:,} different keys")
    header = list(keys)
    if not header and any(found is None for _, found in objects()):
        raise UnknownKindError(f"{path} is neither a list of objects in a .json file nor an object a line in a .jsonl")

    def body(_: int, __: Sequence[str], columns: Sequence[int]) -> Iterator[pl.DataFrame]:
        wanted = [header[place] for place in columns]
        rows = (
            (
                line,
                "it is not a JSON object" if found is None else None,
                None,
                *((found or {}).get(key, "") for key in wanted),
            )
            for line, found in objects()
        )
        return in_blocks(rows, columns)

    return Sheet(str(path), unpacked(path).stem, [header], body, notes)


_JSON_AS_TEXT = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)


def _flattened(found: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in found.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield _encodable(prefix + key), "" if value is None else _encodable(str(value))


def _encodable(text: str) -> str:
    """Escape lone surrogates, which JSON can spell and UTF-8 cannot."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def _json_lines(file: TextFile) -> Iterator[tuple[int, dict[str, str] | None]]:
    for number, line in enumerate(file.lines(), 1):
        if line.strip():
            try:
                found = _JSON_AS_TEXT.decode(line)
                yield number, dict(_flattened(found)) if isinstance(found, dict) else None
            except (ValueError, RecursionError):
                yield number, None


def _json_list(path: Path) -> Sheet:
    try:
        found = _JSON_AS_TEXT.decode(decode(sheets.whole_document(path), str(path)))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON ({error}); JSON Lines must be named .jsonl") from None
    if not isinstance(found, list):
        raise UnknownKindError(f"{path} is not a JSON list of objects")
    objects = [dict(_flattened(each)) if isinstance(each, dict) else None for each in found]
    return _sheet_of_objects(path, lambda: enumerate(objects, 1))


def xml_text(content: bytes, path: Path) -> str:
    """Decode XML, and drop its declaration, whose encoding no longer holds.

    Entities are refused, as they could grow without limit.
    """
    text = decode(content, str(path))
    if "<!ENTITY" in text:
        raise InputError(f"{path} declares XML entities, which are not read")
    return re.sub(r"^\s*<\?xml[^>]*>", "", text)


def _gpx(path: Path) -> Sheet:
    import gpxpy
    from gpxpy.gpx import GPXException

    try:
        gpx = gpxpy.parse(xml_text(sheets.whole_document(path), path))
    except (GPXException, ValueError) as error:
        raise InputError(f"{path} cannot be read as GPX: {error}") from None
    title = unpacked(path).stem
    tracked: list[tuple[str, Any]] = [
        (track.name or title, point) for track in gpx.tracks for segment in track.segments for point in segment.points
    ]
    marked: list[tuple[str, Any]] = [
        (title, point) for point in (*gpx.waypoints, *(each for route in gpx.routes for each in route.points))
    ]
    if not tracked and not marked:
        raise UnknownKindError(f"{path} holds no points")

    def objects() -> Iterator[tuple[int, dict[str, str]]]:
        for number, (name, point) in enumerate(tracked or marked, 1):
            place = {"time": point.time and point.time.isoformat(), "lon": point.longitude, "lat": point.latitude}
            quality = {"hdop": point.horizontal_dilution, "sats": point.satellites, "fix": point.type_of_gpx_fix}
            yield number, dict(_flattened({"gpx track": name} | place | quality))

    left_out = f"{path} has {len(marked):,} waypoints or route points beside its tracks; they were not read."
    return _sheet_of_objects(path, objects, [left_out] if tracked and marked else [])
