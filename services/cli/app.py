"""The command line."""

import io
import signal
import sys
from importlib import import_module
from importlib.metadata import version
from pkgutil import iter_modules
from typing import Annotated

import typer

from ethostream.services.base.errors import InputError
from ethostream.services.cli import commands
from ethostream.streams.core.errors import BrokerError, ConflictError, StoreError

app = typer.Typer(
    help="Smoothed positions, behaviour, hidden states and population patterns from animal tracks.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in iter_modules(commands.__path__):
    app.add_typer(import_module(f"{commands.__name__}.{module.name}").app)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"ethostream {version('ethostream')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """The options that come before a command."""


def main() -> None:
    # Leaving by an exception removes the temporary store and topics.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        # An animal's name may have letters that the terminal has not.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except (InputError, BrokerError, ConflictError, StoreError, OSError) as error:
        sys.exit(f"ethostream: {' '.join(str(error).split())}")
