"""`ethostream demo`"""

import signal
import socket
from functools import partial
from typing import Annotated

import typer

from ethostream.services.base.errors import InputError
from ethostream.services.server.listening import LOOPBACK, USUAL_PORT, listen

app = typer.Typer()


@app.command()
def demo(
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help=f"By default {USUAL_PORT}, or a free one if that is taken.")
    ] = None,
) -> None:
    """Stream simulated cattle, seals and geese into the console. Your own store is not touched."""
    with _any_listener() if port is None else listen(LOOPBACK, port) as listener:
        from ethostream.services.demo.show import show

        if hasattr(signal, "SIGHUP"):
            # A terminal that is closed must not leave the temporary store behind.
            signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
        show(listener, partial(print, flush=True))


def _any_listener() -> socket.socket:
    try:
        return listen(LOOPBACK, USUAL_PORT)
    except InputError:
        return listen(LOOPBACK, 0)
