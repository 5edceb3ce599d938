"""The tables of populations, and of what people say about their animals."""

from sqlalchemy import BigInteger, Column, Index, Integer, Table

from ethostream.streams.store.schema.columns import Text, key, metadata, value

populations = Table(
    "populations",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    value("profile", Text),
    value("generation", Integer),  # rises with each change to what runs, other than a model version
    sqlite_autoincrement=True,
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

renames = Table("renames", metadata, key("population", Integer), key("former", Text), value("present", Text))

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

# The animals that hold the records of each device, of each import, and of each name that a deployment has overruled.
origins = Table(
    "origins",
    metadata,
    key("population", Integer),
    key("origin", BigInteger),
    key("animal", BigInteger),
    sqlite_with_rowid=False,
)

retention = Table(
    "retention",
    metadata,
    key("population", Integer),
    Column("keep", BigInteger),
    value("closed_before", BigInteger),
    value("dropped_before", BigInteger),
    Column("frozen_before", BigInteger),
    Column("reached", BigInteger),  # a time that is known to have come, whatever the clock says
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
