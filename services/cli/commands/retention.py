"""`ethostream retention`"""

from typing import Annotated

import typer

from ethostream.services.base.errors import InputError

app = typer.Typer()

FOREVER = "forever"


@app.command()
def retention(
    name: str,
    age: Annotated[str | None, typer.Argument(help=f'"400 d", say, or "{FOREVER}". By default, show it.')] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
) -> None:
    """Say how long a population's records and results are kept. Unless told, nothing is ever dropped."""
    from ethostream.models.parameters import DAY, format_duration
    from ethostream.services.base import clock
    from ethostream.services.base.settings import changing
    from ethostream.services.cli.arguments import duration_of
    from ethostream.services.server.retention import horizon_for

    keep = None if age in (None, FOREVER) else duration_of(str(age))
    if keep and keep < DAY:
        raise InputError(f"history is kept for at least a day, and {age} is less")
    if keep and not yes:
        horizon = clock.format_time(horizon_for(keep, clock.now()))
        typer.confirm(f"The service will delete what {name} has from before {horizon}, for good. Go on?", abort=True)
    with changing(name) as population:
        if age:
            population.retention.change(keep=keep, reached=clock.now())
        found = population.retention.horizon()
    print(f"{name} is kept for {format_duration(found.keep) if found.keep else 'ever'}.")
    if closed := clock.format_time(found.closed_before):
        print(f"Its horizon is {closed}: older records are rejected.")
