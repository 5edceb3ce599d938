"""Imports that can be taken back, records that wait for their time, and a retention that doubts the clock."""

import json

import sqlalchemy as sa
from alembic import op

revision = "imports"
down_revision = "typed_tables"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.create_table(
        "imports",
        sa.Column("id", SERIAL, primary_key=True),
        sa.Column("population", sa.Integer, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("received", "records")),
        *(sa.Column(name, sa.BigInteger) for name in ("first", "last", "undone")),
        sa.Column("facts", TEXT, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("imports_by_population", "imports", ["population", "id"])
    op.create_table(
        "import_sets",
        sa.Column("population", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("key", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("members", TEXT, nullable=False),
    )
    op.create_table(
        "held_records",
        sa.Column("id", SERIAL, primary_key=True),
        sa.Column("population", sa.Integer, nullable=False),
        sa.Column("due", sa.BigInteger, nullable=False),
        sa.Column("payload", sa.LargeBinary, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("held_by_time", "held_records", ["population", "due"])
    for name in ("frozen_before", "reached"):
        op.add_column("retention", sa.Column(name, sa.BigInteger))
    op.execute("UPDATE retention SET frozen_before = closed_before")
    op.execute("UPDATE retention SET reached = closed_before + keep WHERE closed_before > 0")
    _give_back_tracks()


def _give_back_tracks() -> None:
    """Have the intake assign again the records of collars that have deployments, which now spare earlier wearers."""
    db = op.get_bind()
    holders = db.execute(
        sa.text(
            "SELECT DISTINCT origins.population, origins.animal, numbers.value FROM origins, deployments, numbers "
            "WHERE deployments.population = origins.population AND deployments.device = origins.origin "
            "AND numbers.name = 'partitions' ORDER BY 1, 2"
        )
    ).all()
    queue = sa.table("queue", *map(sa.column, ("stage", "partition", "sender")), sa.column("payload", sa.LargeBinary))
    for population, animal, partitions in holders:
        review = {"kind": "Review", "values": {"population": population, "animal": animal}, "arrays": []}
        payload = f"{json.dumps(review)}\n".encode()
        db.execute(queue.insert().values(stage="intake", partition=animal % partitions, sender="", payload=payload))
