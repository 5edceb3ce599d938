"""`IN`, and a join, for any number of whole numbers, as one parameter.

With a parameter each, the databases refuse a long list, and prepare a new statement for each length.
"""

import json
from collections.abc import Iterable

from sqlalchemy import BigInteger, ColumnElement, Connection, Subquery, any_, cast, func, select
from sqlalchemy.types import UserDefinedType


def among(db: Connection, column: ColumnElement[int], numbers: Iterable[int]) -> ColumnElement[bool]:
    if db.dialect.name == "sqlite":
        return column.in_(select(func.json_each(json.dumps(list(numbers))).table_valued("value").c.value))
    return column == any_(_array(numbers))


def each_since(db: Connection, animals: Iterable[int], times: Iterable[int]) -> Subquery:
    """A table of `animal` and `since`, so that one statement can look up a time of its own for each."""
    if db.dialect.name == "sqlite":
        pairs = func.json_each(json.dumps(dict(zip(animals, times, strict=True)))).table_valued("key", "value")
        return select(cast(pairs.c.key, BigInteger).label("animal"), pairs.c.value.label("since")).subquery()
    return select(func.unnest(_array(animals)).label("animal"), func.unnest(_array(times)).label("since")).subquery()


class _ArrayAsText(UserDefinedType[str]):
    """PostgreSQL parses it once. Text that is then cast to an array is parsed again for each row that it filters."""

    cache_ok = True

    def get_col_spec(self, **_: object) -> str:
        return "BIGINT[]"


def _array(numbers: Iterable[int]) -> ColumnElement[str]:
    return cast(f"{{{','.join(map(str, numbers))}}}", _ArrayAsText())
