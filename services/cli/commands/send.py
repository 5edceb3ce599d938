"""`ethostream send`"""

import sys
from functools import partial
from typing import Annotated

import typer

from ethostream.services.cli import options
from ethostream.services.inputs.files.options import ReadOptions

app = typer.Typer()


@app.command()
@options.reads_files
def send(
    files: options.InputFiles,
    token: Annotated[str, typer.Option(envvar="ETHOSTREAM_TOKEN", help="An ingest or admin token.")],
    population: Annotated[str | None, typer.Option(metavar="NAME", help="By default the token's only one.")] = None,
    url: Annotated[str, typer.Option(envvar="ETHOSTREAM_URL")] = "http://127.0.0.1:8400",
    speed: Annotated[
        float | None, typer.Option(min=0.001, metavar="N", help="Replay N times faster than life.")
    ] = None,
    *,
    reading: ReadOptions,
) -> None:
    """Import files into a running service, or replay them."""
    import httpx

    from ethostream.services.base import clock
    from ethostream.services.inputs.files.reader import read_blocks
    from ethostream.services.inputs.files.sheets import printable
    from ethostream.services.offline.sending import Sender
    from ethostream.streams.core.validation import LONGEST_NAME

    with httpx.Client(base_url=url, headers={"Authorization": f"Bearer {token.strip()}"}, timeout=60) as client:
        sender = Sender(client, population, partial(print, file=sys.stderr))
        name = printable(", ".join(path.name for path in files))[:LONGEST_NAME]
        sender.send_all(name, read_blocks(files, clock.now(), reading), speed)
    print(f"{sender.accepted:,} records accepted")
