"""Reads a file in a process of its own, with limits on memory, disk and time, so that no file can stop the service."""

import os
import pickle
import resource
import signal
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

from ethostream.services.base.child_process import ChildProcess, run_child
from ethostream.services.base.errors import InputError, UnavailableError
from ethostream.services.inputs.files.blocks import Block
from ethostream.services.inputs.files.options import ReadOptions
from ethostream.services.inputs.files.reader import Contents, read_blocks
from ethostream.services.inputs.files.sheets import MEGABYTE, printable
from ethostream.streams.core.records import RECORD_STREAMS, RecordStream

MOST_MEMORY, MOST_DISK = 2000 * MEGABYTE, 4000 * MEGABYTE
LONGEST_READ_S = 600
READERS_AT_ONCE, LONGEST_WAIT_S = 2, 60
# Each thread reserves memory that counts against the limit, and by default there is one for each core.
_FEW_THREADS = {"POLARS_MAX_THREADS": "2", "OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "2"}

Part = TypeVar("Part")
Reader = Callable[[Path, int, ReadOptions], Iterable[Part]]
"""A module's function from a file, the present time and the options to what the file holds, in parts."""

_readers = threading.BoundedSemaphore(READERS_AT_ONCE)


class ReaderConfig(BaseModel):
    """Where the child finds its task and leaves its results, and its limits."""

    folder: Path
    memory: int
    disk: int


class Parts(Generic[Part]):
    """What a reader yielded. It is on disk, and can be gone through any number of times."""

    def __init__(self, file: Path) -> None:
        self._file = file

    def __iter__(self) -> Iterator[Part]:
        with self._file.open("rb") as file:
            while file.peek(1):
                yield _Unpickler(file).load()


@contextmanager
def read_apart(reader: Reader[Part], path: Path, received: int, options: ReadOptions) -> Iterator[Parts[Part]]:
    """Read a file through, and only then give its parts. One that is refused, or passes a limit, raises InputError."""
    with tempfile.TemporaryDirectory(prefix="ethostream-") as name:
        folder = Path(name)
        (folder / "task").write_bytes(pickle.dumps((reader, path, received, options)))
        status = _run(ReaderConfig(folder=folder, memory=MOST_MEMORY, disk=MOST_DISK))
        if (folder / "refusal").exists():
            raise InputError((folder / "refusal").read_text(encoding="utf-8"))
        if status is None:
            raise InputError(f"{printable(path)} takes more than {LONGEST_READ_S} s to read, the limit; split it up")
        if status == -signal.SIGTERM:
            raise UnavailableError("the reader was told to stop")
        if status:
            raise InputError(
                f"{printable(path)} stopped its reader: it is damaged, or needs more than the limits of "
                f"{MOST_MEMORY // MEGABYTE:,} MB of memory and {MOST_DISK // MEGABYTE:,} MB of disk; "
                "save it as CSV, or split it up"
            )
        yield Parts(folder / "parts")


def whole_file(path: Path, received: int, options: ReadOptions) -> Iterator[Block]:
    """Yield a file's blocks. What they say of animals is gathered here too, so that it is known to fit in memory."""
    contents = Contents()
    for block in read_blocks([path], received, options):
        contents.add(block)
        yield block


def _run(config: ReaderConfig) -> int | None:
    """Return the child's exit status, or None if it ran out of time."""
    if not _readers.acquire(timeout=LONGEST_WAIT_S):
        raise UnavailableError("other files are being read")
    try:
        # What the child unpacks goes into our folder, and so is removed even if the child is killed.
        child = ChildProcess(__name__, config, environment=_FEW_THREADS | {"TMPDIR": str(config.folder)})
        try:
            with suppress(subprocess.TimeoutExpired):
                return child.wait(LONGEST_READ_S)
            return None
        finally:
            child.stop(patience_s=0)
    finally:
        _readers.release()


class _Pickler(pickle.Pickler):
    """Writes a kind of record as its name, since each is one object."""

    def persistent_id(self, value: Any) -> str | None:
        return value.name if isinstance(value, RecordStream) else None


class _Unpickler(pickle.Unpickler):
    def persistent_load(self, name: str) -> RecordStream:
        return RECORD_STREAMS[name]


def main(config: ReaderConfig) -> None:
    os.nice(5)
    limits = {resource.RLIMIT_DATA: config.memory, resource.RLIMIT_FSIZE: config.disk, resource.RLIMIT_CORE: 0}
    for kind, most in limits.items():
        allowed = resource.getrlimit(kind)[1]
        resource.setrlimit(kind, (most if allowed == resource.RLIM_INFINITY else min(most, allowed), allowed))
    reader, *arguments = pickle.loads((config.folder / "task").read_bytes())
    try:
        with (config.folder / "parts").open("wb") as file:
            for part in reader(*arguments):
                _Pickler(file).dump(part)
    except InputError as error:
        (config.folder / "refusal").write_text(printable(error), encoding="utf-8")


if __name__ == "__main__":
    run_child(ReaderConfig, main)
