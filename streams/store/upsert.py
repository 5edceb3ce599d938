"""Inserts or updates one row, or thousands in few statements."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from itertools import chain, islice
from typing import Any

from sqlalchemy import Connection, Table
from sqlalchemy.dialects import postgresql

from ethostream.streams.store.sql_arrays import postgres_array

ROWS_A_STATEMENT = 64


def upsert(
    db: Connection,
    table: Table,
    shared: Mapping[str, Any],
    columns: Mapping[str, Sequence[Any]] = {},
    *,
    replace: bool | Collection[str] = True,
) -> None:
    """Write a row for each element of the `columns`, or one row if there are none. All have the `shared` values.

    Columns that are not named keep what they hold. Without `replace`, so does a row that is there already, and only
    then may two rows have the same key. `replace` may also name the only columns that change in such a row.
    """
    count, names = len(next(iter(columns.values()), [None])), (tuple(shared), tuple(columns))
    replaced = (*shared, *columns) if replace is True else tuple(replace or ())
    if db.dialect.name != "sqlite":
        if count:
            arrays = map(postgres_array, columns.values())
            db.exec_driver_sql(_from_arrays(table, *names, replaced), (*shared.values(), *arrays))
        return
    # SQLite works through a statement without the interpreter's lock, but needs it again for each next one.
    values = chain.from_iterable(zip(*columns.values(), strict=True))
    for rows, statements in ((ROWS_A_STATEMENT, count // ROWS_A_STATEMENT), (1, count % ROWS_A_STATEMENT)):
        if statements:
            parameters = [(*shared.values(), *islice(values, rows * len(columns))) for _ in range(statements)]
            db.exec_driver_sql(_from_values(table, *names, replaced, rows), parameters)


def columns_of(names: Sequence[str], rows: Iterable[Sequence[Any]]) -> dict[str, Sequence[Any]]:
    """Turn rows into the `columns` of an upsert."""
    return dict(zip(names, list(zip(*rows, strict=True)) or [()] * len(names), strict=True))


@cache
def _from_arrays(table: Table, shared: tuple[str, ...], columns: tuple[str, ...], replaced: tuple[str, ...]) -> str:
    kinds = {column.name: column.type.compile(postgresql.dialect()).split()[0] for column in table.columns}  # type: ignore[no-untyped-call]
    constants = [f"%s::{kinds[name]}" for name in shared]
    arrays = [f"* FROM unnest({', '.join(f'%s::{kinds[name]}[]' for name in columns)})"] if columns else []
    return _statement(table, (*shared, *columns), f"SELECT {', '.join(constants + arrays)}", replaced)


@cache
def _from_values(
    table: Table, shared: tuple[str, ...], columns: tuple[str, ...], replaced: tuple[str, ...], rows: int
) -> str:
    row = ", ".join([*(f"?{number + 1}" for number in range(len(shared))), *"?" * len(columns)])
    return _statement(table, (*shared, *columns), "VALUES " + ", ".join([f"({row})"] * rows), replaced)


def _statement(table: Table, names: Sequence[str], source: str, replaced: Sequence[str]) -> str:
    keys = table.primary_key.columns.keys()
    changes = ", ".join(f'"{name}" = excluded."{name}"' for name in replaced if name not in keys)
    listed, key = (", ".join(f'"{name}"' for name in each) for each in (names, keys))
    on_conflict = f"({key}) DO UPDATE SET {changes}" if replaced else "DO NOTHING"
    return f"INSERT INTO {table.name} ({listed}) {source} ON CONFLICT {on_conflict}"
