"""Alembic migrations, applied whenever a store is opened."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

FOLDER = Path(__file__).parent


def migrate(db: Connection, revision: str = "head") -> None:
    config = Config(attributes={"connection": db})
    config.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
    command.upgrade(config, revision)


def revision_of(db: Connection) -> str | None:
    return MigrationContext.configure(db).get_current_revision()


def is_up_to_date(db: Connection) -> bool:
    return revision_of(db) == ScriptDirectory(FOLDER).get_current_head()


def is_known(revision: str) -> bool:
    return revision in {each.revision for each in ScriptDirectory(FOLDER).walk_revisions()}
