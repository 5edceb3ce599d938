"""`ethostream animal` and `ethostream deployment`"""

from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from ethostream.services.base.errors import InputError
from ethostream.services.cli.arguments import When

if TYPE_CHECKING:
    from pydantic import BaseModel

app = typer.Typer()
animal = typer.Typer(no_args_is_help=True)
deployment = typer.Typer(no_args_is_help=True)
app.add_typer(animal, name="animal", help="Describe, group, list and delete animals.")
app.add_typer(deployment, name="deployment", help="Say which animal wears which device, and when.")

Change = TypeVar("Change", bound="BaseModel")


def _checked(kind: type[Change], **given: Any) -> Change:
    from pydantic import ValidationError

    from ethostream.services.inputs.records.arrivals import describe

    try:
        return kind.model_validate(given)
    except ValidationError as error:
        raise InputError(describe(error.errors()[0])) from None


@animal.command("set")
def set_animal(
    population: str,
    name: str,
    attributes: Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE...]")] = None,
    group: Annotated[str | None, typer.Option(help='The group that it joins; "" for none.')] = None,
    fate: Annotated[str | None, typer.Option(help='Such as died or sold; "" for none. Later fixes go unused.')] = None,
    on: When = None,
) -> None:
    """Change an animal's attributes, group or fate. --on dates the group or the fate."""
    from ethostream.services.base.settings import changing
    from ethostream.services.populations.animals import AnimalChange

    if not all("=" in each for each in attributes or ()):
        raise InputError("attributes are written as KEY=VALUE")
    if fate and not on:
        raise InputError("a fate needs its time: give --on")
    given: dict[str, Any] = {"attributes": dict(each.split("=", 1) for each in attributes or ())}
    given |= {} if group is None else {"group": group or None, "group_since": on}
    given |= {} if fate is None else {"fate": {"fate": fate, "time": on} if fate else None}
    with changing(population) as stored:
        _checked(AnimalChange, animal=name, **given).apply(stored)


@animal.command("list")
def list_animals(population: str) -> None:
    """Print the animals' names."""
    from ethostream.services.base.settings import viewing

    with viewing(population) as stored:
        names = stored.animals.in_order().values()
    for name in names:
        print(name)


@animal.command()
def delete(population: str, name: str, yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False) -> None:
    """Delete an animal with all its records and results, and end its deployments."""
    from ethostream.services.base.settings import changing
    from ethostream.services.populations import animals

    if not yes:
        typer.confirm(f"Delete all records of {name}? This cannot be undone.", abort=True)
    with changing(population) as stored:
        animals.delete(stored, name)


@deployment.command()
def add(
    population: str,
    device: str,
    animal: str,
    start: When = None,
    end: When = None,
    move: Annotated[bool, typer.Option("--move", help="End the device's open deployment at --start.")] = False,
) -> None:
    """Give a device's records to an animal, also those that are already stored."""
    from ethostream.services.base.settings import changing
    from ethostream.services.populations import animals

    change = _checked(animals.DeploymentChange, device=device, animal=animal, start=start, end=end)
    with changing(population) as stored:
        animals.deploy(stored, [change], move)


@deployment.command()
def remove(population: str, device: str, start: When = None) -> None:
    """Remove the device's deployment that has this start, or all of them."""
    from ethostream.services.base.settings import changing
    from ethostream.services.populations import animals

    change = _checked(animals.DeploymentChange, device=device, animal=device, start=start)
    with changing(population) as stored:
        animals.undeploy(stored, change.device, change.start)


@deployment.command("list")
def list_deployments(population: str) -> None:
    """Print each deployment's device, animal, start and end."""
    from ethostream.services.base.settings import viewing
    from ethostream.services.populations import animals

    with viewing(population) as stored:
        found = animals.list_deployments(stored)
    for each in found:
        print(*(value or "" for value in each.values()), sep="\t")
