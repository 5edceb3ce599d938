"""The tables of records and results, and of how far the stages have come with them."""

from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, Float, Index, Integer, LargeBinary, Table, text

from ethostream.streams.store.schema.columns import Text, key, metadata, serial, value

layouts = Table("layouts", metadata, key("id", BigInteger), value("fields", Text))


def _chunk_columns() -> list[Column[Any]]:
    return [
        key("population", Integer),
        key("stream", Text),
        key("animal", BigInteger),
        key("last", BigInteger),
        value("first", BigInteger),
        value("reach", BigInteger),  # the latest end of a row that spans time
        value("layout", BigInteger),
        value("data", LargeBinary),
    ]


chunks = Table("chunks", metadata, *_chunk_columns())

# Without a rowid an animal's small chunks lie side by side, so sealing them touches a page or two, not one each.
open_chunks = Table("open_chunks", metadata, *_chunk_columns(), sqlite_with_rowid=False)

buffered = Table(
    "buffered",
    metadata,
    serial("id"),
    value("population", Integer),
    value("kind", Text),
    value("name", Text),  # of a stream or a stage
    value("node", BigInteger),
    value("partition", Integer),
    value("fullness", Float),  # the share of its node that it takes
    value("stamp", BigInteger),  # the highest sequence number in a blob; for a marker, of the rows stored by key
    value("is_split", Boolean),  # a marker says so if its node hands rows down
    Column("layout", BigInteger),  # null in a marker
    value("data", LargeBinary),
    Index("buffered_by_node", "population", "kind", "name", "node", "partition", "stamp", "fullness"),
)

# But for `dirty_from`, a row may be behind those in `buffered`.
progress = Table(
    "progress",
    metadata,
    key("population", Integer),
    key("stage", Text),
    key("animal", BigInteger),
    value("until", BigInteger),
    Column("dirty_from", BigInteger),
    value("written", BigInteger),
    value("ended", Boolean),
    value("finished", Boolean),
    Column("latest_layout", BigInteger),
    Column("latest", LargeBinary),
    Column("latest_sequence", BigInteger),  # rises through the whole store as provisional rows are written
    Index(
        "dirty_progress",
        "stage",
        "dirty_from",
        sqlite_where=text("dirty_from IS NOT NULL"),
        postgresql_where=text("dirty_from IS NOT NULL"),
    ),
    sqlite_with_rowid=False,
)

checkpoints = Table(
    "checkpoints",
    metadata,
    key("population", Integer),
    key("stage", Text),
    key("animal", BigInteger),
    key("number", BigInteger),
    value("cursor", BigInteger),
    value("state_version", BigInteger),
    value("state", LargeBinary),
)

clocks = Table(
    "clocks",
    metadata,
    key("population", Integer),
    key("stage", Text),
    key("partition", Integer),
    value("as_of", BigInteger),
    Column("due", BigInteger),  # when the intake next needs a tick; null for at once
    Column("changes", BigInteger),  # counts the intake's batches of records
)

job_results = Table(
    "job_results",
    metadata,
    key("population", Integer),
    key("job", Text),
    value("wanted", BigInteger),  # rises whenever the job's input or window changes
    Column("answered", BigInteger),  # the value of `wanted` that the document was made from
    Column("due", BigInteger),  # when the time alone may change the result
    Column("hurried", BigInteger),  # the value of `wanted` that somebody waits for
)

# Apart from the counts above, which change with every fix.
job_documents = Table(
    "job_documents",
    metadata,
    key("population", Integer),
    key("job", Text),
    Column("input_digest", Text),
    value("document", LargeBinary),  # compressed
)

lanes = Table(
    "lanes",
    metadata,
    key("stage", Text),
    key("partition", Integer),
    value("epoch", BigInteger),
    value("position", BigInteger),
    value("revisions", Text),  # JSON: the last revision taken from each sender
    Column("reads_reference_data", Boolean),
)

queue = Table(
    "queue",
    metadata,
    serial("revision"),
    value("stage", Text),
    value("partition", Integer),
    value("sender", Text),
    value("payload", LargeBinary),
    sqlite_autoincrement=True,
)

numbers = Table("numbers", metadata, key("name", Text), value("value", BigInteger))
