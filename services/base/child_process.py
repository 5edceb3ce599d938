"""Runs one of our modules as a process of its own, which never outlives its parent."""

import logging
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import IO, NoReturn, TypeVar

from pydantic import BaseModel

from ethostream.services.base.logs import start_logging
from ethostream.streams.core.errors import BrokerError, LostOwnershipError, StoreError

Config = TypeVar("Config", bound=BaseModel)

log = logging.getLogger(__name__)


class ChildProcess(subprocess.Popen[bytes]):
    """A module that calls `run_child`, as its parent sees it."""

    def __init__(
        self,
        module: str,
        config: BaseModel,
        stdout: IO[bytes] | int | None = None,
        stderr: IO[bytes] | None = None,
        environment: Mapping[str, str] = {},
    ) -> None:
        # In a session of its own, Ctrl-C reaches the parent alone, which then stops it in good order.
        command = [sys.executable, "-P", "-m", module]
        super().__init__(
            command,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
            env={**os.environ, **environment},
        )
        # The config holds passwords, and anyone can read a process's arguments.
        assert self.stdin
        with suppress(BrokenPipeError):
            self.stdin.write(f"{config.model_dump_json()}\n".encode())

    def stop(self, patience_s: float) -> None:
        """Ask the child to end, and kill it if it has not within this time."""
        assert self.stdin
        with self:
            self.stdin.close()
            with suppress(subprocess.TimeoutExpired):
                self.wait(patience_s)
            self.kill()


def run_child(kind: type[Config], main: Callable[[Config], None]) -> NoReturn:
    """Call `main` with the parent's config, and then end the process outright, whatever threads are left."""
    status = 1
    try:
        start_logging()
        config = kind.model_validate_json(sys.stdin.buffer.readline())
        threading.Thread(target=_stop_with_parent, daemon=True).start()
        main(config)
        status = 0
    except Exception as error:
        log.error("%s", error, exc_info=not isinstance(error, BrokerError | LostOwnershipError | StoreError))
    finally:
        os._exit(status)


def _stop_with_parent() -> None:
    # The pipe closes when the parent is done, however it ends.
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)
