"""Lists of any length as one SQL parameter, for `IN`, for joins and for bulk writes.

With a parameter each, the databases refuse a long list, and prepare a new statement for each length.
"""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import BigInteger, ColumnElement, Connection, Subquery, any_, cast, func, select
from sqlalchemy.types import UserDefinedType


def among(db: Connection, column: ColumnElement[int], numbers: Iterable[int]) -> ColumnElement[bool]:
    """The condition that a column holds one of these numbers."""
    if db.dialect.name == "sqlite":
        return column.in_(select(func.json_each(json.dumps(list(numbers))).table_valued("value").c.value))
    return column == any_(_array(numbers))


def each_since(db: Connection, animals: Iterable[int], times: Iterable[int]) -> Subquery:
    """A table of `animal` and `since`, so that one statement can look up a time of its own for each."""
    if db.dialect.name == "sqlite":
        pairs = func.json_each(json.dumps(dict(zip(animals, times, strict=True)))).table_valued("key", "value")
        return select(cast(pairs.c.key, BigInteger).label("animal"), pairs.c.value.label("since")).subquery()
    return select(func.unnest(_array(animals)).label("animal"), func.unnest(_array(times)).label("since")).subquery()


def postgres_array(values: Sequence[Any]) -> str | list[Any]:
    """Values as a parameter of PostgreSQL. Its driver takes several times as long over a list, so only text is one."""
    sample = next((value for value in values if value is not None), None)
    if isinstance(sample, str):
        return list(values)
    if isinstance(sample, bytes):
        values = [value if value is None else f'"\\\\x{value.hex()}"' for value in values]
    return "{" + ",".join(map(str, values)).replace("None", "NULL") + "}"


class _ArrayAsText(UserDefinedType[str]):
    """An array that PostgreSQL parses once. Text that is cast to an array is parsed again for each row."""

    cache_ok = True

    def get_col_spec(self, **_: object) -> str:
        return "BIGINT[]"


def _array(numbers: Iterable[int]) -> ColumnElement[str]:
    return cast(postgres_array(list(numbers)), _ArrayAsText())
