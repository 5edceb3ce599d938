"""What all tables share."""

from typing import Any

from sqlalchemy import BigInteger, Column, Integer, MetaData, types

metadata = MetaData()

# Names sort by code point on both databases, whatever the server's locale.
Text = types.Text().with_variant(types.Text(collation="C"), "postgresql")


def key(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)


def value(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, nullable=False)


def serial(name: str) -> Column[Any]:
    return Column(name, BigInteger().with_variant(Integer, "sqlite"), primary_key=True)
