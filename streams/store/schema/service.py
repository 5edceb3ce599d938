"""The tables of tokens, settings, events and rejections."""

from sqlalchemy import BigInteger, Column, Index, Integer, Table

from ethostream.streams.store.schema.columns import Text, key, metadata, serial, value

tokens = Table(
    "tokens",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("digest", Text, nullable=False, unique=True),
    value("role", Text),
    Column("population", Integer),
    value("note", Text),
    value("created", BigInteger),
    Column("invited_until", BigInteger),  # the digest is then an invitation's, which opens nothing but itself
    sqlite_autoincrement=True,
)

settings = Table(
    "settings",
    metadata,
    Column("id", Integer, primary_key=True),
    value("kind", Text),
    value("content", Text),  # JSON
    sqlite_autoincrement=True,
)

events = Table(
    "events",
    metadata,
    serial("id"),
    value("population", Integer),
    value("time", BigInteger),
    value("kind", Text),
    value("details", Text),  # JSON
    Index("events_by_population", "population", "id"),
    sqlite_autoincrement=True,
)

published_events = Table("published_events", metadata, key("population", Integer), value("event", BigInteger))

rejections = Table(
    "rejections",
    metadata,
    value("population", Integer),
    value("digest", BigInteger),
    value("source", Text),
    value("row", BigInteger),
    value("reason", Text),
    Column("content", Text),
    Column("animal", BigInteger),
    value("cause", Text),  # the reason without its particulars
    value("received", BigInteger),
    serial("id"),
    Index("rejections_once", "population", "digest", unique=True),
    sqlite_autoincrement=True,
)
