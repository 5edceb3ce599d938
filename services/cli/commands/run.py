"""`ethostream run`"""

import gc
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import Progress

from ethostream.services.base.errors import InputError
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
    *,
    reading: ReadOptions,
) -> None:
    """Send files through the whole pipeline, and write the results."""
    # Imports and rows of text make millions of objects, and next to no garbage.
    gc.set_threshold(20_000)
    from ethostream.services.base import clock
    from ethostream.services.base.wording import titled
    from ethostream.services.inputs.files.reader import read_blocks
    from ethostream.services.inputs.files.zones import ZoneFile, read_zones
    from ethostream.services.offline.inspection.suggestion import suggested_profile
    from ethostream.services.offline.run import EngineStarter, temporary_engine
    from ethostream.services.offline.run import run as run_pipeline
    from ethostream.services.offline.summary import summarise
    from ethostream.services.profiles import load_profile
    from ethostream.services.views import export

    now = clock.now()
    export.check_folder(out, files)
    if any(path.resolve() == out.resolve() for path in files):
        raise InputError(f"the results would be read as input next time; choose another folder than {out} for --out")
    if profile is None:
        profile, reason = suggested_profile(read_blocks(files, now, reading))
        print(titled("Profile", f"{profile}, because {reason}. Choose another with --profile."), flush=True)
    settings = load_profile(profile)
    zones = read_zones(fences, reading) if fences else ZoneFile([], [])
    if zones.zones and not (settings.alerts and settings.alerts.fence):
        raise InputError(f"--fences has no effect, as the profile {profile} turns fence alerts off")
    start_engine: EngineStarter = temporary_engine
    if kafka:
        from ethostream.services.server.temporary_cluster import temporary_cluster

        start_engine = partial(temporary_cluster, kafka)
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("Reading", total=None)

        def show(sent: int, total: int) -> None:
            progress.update(task, description="Running", completed=sent, total=total)

        outcome = run_pipeline(read_blocks(files, now, reading), settings, now, start_engine, show, zones.zones)
        outcome.notes.extend(zones.notes)
        progress.update(task, description="Writing")
        export.write_results(outcome.results, out)
    print("\n".join(summarise(outcome, out)))
