"""`ethostream fit`"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

from ethostream.services.base.errors import InputError
from ethostream.services.cli import options
from ethostream.services.inputs.files.options import ReadOptions

app = typer.Typer()


class Reach(StrEnum):
    NOW = "now"
    HISTORY = "history"


@app.command()
@options.reads_files
def fit(
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="[FILE...]", help="Fixes and sensor records, as for `run`.")
    ] = None,
    profile: Annotated[str | None, typer.Option(metavar="P", help="For files: a built-in or a TOML file.")] = None,
    population: Annotated[str | None, typer.Option(metavar="NAME", help="Fit a stored population instead.")] = None,
    compare: Annotated[bool, typer.Option("--compare", help="Fit every formulation, and compare them.")] = False,
    apply: Annotated[
        Reach | None, typer.Option(help="Make the fit the population's model, from now on or for all its history.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Also write the tables here, as CSV.")] = None,
    *,
    reading: ReadOptions,
) -> None:
    """Estimate how the animals move in each hidden state. No starting values are needed."""
    from ethostream.services.base import clock
    from ethostream.services.offline import fitting
    from ethostream.services.offline.inspection.omissions import read_and_report
    from ethostream.services.profiles import load_profile
    from ethostream.services.views.export import check_folder
    from ethostream.streams.core.rows import EARLIEST

    now = clock.now()
    if out:
        check_folder(out, [])
    if population and not (files or profile):
        study = fitting.study_of_stored(population)
    elif files and profile and not population:
        if apply:
            raise InputError("--apply is for a stored population; `run` fits files by itself")
        settings, given = load_profile(profile), read_and_report(files, reading)
        study = fitting.study_of_files(given, settings)
    else:
        raise InputError("give either files and --profile, or --population")

    report = fitting.report(study, compare)
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 160
    for table in fitting.shown(report, study.parameters.formulation):
        console.print(table)
    print("\n".join(report.notes))
    if out:
        fitting.write(report, out)
    if apply:
        version = fitting.apply(study, report.fit, now if apply is Reach.NOW else EARLIEST, now)
        print(f"It is version {version}, and applies {'from now on' if apply is Reach.NOW else 'to all history'}.")
