"""The tables of imports, and of records that wait for their time."""

from sqlalchemy import BigInteger, Column, Index, Integer, LargeBinary, Table

from ethostream.streams.store.schema.columns import Text, key, metadata, serial, value

imports = Table(
    "imports",
    metadata,
    serial("id"),
    value("population", Integer),
    value("name", Text),
    value("received", BigInteger),
    value("records", BigInteger),
    Column("first", BigInteger),
    Column("last", BigInteger),
    Column("undone", BigInteger),
    value("facts", Text),  # JSON: what it said of animals, and what that replaced
    Index("imports_by_population", "population", "id"),
    sqlite_autoincrement=True,
)

# The sets of two or more imports that have brought one record. The key of a set of one is its id.
import_sets = Table("import_sets", metadata, key("population", Integer), key("key", BigInteger), value("members", Text))

held_records = Table(
    "held_records",
    metadata,
    serial("id"),
    value("population", Integer),
    value("due", BigInteger),
    value("payload", LargeBinary),
    Index("held_by_time", "population", "due"),
    sqlite_autoincrement=True,
)
