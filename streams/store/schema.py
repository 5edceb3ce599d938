"""The tables. Each is written by one module of the store, and a change here needs a migration."""

from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, Float, Index, Integer, LargeBinary, MetaData, Table, text, types

metadata = MetaData()

# Names sort by code point on both databases, whatever the server's locale.
Text = types.Text().with_variant(types.Text(collation="C"), "postgresql")


def key(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)


def value(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, nullable=False)


def serial(name: str) -> Column[Any]:
    return Column(name, BigInteger().with_variant(Integer, "sqlite"), primary_key=True)


numbers = Table("numbers", metadata, key("name", Text), value("value", BigInteger))

populations = Table(
    "populations",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    value("profile", Text),
    value("generation", Integer),  # rises with each change to what runs, other than a model version
    sqlite_autoincrement=True,
)

model_versions = Table(
    "model_versions",
    metadata,
    key("population", Integer),
    key("stage", Text),
    key("number", Integer),
    value("applies_from", BigInteger),
    value("model", Text),
)

names = Table(
    "names",
    metadata,
    key("population", Integer),
    key("key", BigInteger),
    value("name", Text),
    Index("names_in_order", "population", "name"),
)

animals = Table(
    "animals",
    metadata,
    key("population", Integer),
    key("animal", BigInteger),
    value("attributes", Text),  # JSON
    Column("fate", Text),
    Column("fate_time", BigInteger),
)

deletions = Table(
    "deletions", metadata, key("population", Integer), key("animal", BigInteger), value("time", BigInteger)
)

memberships = Table(
    "memberships",
    metadata,
    key("population", Integer),
    key("animal", BigInteger),
    key("start", BigInteger),
    Column("group_name", Text),  # it holds until the animal's next row; null for no group
)

deployments = Table(
    "deployments",
    metadata,
    key("population", Integer),
    key("device", BigInteger),
    key("start", BigInteger),
    value("end", BigInteger),
    value("animal", BigInteger),
)

# The animals under which each device's records lie, and those of each name that a deployment has overruled.
origins = Table(
    "origins",
    metadata,
    key("population", Integer),
    key("origin", BigInteger),
    key("animal", BigInteger),
    sqlite_with_rowid=False,
)

tokens = Table(
    "tokens",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("digest", Text, nullable=False, unique=True),
    value("role", Text),
    Column("population", Integer),
    value("note", Text),
    value("created", BigInteger),
    sqlite_autoincrement=True,
)

renames = Table("renames", metadata, key("population", Integer), key("former", Text), value("present", Text))

fits = Table(
    "fits",
    metadata,
    key("population", Integer),
    key("stage", Text),
    Column("time", BigInteger),
    Column("sample_size", BigInteger),
    Column("sample_digest", Text),
    Column("drift_noticed", BigInteger),
)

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

published_events = Table("published_events", metadata, key("population", Integer), value("event", BigInteger))

digests = Table("digests", metadata, key("population", Integer), key("receiver", Text), value("date", Text))

retention = Table(
    "retention",
    metadata,
    key("population", Integer),
    Column("keep", BigInteger),
    value("closed_before", BigInteger),
    value("dropped_before", BigInteger),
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
)

job_results = Table(
    "job_results",
    metadata,
    key("population", Integer),
    key("job", Text),
    value("wanted", BigInteger),  # rises whenever the job's input or window changes
    Column("answered", BigInteger),  # the value of `wanted` that the document was made from
    Column("document", Text),
    Column("input_digest", Text),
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
    Index("queue_by_stage", "stage", "partition", "revision"),
    Index("queue_by_sender", "sender", "revision"),
    sqlite_autoincrement=True,
)

zones = Table(
    "zones",
    metadata,
    key("population", Integer),
    key("name", Text),
    key("start", BigInteger),
    key("part", Integer),  # zones in one file may share a name
    value("end", BigInteger),
    value("keep_out", Boolean),
    Column("group_name", Text),
    value("shape", LargeBinary),  # WKB
)

moves = Table(
    "moves",
    metadata,
    key("population", Integer),
    key("group_name", Text),  # empty for all animals
    key("start", BigInteger),
    value("settled", BigInteger),
    value("zone", Text),
)

alerts = Table(
    "alerts",
    metadata,
    serial("id"),
    value("population", Integer),
    value("origin", Text),  # the job that keeps it
    value("animal", BigInteger),
    value("kind", Text),
    value("opened", BigInteger),
    value("closed", BigInteger),
    value("began", BigInteger),
    Column("lon", Float),
    Column("lat", Float),
    value("reason", Text),
    value("urgent", Boolean),
    value("withdrawn", Boolean),  # late records have shown that it was none; it is kept in case they show otherwise
    value("found", BigInteger),
    Column("acknowledged", BigInteger),
    Index("alerts_by_animal", "population", "animal"),
    Index("alerts_by_time", "population", "opened"),
    sqlite_autoincrement=True,
)

mutes = Table(
    "mutes",
    metadata,
    key("population", Integer),
    key("animal", BigInteger),  # 0 for all
    key("kind", Text),  # empty for all
    value("until", BigInteger),
)

notified_alerts = Table(
    "notified_alerts",
    metadata,
    key("receiver", Text),
    key("alert", BigInteger),
    Column("thread", BigInteger),  # the first alert of its message; null after a digest, and once its end is told
    value("time", BigInteger),
    value("ended", Boolean),  # the receiver's last word was that it is over
    Index("notified_by_thread", "receiver", "thread"),
)

outbox = Table(
    "outbox",
    metadata,
    serial("id"),
    value("population", Integer),
    value("receiver", Text),
    value("title", Text),
    value("payload", Text),
    value("written", BigInteger),
    value("attempts", Integer),
    Column("next_attempt", BigInteger),  # null once it is sent
    Column("problem", Text),
    Index("outbox_due", "receiver", "next_attempt"),
    sqlite_autoincrement=True,
)
