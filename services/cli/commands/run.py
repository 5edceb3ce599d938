"""`ethostream run`"""

import gc
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import Progress

from ethostream.services.base.choices import Format
from ethostream.services.cli import options
from ethostream.services.inputs.files.options import ReadOptions

app = typer.Typer()


@app.command()
@options.reads_files
def run(
    files: options.InputFiles,
    out: options.Folder,
    profile: Annotated[
        str | None,
        typer.Option(
            metavar="P",
            help="cattle, sheep, mammal, seal-haulout, seal-activity, migratory-bird, soaring-bird, or a TOML file. "
            "By default the one that `inspect` suggests.",
        ),
    ] = None,
    fences: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Zones: GeoJSON, KML, KMZ or a zipped shapefile.")
    ] = None,
    kafka: Annotated[str | None, typer.Option(metavar="HOST:PORT", help="Run the stages on this Kafka broker.")] = None,
    file_format: Annotated[Format, typer.Option("--format", help="geojson gives layers for a GIS.")] = Format.CSV,
    *,
    reading: ReadOptions,
) -> None:
    """Send files through the whole pipeline, and write the results."""
    # Imports and rows of text make millions of objects, and next to no garbage.
    gc.set_threshold(20_000)
    from ethostream.services.base.wording import titled
    from ethostream.services.offline.summary import summarise_ranges
    from ethostream.services.public import analysis
    from ethostream.services.public.arguments import Reading
    from ethostream.services.views.export import check_folder

    check_folder(out, [*files, *filter(None, [fences])], file_format)
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("Reading", total=None)

        def show(sent: int, total: int) -> None:
            progress.update(task, description="Running", completed=sent, total=total)

        given = {name: getattr(reading, name) for name in Reading.__annotations__}
        results = analysis.run(files, profile, fences=fences, kafka=kafka, progress=show, **given)
        progress.update(task, description="Writing")
        results.write(out, file_format)
    ranges = [summarise_ranges(results.ranges)] if len(results.ranges) else []
    print(results.summary(), *ranges, titled("Written", str(out)), sep="\n")
