"""The table of the write buffers, and no index to write for each message."""

import sqlalchemy as sa
from alembic import op

revision = "write_buffers"
down_revision = "set_up"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "buffered",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("population", sa.Integer, nullable=False),
        sa.Column("kind", TEXT, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("node", sa.BigInteger, nullable=False),
        sa.Column("partition", sa.Integer, nullable=False),
        sa.Column("fullness", sa.Float, nullable=False),
        sa.Column("stamp", sa.BigInteger, nullable=False),
        sa.Column("is_split", sa.Boolean, nullable=False),
        sa.Column("layout", sa.BigInteger),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    covered = ["population", "kind", "name", "node", "partition", "stamp", "fullness"]
    op.create_index("buffered_by_node", "buffered", covered)
    op.drop_index("queue_by_sender")
    op.drop_index("queue_by_stage")
    if op.get_bind().dialect.name == "postgresql":
        # Such blobs are gone again too soon to be worth compressing.
        op.execute("ALTER TABLE buffered ALTER COLUMN data SET STORAGE EXTERNAL")
        op.execute("ALTER TABLE queue ALTER COLUMN payload SET STORAGE EXTERNAL")
