"""The tables of zones, alerts and notifications."""

from sqlalchemy import BigInteger, Boolean, Column, Float, Index, Integer, LargeBinary, Table

from ethostream.streams.store.schema.columns import Text, key, metadata, serial, value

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
    Column("use", Text),
)

moves = Table(
    "moves",
    metadata,
    key("population", Integer),
    key("group_name", Text),  # empty for all animals
    key("start", BigInteger),
    value("settled", BigInteger),
    value("zone", Text),  # empty where it ends the last move
    Column("further_zones", Text),  # JSON
)

absences = Table(
    "absences",
    metadata,
    key("population", Integer),
    key("animal", BigInteger),
    key("start", BigInteger),
    value("end", BigInteger),
    value("kind", Text),
)

last_running = Table("last_running", metadata, key("population", Integer), value("time", BigInteger))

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
    Column("zone", BigInteger),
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
    Column("reminders", Integer),
    Column("quiet_at_m", Integer),
    Index("notified_by_thread", "receiver", "thread"),
)

digests = Table("digests", metadata, key("population", Integer), key("receiver", Text), value("date", Text))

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
    Column("next_attempt", BigInteger),  # null once it is sent, or given up
    Column("problem", Text),
    Column("attempted", BigInteger),
    Index("outbox_due", "receiver", "next_attempt"),
    sqlite_autoincrement=True,
)
