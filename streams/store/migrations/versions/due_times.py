"""When each population next needs a tick, and whether somebody waits for a job."""

import sqlalchemy as sa
from alembic import op

revision = "due_times"
down_revision = "moves_and_absences"


def upgrade() -> None:
    for table, names in (("clocks", ("due", "changes")), ("job_results", ("due", "hurried"))):
        for name in names:
            op.add_column(table, sa.Column(name, sa.BigInteger))
