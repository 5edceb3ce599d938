"""`ethostream import`"""

from typing import Annotated

import typer

app = typer.Typer()
group = typer.Typer(no_args_is_help=True)
app.add_typer(group, name="import", help="List the files that a population has taken in, and take one back.")


@group.command("list")
def list_imports(population: str) -> None:
    """Print each import's id, name, arrival, count of records, their first and last time, and when it was undone."""
    from ethostream.services.base.settings import viewing
    from ethostream.services.populations.imports import import_json

    with viewing(population) as stored:
        found = stored.imports.newest()
    for each in reversed(found):
        print(*("-" if value is None else value for value in import_json(each).values()), sep="\t")


@group.command()
def undo(population: str, number: Annotated[int, typer.Argument(metavar="ID", min=1, max=2**62)]) -> None:
    """Take back an import's records, deployments and attributes. What has also come in another way stays."""
    from ethostream.services.base.settings import changing
    from ethostream.services.populations import imports

    with changing(population) as stored:
        imports.undo(stored, number)
        name = stored.imports.find(number).name
    print(f"{name} is taken back. The service removes its records, now or when it next starts.")
