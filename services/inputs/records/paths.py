"""Finds a value in nested JSON."""

from collections.abc import Mapping
from typing import Any


def value_at(payload: Any, paths: str) -> Any:
    """Return the value at a path with dots between its levels, or None. `|` stands between alternatives."""
    for path in paths.split("|") if paths else ():
        value = payload
        for key in path.split("."):
            value = value.get(key) if isinstance(value, Mapping) else None
        if value is not None:
            return value
    return None
