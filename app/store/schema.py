"""Bringing the database up to this release's schema."""

import sqlite3

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import func, select, text
from sqlalchemy.orm import Session

from app.core.errors import ConflictError
from app.store.database import Database

_MIGRATION_LOCK = 0x4974656D  # any number; it only has to be the same in every process
_OLDEST_SQLITE = (3, 24)  # the first with upserts


def _config() -> Config:
    config = Config()
    config.set_main_option("script_location", "migrations:.")
    return config


def _require_fit(session: Session) -> None:
    if session.get_bind().dialect.name == "sqlite":
        if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            raise ConflictError(
                f"This Python has SQLite {sqlite3.sqlite_version}, and 3.24 or later is needed. "
                "Use a newer Python, or PostgreSQL and Redis."
            )
    elif (encoding := session.scalar(text("SHOW server_encoding"))) != "UTF8":
        raise ConflictError(
            f"The database's encoding is {encoding}, which cannot hold every label. "
            "Use one made with: CREATE DATABASE name ENCODING 'UTF8' TEMPLATE template0 LOCALE 'C'"
        )


def _is_current(session: Session) -> bool:
    _require_fit(session)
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
