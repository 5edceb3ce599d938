"""Settings that are made in the console, invitations, and what reminders and deliveries must remember."""

import sqlalchemy as sa
from alembic import op

revision = "set_up"
down_revision = "due_times"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "settings",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("kind", TEXT, nullable=False),
        sa.Column("content", TEXT, nullable=False),
        sqlite_autoincrement=True,
    )
    op.add_column("tokens", sa.Column("invited_until", sa.BigInteger))
    op.add_column("notified_alerts", sa.Column("reminders", sa.Integer))
    op.add_column("notified_alerts", sa.Column("quiet_at_m", sa.Integer))
    op.add_column("outbox", sa.Column("attempted", sa.BigInteger))
    op.execute("UPDATE outbox SET attempted = written WHERE attempts > 0")
