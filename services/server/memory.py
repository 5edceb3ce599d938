"""Keeps a long-running process from holding on to memory that it no longer uses."""

import ctypes
import platform

from ethostream.streams.store.database import Store

EVERY_S = 30.0
M_ARENA_MAX = -8

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def share_one_heap() -> None:
    """For the threads that start from now on. `malloc_trim` leaves the end of a thread's own heap in memory."""
    if _GLIBC:
        _GLIBC.mallopt(M_ARENA_MAX, 1)


def give_back(store: Store) -> float:
    """Else the heap stays as large as a fit or an export once made it."""
    store.database.shrink()
    if _GLIBC:
        _GLIBC.malloc_trim(0)
    return EVERY_S
