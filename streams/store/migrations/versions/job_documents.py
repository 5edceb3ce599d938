"""The jobs' documents, compressed and in a table of their own."""

import sqlalchemy as sa
import zstandard
from alembic import op

revision = "job_documents"
down_revision = "write_buffers"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    documents = op.create_table(
        "job_documents",
        sa.Column("population", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("job", TEXT, primary_key=True),
        sa.Column("input_digest", TEXT),
        sa.Column("document", sa.LargeBinary, nullable=False),
    )
    stored = sa.text("SELECT population, job, input_digest, document FROM job_results WHERE document IS NOT NULL")
    for row in op.get_bind().execute(stored).mappings().all():
        op.bulk_insert(documents, [{**row, "document": zstandard.compress(row["document"].encode())}])
    for name in ("document", "input_digest"):
        op.drop_column("job_results", name)
