"""What a process and its descendants have used, as Linux tells it."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def cpu_s(pid: int) -> float:
    # Its own user and system time, and those of its children that have ended.
    ticks = sum(int(field) for stat in _read(pid, "stat") for field in stat.rpartition(")")[2].split()[11:15])
    return ticks / os.sysconf("SC_CLK_TCK")


def memory_gb(pid: int, field: str = "VmRSS") -> float:
    """With `VmHWM`, the sum of their peaks."""
    return sum(int(kb) for status in _read(pid, "status") for kb in re.findall(rf"{field}:\s*(\d+)", status)) * 1024e-9


def written_gb(pid: int) -> float:
    """What they have sent to the disk."""
    return sum(int(size) for io in _read(pid, "io") for size in re.findall(r"\nwrite_bytes: (\d+)", io)) * 1e-9


def _read(pid: int, file: str) -> Iterator[str]:
    with suppress(FileNotFoundError, ProcessLookupError):
        yield Path(f"/proc/{pid}/{file}").read_text()
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                yield from _read(int(child), file)
