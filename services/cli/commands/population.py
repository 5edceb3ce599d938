"""`ethostream population`, `ethostream export` and `ethostream reprocess`"""

from contextlib import ExitStack, closing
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
    from ethostream.services.populations import profiles
    from ethostream.services.profiles import load_profile
    from ethostream.streams.core.errors import ConflictError

    settings = load_profile(profile)
    with closing(open_store()) as store, store.writing() as db:
        try:
            profiles.add(db, name, settings)
        except ConflictError as error:
            raise InputError(f"{error}; `ethostream reprocess {name} --profile P` changes its profile") from None


@population.command("list")
def list_all() -> None:
    """Print the populations' names."""
    from ethostream.services.base.settings import open_store

    with closing(open_store()) as store, store.reading() as db:
        for name in db.population_ids():
            print(name)


@app.command()
def export(
    name: str,
    out: Folder,
    file_format: Annotated[Format, typer.Option("--format")] = Format.CSV,
    wait: Annotated[float, typer.Option(min=0, metavar="SECONDS", help="For the stages, at most.")] = 600,
    kafka: Annotated[str | None, typer.Option(metavar="HOST:PORT", help="Wait for its topics too.")] = None,
) -> None:
    """Write a population's results as `run` does, with all that has been accepted. Rows that may change say so."""
    from ethostream.services.base.clusters import cluster_of
    from ethostream.services.base.settings import opened
    from ethostream.services.pipeline.topology import STAGES
    from ethostream.services.views.export import PARTIAL_FILE, check_folder, current_results, write_results
    from ethostream.streams.engines.kafka.cluster import Offsets

    check_folder(out, [])
    with opened(name) as handle, ExitStack() as stack:
        store = handle.store
        topics = kafka and stack.enter_context(closing(Offsets(cluster_of(store, kafka), STAGES, store.partitions)))
        results = current_results(handle, topics.ends if topics else dict, wait)
    write_results(results, out, file_format)
    print(f"Written to {out}" + (f". {results[PARTIAL_FILE]}" if PARTIAL_FILE in results else ""))


@app.command()
def reprocess(
    name: str,
    profile: Annotated[
        str | None, typer.Option(metavar="P", help="A new profile. By default it keeps its own.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", hidden=True)] = False,
) -> None:
    """Compute a population's whole history again, with its profile, deployments and newest models."""
    from ethostream.services.base import clock
    from ethostream.services.base.settings import changing
    from ethostream.services.learning import learners
    from ethostream.services.profiles import load_profile

    with changing(name) as stored:
        learners.reprocess(stored, load_profile(profile) if profile else None)
        horizon = clock.format_time(stored.retention.horizon().frozen_before)
    if horizon:
        print(f"Results from before retention's horizon, {horizon}, stay as they are.")
    print("The service computes it again, now or when it next starts. It is done when the backlog is 0.")
