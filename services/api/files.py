"""The routes that take and give whole files."""

import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated, Any
from zipfile import ZIP_DEFLATED, ZipFile

from fastapi import APIRouter, Depends, Query, Request
from fastapi.responses import FileResponse, HTMLResponse

from ethostream.services.api.access import Managing, Running, Viewing
from ethostream.services.base import clock
from ethostream.services.base.choices import DateOrder, Format
from ethostream.services.base.errors import InputError
from ethostream.services.inputs.files.blocks import Block
from ethostream.services.inputs.files.options import ReadOptions, parse_columns
from ethostream.services.inputs.files.preview import Preview, preview_of, zone_file
from ethostream.services.inputs.files.reader import Contents
from ethostream.services.inputs.files.reader_process import Parts, read_apart, whole_file
from ethostream.services.inputs.records.gateway import Gateway, Submission
from ethostream.services.populations import zones
from ethostream.services.populations.imports import adopt
from ethostream.services.views import export, report
from ethostream.streams.store.database import PopulationHandle

router = APIRouter(prefix="/api/v1/populations/{name}", tags=["files"])

LONGEST_FILE_NAME_BYTES = 255
EXPORT_WAIT_S = 45


def _folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


Folder = Annotated[Path, Depends(_folder)]


async def _upload(
    request: Request,
    handle: Managing,
    folder: Folder,
    filename: Annotated[str, Query(description="Its ending tells its format")],
) -> AsyncIterator[Path]:
    """It asks for the population so that no byte is read without an admin's token."""
    too_long = len(filename.encode(errors="replace")) > LONGEST_FILE_NAME_BYTES
    if too_long or not filename.strip(". ") or not filename.isprintable() or set(filename) & set("/\\:"):
        raise InputError("filename must be the name of a file, without a folder")
    with (folder / filename).open("wb") as file:
        async for chunk in request.stream():
            file.write(chunk)
    yield folder / filename


Upload = Annotated[Path, Depends(_upload)]


def _options(
    column: Annotated[list[str] | None, Query(description="OURS=YOURS, such as lon=X. May be repeated")] = None,
    date_order: DateOrder | None = None,
    time_format: str | None = None,
    time_zone: str | None = None,
    animal: str | None = None,
    encoding: str | None = None,
    crs: str | None = None,
) -> ReadOptions:
    return ReadOptions(parse_columns(column or ()), date_order, time_format, time_zone, animal, encoding, crs)


Options = Annotated[ReadOptions, Depends(_options)]


@router.post("/files")
def add_file(handle: Managing, service: Running, options: Options, path: Upload) -> dict[str, Any]:
    """The body is a table that `run` can read. It is read through first, so one that is refused leaves nothing."""
    with _called_by_its_name(path), read_apart(whole_file, path, clock.now(), options) as blocks:
        number, contents = _store_upload(service.gateway, handle, blocks, path)
    return {
        "import": number,
        "tables": [{"layout": each.layout, "rows": each.rows, "rejected": each.rejected} for each in contents.tables],
        "notes": contents.notes,
    }


def _store_upload(gateway: Gateway, handle: PopulationHandle, blocks: Parts[Block], path: Path) -> tuple[int, Contents]:
    """Store a file as an import: first what it says of animals, which may be refused, and then its records."""
    contents, reword = Contents(), partial(_without_folder, path=path)
    for block in blocks:
        contents.add(block.reworded(reword))
    with handle.writing() as population:
        number = population.imports.start(path.name, clock.now())
        adopt(population, contents.deployments, contents.attributes, number)
    for block in blocks:
        rejections = block.reworded(reword).rejections
        gateway.accept(handle.id, Submission({block.stream.name: block.records}, block.names, rejections, {}, number))
    return number, contents


@router.post("/files/preview")
def preview_file(options: Options, path: Upload) -> Preview:
    """How a file of records or zones would be read, or as `problem` why it would be refused. Nothing is stored."""
    with _called_by_its_name(path), read_apart(preview_of, path, clock.now(), options) as (preview,):
        return preview.reworded(partial(_without_folder, path=path))


@router.post("/zones/files")
def add_zone_file(handle: Managing, options: Options, path: Upload) -> dict[str, list[str]]:
    """The body is GeoJSON, KML, KMZ or a zipped shapefile. Zones with no dates hold from now."""
    with (
        _called_by_its_name(path),
        read_apart(zone_file, path, clock.now(), options) as (found,),
        handle.writing() as population,
    ):
        notes = [*found.notes, *zones.add(population, found.zones, clock.now())]
    return {"zones": [zone.name for zone in found.zones], "notes": [_without_folder(note, path) for note in notes]}


@router.get("/export", response_class=FileResponse)
def export_results(
    handle: Viewing,
    service: Running,
    folder: Folder,
    file_format: Annotated[Format, Query(alias="format")] = Format.CSV,
) -> FileResponse:
    """The files of `ethostream export`, zipped."""
    results = export.current_results(handle, service.engine.ends, EXPORT_WAIT_S)
    export.write_results(results, folder / "results", file_format)
    # The usual level takes four times as long, for a quarter less.
    with ZipFile(folder / "results.zip", "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for path in sorted((folder / "results").iterdir()):
            archive.write(path, path.name)
    return FileResponse(folder / "results.zip", filename=_file_name("results.zip", results))


@router.get("/report", response_class=HTMLResponse)
def export_report(handle: Viewing, service: Running) -> HTMLResponse:
    """report.html alone."""
    results = export.current_results(handle, service.engine.ends, EXPORT_WAIT_S, only_report=True)
    disposition = f'attachment; filename="{_file_name(report.FILE, results)}"'
    return HTMLResponse(results[report.FILE], headers={"Content-Disposition": disposition})


def _file_name(name: str, results: export.Export) -> str:
    return name.replace(".", "-partial.") if export.PARTIAL_FILE in results else name


@contextmanager
def _called_by_its_name(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(_without_folder(str(error), path)) from None


def _without_folder(text: str, path: Path) -> str:
    return text.replace(str(path), path.name)
