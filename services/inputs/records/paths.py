"""Finds a value in nested JSON."""

from functools import lru_cache
from typing import Any


def value_at(payload: Any, paths: str) -> Any:
    """Return the value at a path with dots between its levels, or None. `|` stands between alternatives."""
    for keys in _parse(paths):
        value = payload
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        if value is not None:
            return value
    return None


@lru_cache(4096)
def _parse(paths: str) -> list[list[str]]:
    return [path.split(".") for path in paths.split("|")] if paths else []
