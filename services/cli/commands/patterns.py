"""`ethostream patterns`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ethostream.services.base.errors import InputError
from ethostream.services.cli import options
from ethostream.services.inputs.files.options import ReadOptions

if TYPE_CHECKING:
    import polars as pl

    from ethostream.models.patterns.parameters import PatternParameters, SpotParameters
    from ethostream.services.profiles import Profile

app = typer.Typer()
patterns = typer.Typer(help="Look at a population's patterns, and at how they depend on the settings.")
app.add_typer(patterns, name="patterns", no_args_is_help=True)


@patterns.command()
def show(population: Annotated[str, typer.Argument(metavar="NAME")]) -> None:
    """Print a stored population's headline routes. The names of their stages are inferred."""
    from ethostream.services.base.settings import viewing
    from ethostream.services.offline.pattern_summary import summarise_patterns
    from ethostream.services.results.patterns import geojson
    from ethostream.services.results.source import StoredResults

    with viewing(population) as stored:
        source = StoredResults(stored)
        _settings(source.profile)
        print("\n".join(summarise_patterns(geojson(source))) or "There are no patterns in the window.")


@patterns.command()
@options.reads_files
def sweep(
    files: Annotated[list[Path] | None, typer.Argument(metavar="[FILE]...", help="Fixes.")] = None,
    profile: Annotated[str | None, typer.Option(metavar="P", help="The profile for the files.")] = None,
    population: Annotated[str | None, typer.Option(metavar="NAME", help="A stored one, in place of files.")] = None,
    vary: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SETTING=A,B",
            help="Such as longest_journey=5d,10d. By default MaxI, EPS and MinPts, from 0.4 to 2 times as set.",
        ),
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write sweep.csv to this folder too.")] = None,
    *,
    reading: ReadOptions,
) -> None:
    """Mine again and again, changing one setting at a time, and count what is found."""
    from ethostream.services.base.settings import viewing
    from ethostream.services.base.tables import write_csv
    from ethostream.services.offline import pattern_snapshots
    from ethostream.services.offline import pattern_sweep as sweeping
    from ethostream.services.profiles import load_profile
    from ethostream.services.results.source import StoredResults
    from ethostream.services.views import export

    if out:
        export.check_folder(out, [])
    if files and profile and not population:
        settings = load_profile(profile)
        spots, parameters = _settings(settings)
        trials, snapshot = (
            sweeping.chosen_trials(parameters, vary or []),
            pattern_snapshots.of_files(files, settings, reading),
        )
    elif population and not files and not profile:
        with viewing(population) as stored:
            source = StoredResults(stored)
            spots, parameters = _settings(source.profile)
            trials = sweeping.chosen_trials(parameters, vary or [])
            snapshot = pattern_snapshots.of_population(source)
    else:
        raise InputError("give either files and --profile, or --population")
    if not len(snapshot.rows):
        raise InputError("there are no stays to mine")

    table = sweeping.sweep(snapshot, spots.period, trials or sweeping.usual_trials(parameters, snapshot))
    _print(table if snapshot.groups else table.drop("group"))
    if out:
        out.mkdir(parents=True, exist_ok=True)
        write_csv(table, out / "sweep.csv")


def _settings(profile: "Profile") -> "tuple[SpotParameters, PatternParameters]":
    if not profile.spots or not profile.patterns:
        raise InputError("the profile turns patterns off")
    return profile.spots, profile.patterns


def _print(table: "pl.DataFrame") -> None:
    from rich.console import Console
    from rich.table import Table

    shown = Table(*table.columns, box=None, pad_edge=False)
    for row in table.iter_rows():
        shown.add_row(*("" if cell is None else str(cell) for cell in row))
    # Wide enough that no figure is ever cut short.
    Console(width=1000, markup=False, highlight=False).print(shown)
