"""The tables of how far each feed has been read."""

from sqlalchemy import BigInteger, Integer, Table

from ethostream.streams.store.schema.columns import Text, key, metadata, value

feed_cursors = Table(
    "feed_cursors",
    metadata,
    key("population", Integer),
    key("feed", Text),
    key("name", Text),
    value("position", BigInteger),
)

feed_files = Table(
    "feed_files",
    metadata,
    key("population", Integer),
    key("feed", Text),
    key("file", Text),
    value("size", BigInteger),
    value("modified_ns", BigInteger),
)
