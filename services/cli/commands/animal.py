"""`ethostream animal`"""

from typing import Annotated, Any

import typer

from ethostream.services.base.errors import InputError
from ethostream.services.cli.arguments import When, checked

app = typer.Typer()
animal = typer.Typer(no_args_is_help=True)
app.add_typer(animal, name="animal", help="Describe, group, list and delete animals.")


@animal.command("set")
def set_animal(
    population: str,
    name: str,
    attributes: Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE...]")] = None,
    group: Annotated[str | None, typer.Option(help='The group that it joins; "" for none.')] = None,
    fate: Annotated[str | None, typer.Option(help='Such as died or sold; "" for none. Later fixes go unused.')] = None,
    on: When = None,
    correct: Annotated[
        bool, typer.Option("--correct", help="The group replaces its last one, in the past too.")
    ] = False,
) -> None:
    """Change an animal's attributes, group or fate. --on dates the group or the fate."""
    from ethostream.services.base.settings import changing
    from ethostream.services.populations.animals import AnimalChange, change

    if not all("=" in each for each in attributes or ()):
        raise InputError("attributes are written as KEY=VALUE")
    if fate and not on:
        raise InputError("a fate needs its time: give --on")
    given: dict[str, Any] = {"attributes": dict(each.split("=", 1) for each in attributes or ())}
    given |= {} if group is None else {"group": group or None, "group_since": on, "corrects_group": correct}
    given |= {} if fate is None else {"fate": {"fate": fate, "time": on} if fate else None}
    with changing(population) as stored:
        change(stored, [checked(AnimalChange, animal=name, **given)])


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
