"""`ethostream inspect`"""

import typer

from ethostream.services.cli import options
from ethostream.services.inputs.files.options import ReadOptions

app = typer.Typer()


@app.command()
@options.reads_files
def inspect(
    files: options.InputFiles,
    *,
    reading: ReadOptions,
) -> None:
    """Say how files of records or zones are understood, and what would be rejected."""
    from ethostream.services.base import clock
    from ethostream.services.offline.inspection.report import inspect_files

    for line in inspect_files(files, clock.now(), reading):
        print(line)
