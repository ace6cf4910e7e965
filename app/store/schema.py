"""Bringing the database up to this release's schema."""

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.core.errors import ConflictError
from app.store.database import Database

_MIGRATION_LOCK = 0x4974656D  # any number; it only has to be the same in every process


def _config() -> Config:
    config = Config()
    config.set_main_option("script_location", "migrations:.")
    return config


def _is_current(session: Session) -> bool:
    scripts = ScriptDirectory.from_config(_config())
    revision = MigrationContext.configure(session.connection()).get_current_revision()
    if revision not in (None, *(script.revision for script in scripts.walk_revisions())):
        raise ConflictError("The database was written by a later release of Itemsmith. Upgrade this one.")
    return revision == scripts.get_current_head()


def require_current(database: Database) -> None:
    with database.read() as session:
        if not _is_current(session):
            raise ConflictError("The database is empty or from an earlier release. Run `itemsmith migrate`.")


def migrate(session: Session, database: Database) -> None:
    """Safe to repeat, and to run from several processes at once: they take turns until `session` commits."""
    if not database.is_sqlite:
        session.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
    if not _is_current(session):
        config = _config()
        config.attributes["connection"] = session.connection()
        command.upgrade(config, "head")
