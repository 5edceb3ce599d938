"""`ethostream deployment`"""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import typer

from ethostream.services.base.errors import InputError
from ethostream.services.cli.arguments import When, checked

if TYPE_CHECKING:
    from ethostream.services.populations.deployments import Redeployment

app = typer.Typer()
deployment = typer.Typer(no_args_is_help=True)
app.add_typer(deployment, name="deployment", help="Say which animal wears which device, and when.")

Preview = Annotated[bool, typer.Option("--preview", help="Only say what it would do.")]
Yes = Annotated[bool, typer.Option("--yes", help="Go on though it looks like a mistake.")]


@deployment.command()
def add(
    population: str,
    device: str,
    animal: str,
    start: When = None,
    end: When = None,
    move: Annotated[bool, typer.Option("--move", help="Take the device from whoever has it at --start.")] = False,
    preview: Preview = False,
    yes: Yes = False,
) -> None:
    """Give a device's records to an animal, also those that are already stored."""
    from ethostream.services.populations.deployments import DeploymentChange

    change = checked(DeploymentChange, device=device, animal=animal, start=start, end=end)
    _carry_out(population, lambda plan: plan.add([change], move), preview, yes)


@deployment.command()
def edit(
    population: str,
    device: str,
    animal: str,
    start: When = None,
    end: Annotated[str | None, typer.Option(metavar="TIME", help='"" for none.')] = None,
    wearer: Annotated[str | None, typer.Option(metavar="ANIMAL", help="The animal that really wore it.")] = None,
    preview: Preview = False,
    yes: Yes = False,
) -> None:
    """Correct or end an animal's last deployment of a device. The other side of a move follows."""
    from ethostream.services.base.clock import format_time
    from ethostream.services.populations.deployments import DeploymentChange

    called = checked(DeploymentChange, device=device, animal=animal)

    def change(plan: "Redeployment") -> None:
        old, given = plan.last_of(called.device, called.animal), {"start": start, "end": end}
        times = {key: format_time(getattr(old, key)) if text is None else text or None for key, text in given.items()}
        plan.edit(old.device, old.start, checked(DeploymentChange, device=old.device, animal=wearer or animal, **times))

    _carry_out(population, change, preview, yes)


@deployment.command()
def remove(
    population: str,
    device: str,
    start: When = None,
    move: Annotated[bool, typer.Option("--move", help="Give its time back to the wearer before.")] = False,
    preview: Preview = False,
) -> None:
    """Remove the device's deployment that has this start, or all of them."""
    from ethostream.services.populations.deployments import DeploymentChange

    change = checked(DeploymentChange, device=device, animal=device, start=start)
    _carry_out(population, lambda plan: plan.remove(change.device, change.start, move), preview, yes=False)


@deployment.command("list")
def list_deployments(
    population: str,
    unstated: Annotated[bool, typer.Option("--unstated", help="Also those that the newest fixes imply.")] = False,
) -> None:
    """Print each deployment's device, animal, start and end."""
    from ethostream.services.base.settings import viewing
    from ethostream.services.populations import deployments

    with viewing(population) as stored:
        found = deployments.list_deployments(stored, unstated)
    for each in found:
        mark = [] if each.pop("stated", True) else ["unstated"]
        print(*(value or "" for value in each.values()), *mark, sep="\t")


def _carry_out(population: str, change: Callable[["Redeployment"], None], preview: bool, yes: bool) -> None:
    """Say what a change does, and make it. A script is not asked, so it can name a collar that is still in its box."""
    from ethostream.services.base.settings import opened
    from ethostream.services.populations import deployments
    from ethostream.streams.core.errors import MergeError

    with opened(population) as handle:
        said = deployments.preview(handle, change)
        print(*said["effects"], *said["warnings"], sep="\n")
        if preview:
            return
        if said["warnings"] and not yes and sys.stdin.isatty():
            yes = typer.confirm("Go on?", abort=True)
        try:
            deployments.redeploy(handle, change, merge=yes)
        except MergeError:
            raise InputError("nothing is changed: give --start, or --yes to join the two histories") from None
