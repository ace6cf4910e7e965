"""Bringing the database up to this release's schema. Alembic is slow to load, so only a change uses it."""

import pkgutil

from sqlalchemy import func, inspect, select, text
from sqlalchemy.orm import Session

from app.core.errors import ConflictError
from app.store.database import Database
from migrations import versions

_MIGRATION_LOCK = 0x4974656D  # any number; it only has to be the same in every process


def _revisions() -> list[str]:
    """Oldest first. Revisions are numbered in order, and 0001 is in `r0001_what_it_does.py`."""
    return sorted(module.name[1:5] for module in pkgutil.iter_modules(versions.__path__))


def _is_current(session: Session) -> bool:
    if not inspect(session.connection()).has_table("alembic_version"):
        return False
    revision = session.scalar(text("SELECT version_num FROM alembic_version"))
    if revision not in (None, *_revisions()):
        raise ConflictError("The database was written by a later release of Itemsmith. Upgrade this one.")
    return bool(revision == _revisions()[-1])


def require_current(database: Database) -> None:
    with database.read() as session:
        if not _is_current(session):
            raise ConflictError("The database is empty or from an earlier release. Run `itemsmith migrate`.")


def migrate(session: Session, database: Database) -> None:
    """Safe to repeat, and to run from several processes at once: they take turns until `session` commits."""
    if not database.is_sqlite:
        session.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
    if not _is_current(session):
        from alembic import command, config

        options = config.Config(attributes={"connection": session.connection()})
        options.set_main_option("script_location", "migrations:.")
        command.upgrade(options, "head")
