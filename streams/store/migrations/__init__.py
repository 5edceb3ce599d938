"""Alembic migrations, applied whenever a store is opened. Alembic is imported only when there is one to apply."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

FOLDER = Path(__file__).parent
NEWEST = "job_documents"


def migrate(db: Connection, revision: str = "head") -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": db})
    config.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
    command.upgrade(config, revision)


def revision_of(db: Connection) -> str | None:
    exists = inspect(db).has_table("alembic_version")
    return db.scalar(text("SELECT version_num FROM alembic_version")) if exists else None


def revisions() -> list[str]:
    """All that this release knows, the newest first."""
    from alembic.script import ScriptDirectory

    return [each.revision for each in ScriptDirectory(FOLDER).walk_revisions()]
