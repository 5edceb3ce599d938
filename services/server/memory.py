"""Keeps a long-running process from holding on to memory that it no longer uses."""

import ctypes
import platform

from ethostream.streams.store.database import Store

EVERY_S = 30.0

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def give_back(store: Store) -> float:
    """Else each thread's heap stays as large as a fit or an export once made it."""
    store.database.shrink()
    if _GLIBC:
        _GLIBC.malloc_trim(0)
    return EVERY_S
