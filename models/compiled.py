"""The decorator that compiles hot loops with numba, and the types that they work on."""

import re
import sys
import zlib
from collections.abc import Callable
from functools import cache, partial, wraps
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import overload
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Record: TypeAlias = Any
"""One element of a structured array. Writing to its fields writes to the array."""

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function with numba on first use, and cache the result on disk.

    The lock on the interpreter is released, so that a worker still sends its heartbeats during a long batch.
    """
    return _compiled(function, counts_references=True)


def lean_kernel(function: Function) -> Function:
    """A kernel that makes no array and is given none by a call, so that it need not count references.

    Counting them, at each slice and call, can take a quarter of the time, and more of the time to compile.
    """
    return _compiled(function, counts_references=False)


def _compiled(function: Function, counts_references: bool) -> Function:
    options = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": counts_references}
    # numba notices an edit to a kernel's own file, but not to the kernels and constants that it takes from others.
    # So the cache's folder is named for them all, as they are when they are imported.
    entry = cache(partial(_entry, function, options, f"kernels-{_digest(function.__module__):08x}"))

    @wraps(function)
    def called(*arguments: Any) -> Any:
        return entry()(*arguments)

    # Most kernels are called only by others. They then need no way in from Python, and no file of their own.
    overload(called, jit_options=options | {"no_cpython_wrapper": True}, strict=False)(lambda *_: function)
    return cast(Function, called)


def _entry(function: Callable[..., Any], options: dict[str, Any], name: str) -> Callable[..., Any]:
    with global_compiler_lock:
        chosen = numba.config.CACHE_DIR
        folder = Path(chosen or Path(__file__).with_name("__pycache__"))
        numba.config.CACHE_DIR = str(folder / name)
        try:
            return cast(Callable[..., Any], numba.njit(cache=True, nogil=True, **options)(function))
        finally:
            numba.config.CACHE_DIR = chosen


@cache
def _digest(module: str) -> int:
    """Hash a module's source, together with that of the models that it imports."""
    source = Path(str(sys.modules[module].__file__)).read_text(encoding="utf-8")
    imported = [
        name
        for package, members in re.findall(
            r"^from (ethostream\.models[\w.]*) import (\([^)]*|.*)", source, re.MULTILINE
        )
        for name in (package, *(f"{package}.{member}" for member in re.findall(r"\w+", members)))
        if name in sys.modules
    ]
    return zlib.crc32(f"{source}{[_digest(name) for name in imported]}".encode())
