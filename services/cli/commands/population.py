"""`ethostream population`, `ethostream export` and `ethostream reprocess`"""

import re
from contextlib import closing
from typing import Annotated

import typer

from ethostream.services.base.choices import Format
from ethostream.services.base.errors import InputError
from ethostream.services.cli.options import Folder

app = typer.Typer()
population = typer.Typer(no_args_is_help=True)
app.add_typer(population, name="population", help="Add and list populations: a farm's cattle, a study's seals.")


@population.command()
def add(
    name: str, profile: Annotated[str, typer.Option(metavar="P", help="A built-in profile or a TOML file.")]
) -> None:
    """Add a population. The store keeps a copy of its profile."""
    from ethostream.services.base.settings import open_store
    from ethostream.services.profiles import load_profile

    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}", name):
        raise InputError("a population's name goes in URLs and topics: use up to 64 letters, digits, '.', '_' and '-'")
    settings = load_profile(profile)
    with closing(open_store()) as store, store.writing() as db:
        if name in db.population_ids():
            raise InputError(f"{name} is there already; `ethostream reprocess {name} --profile P` changes its profile")
        db.add_population(name, settings.model_dump_json())


@population.command("list")
def list_all() -> None:
    """Print the populations' names."""
    from ethostream.services.base.settings import open_store

    with closing(open_store()) as store, store.reading() as db:
        for name in db.population_ids():
            print(name)


@app.command()
def export(name: str, out: Folder, file_format: Annotated[Format, typer.Option("--format")] = Format.CSV) -> None:
    """Write a population's results as `run` does. Rows that are not yet final say so."""
    from ethostream.services.base.settings import find_population, open_store
    from ethostream.services.views.export import check_folder, load_results, write_results

    check_folder(out, [])
    with closing(open_store()) as store, store.reading() as db:
        results, backlog = load_results(find_population(db, name)), db.backlog()
    write_results(results, out, file_format)
    print(f"Written to {out}" + (". The stages still have work waiting, so it may lack the newest." if backlog else ""))


@app.command()
def reprocess(
    name: str,
    profile: Annotated[
        str | None, typer.Option(metavar="P", help="A new profile. By default it keeps its own.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask, where retention has dropped records.")] = False,
) -> None:
    """Compute a population's whole history again, with its profile, deployments and newest models."""
    from ethostream.services.base import clock
    from ethostream.services.base.settings import changing
    from ethostream.services.learning import learners
    from ethostream.services.profiles import load_profile

    with changing(name) as (population):
        horizon = clock.format_time(population.retention.horizon().closed_before)
    if horizon and not yes:
        typer.confirm(f"The stays that {name} has from before {horizon} cannot be found again. Lose them?", abort=True)
    with changing(name) as (population):
        learners.reprocess(population, load_profile(profile) if profile else None)
    print("The service computes it again, now or when it next starts. It is done when the backlog is 0.")
