"""`ethostream classifier`"""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ethostream.services.base.errors import InputError
from ethostream.services.cli import options
from ethostream.services.inputs.files.options import ReadOptions

if TYPE_CHECKING:
    from ethostream.services.offline.evaluation.herd import Herd

app, commands = typer.Typer(), typer.Typer(no_args_is_help=True)
app.add_typer(commands, name="classifier", help="Score, read and export the classifier, or choose a fix rate.")

USUAL_PERIODS = ("2 min", "5 min", "10 min", "15 min", "30 min", "1 h")


@options.reads_files
def _load_herd(
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="FILE", help="Fixes, motion reports and labels.")
    ] = None,
    profile: Annotated[str | None, typer.Option(metavar="P", help="For files: cattle, sheep, or a TOML file.")] = None,
    population: Annotated[str | None, typer.Option(metavar="NAME", help="A stored one, in place of files.")] = None,
    *,
    reading: ReadOptions,
) -> "Herd":
    from ethostream.services.offline.evaluation.herd import herd_in_files, stored_herd

    if population and not files and not profile:
        return stored_herd(population)
    if files and profile and not population:
        return herd_in_files(files, profile, reading)
    raise InputError("give either files and --profile, or --population")


def _command_on_a_herd(action: Callable[..., None]) -> None:
    commands.command()(options.made_by("herd", _load_herd)(action))


@_command_on_a_herd
def report(herd: "Herd") -> None:
    """Score the classifier on the labels, beside the tree of de Weerd et al. 2015."""
    from ethostream.services.offline.evaluation.report import report as lines

    print("\n".join(lines(herd)))


@_command_on_a_herd
def rules(
    herd: "Herd",
    leaves: Annotated[int, typer.Option(min=2, max=64, help="More leaves are more faithful, and harder to read.")] = 8,
) -> None:
    """Print a small tree, in metres and minutes, that mimics the classifier, and how faithfully."""
    from ethostream.services.offline.evaluation.report import rules as lines

    print("\n".join(lines(herd, leaves)))


@_command_on_a_herd
def sweep(
    herd: "Herd",
    every: Annotated[
        list[str] | None,
        typer.Option(metavar="DURATION", help="A time between fixes, such as 5min; repeat it. By default 2min to 1h."),
    ] = None,
) -> None:
    """Thin the fixes to slower rates and score each, to see which is worth the battery."""
    from ethostream.models.parameters import parse_duration
    from ethostream.services.offline.evaluation.sweep import sweep as lines

    try:
        periods = [parse_duration(text) for text in every or USUAL_PERIODS]
    except ValueError as error:
        raise InputError(f"--every: {error}") from None
    print("\n".join(lines(herd, periods)))


@_command_on_a_herd
def export(herd: "Herd", out: Annotated[Path, typer.Option(metavar="MODEL.json", help="The file to write.")]) -> None:
    """Write the learned model as JSON, for another herd's profile to name. It holds no positions."""
    if out.suffix != ".json" or not out.parent.is_dir():
        raise InputError(f"--out must be a .json file in a folder that exists; {out} is not")
    if out.exists() and not out.read_bytes().startswith(b'{"features":["'):
        raise InputError(f"{out} holds something other than a model; choose another name for --out")
    model = herd.classifier.whole(herd.model)
    if not model.every_layer:
        raise InputError("there is no model to export: the labels are too few, or do no better than the built-in rule")
    out.write_text(model.model_dump_json() + "\n", encoding="utf-8")
    print(f'Wrote {out}. To use it, put model = "{out.name}" under [classifier] in a profile beside it.')
