"""Shared zones, moves to several paddocks, absences, and the watch computed again under its new rules."""

import sqlalchemy as sa
from alembic import op

revision = "moves_and_absences"
down_revision = "imports"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
EARLIEST = -(2**62)


def upgrade() -> None:
    op.add_column("zones", sa.Column("use", TEXT))
    op.add_column("moves", sa.Column("further_zones", TEXT))
    op.add_column("alerts", sa.Column("zone", sa.BigInteger))
    op.create_table(
        "absences",
        sa.Column("population", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("animal", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("start", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("end", sa.BigInteger, nullable=False),
        sa.Column("kind", TEXT, nullable=False),
    )
    op.create_table(
        "last_running",
        sa.Column("population", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("time", sa.BigInteger, nullable=False),
    )
    _recompute_the_watch()


def _recompute_the_watch() -> None:
    """Else its stored transitions would be of the old rules, and the state that must end them of the new."""
    progress = sa.table("progress", *map(sa.column, ("population", "stage", "until", "dirty_from")))
    retention = sa.table("retention", sa.column("population"), sa.column("frozen_before", sa.BigInteger))
    horizon = sa.select(retention.c.frozen_before).where(retention.c.population == progress.c.population)
    since = sa.func.coalesce(horizon.scalar_subquery(), sa.literal(EARLIEST, sa.BigInteger))
    op.execute(progress.update().where(progress.c.stage == "watch", progress.c.until >= since).values(dirty_from=since))
