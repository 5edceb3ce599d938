"""`ethostream backup` and `ethostream restore`"""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import typer

from ethostream.services.base.errors import InputError
from ethostream.streams.core.errors import DatabaseError

app = typer.Typer()


@app.command()
def backup(
    file: Path,
    kafka: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Take what waits in the stages' topics too.")
    ] = None,
) -> None:
    """Write the whole store to one file, also while the service runs. An older backup there is replaced."""
    from ethostream.services.base.clusters import cluster_of
    from ethostream.services.base.settings import open_store
    from ethostream.services.base.wording import counted
    from ethostream.services.pipeline.topology import STAGES
    from ethostream.streams.backup.taking import take_backup
    from ethostream.streams.engines.kafka.unread import Unread

    with ExitStack() as stack:
        store = stack.enter_context(closing(open_store()))
        with store.reading() as db:
            # A wrong ETHOSTREAM_STORE would otherwise replace a good backup with an empty one.
            if not db.population_ids():
                raise InputError(f"the store {store.name} has no population, so there is nothing to back up")
        topics = Unread(cluster_of(store, kafka), STAGES, store.partitions) if kafka else None
        if topics:
            stack.callback(topics.close)
        manifest = take_backup(store, file, topics)
    print(f"Backed up {counted(manifest.rows['populations'], 'population')} to {file}.")
    if manifest.lacks_messages:
        print("This store has run on Kafka. Without --kafka, the backup lacks what is still waiting there.")


@app.command()
def restore(file: Path) -> None:
    """Fill an empty store from a backup. The backup may be of either database, and of an earlier release."""
    from ethostream.services.base import clock
    from ethostream.services.base.settings import open_store
    from ethostream.services.pipeline.topology import STAGES
    from ethostream.streams.backup import archive
    from ethostream.streams.backup.restoring import restore_backup

    with archive.reading(file) as source, closing(open_store()) as store:
        try:
            restore_backup(store, source, STAGES)
        except DatabaseError as error:
            raise InputError(f"nothing was restored, as {store.name} failed: {error}") from None
    print(f"Restored {store.name} as it was at {clock.format_time(source.manifest.taken // 10**6 * 10**6)}.")
    if source.manifest.lacks_messages:
        print("The backup lacks what was waiting in Kafka, so the service will compute all results again.")
