"""`ethostream token`"""

from contextlib import closing
from typing import Annotated

import typer

from ethostream.services.base.choices import Role
from ethostream.services.base.errors import InputError

app = typer.Typer()
token = typer.Typer(no_args_is_help=True)
app.add_typer(token, name="token", help="Add, list and revoke access tokens.")


@token.command()
def add(
    role: Annotated[Role, typer.Option(help="ingest sends records, viewer reads, admin does both and manages.")],
    population: Annotated[str | None, typer.Option(metavar="NAME", help="By default it is for all.")] = None,
    note: Annotated[str, typer.Option(help="What it is for.")] = "",
) -> None:
    """Print a new token. It cannot be shown again."""
    from ethostream.services.base import clock
    from ethostream.services.base.settings import find_population, open_store

    with closing(open_store()) as store, store.writing() as db:
        secret = db.tokens.add(
            role, None if population is None else find_population(db, population).id, note, clock.now()
        )
    print(secret)


@token.command("list")
def list_all() -> None:
    """Print each token's number, role, population, date and note."""
    from ethostream.services.base import clock
    from ethostream.services.base.settings import open_store
    from ethostream.services.base.wording import one_line

    with closing(open_store()) as store, store.reading() as db:
        names: dict[int | None, str] = {key: name for name, key in db.population_ids().items()}
        for grant in db.tokens.all():
            created = clock.to_datetime(grant.created).date()
            note = one_line(grant.note) + " (invited)" * (grant.invited_until is not None)
            print(grant.id, grant.role, names.get(grant.population, "(all)"), created, note, sep="\t")


@token.command()
def revoke(number: Annotated[int, typer.Argument(min=1, max=2**62, help="From `token list`.")]) -> None:
    """End a token at once."""
    from ethostream.services.base.settings import open_store

    with closing(open_store()) as store, store.writing() as db:
        if not db.tokens.revoke(number):
            raise InputError(f"there is no token {number}; `ethostream token list` gives their numbers")
