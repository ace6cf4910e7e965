"""Bringing the database up to this release's schema."""

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import func, select

from app.errors import ConflictError
from app.store.database import Database

_MIGRATION_LOCK = 0x4974656D  # any number; it only has to be the same in every process


def migrate(database: Database) -> None:
    """Safe to repeat, and to run from several processes at once."""
    config = Config()
    config.set_main_option("script_location", "migrations:.")
    with database.write() as session:
        if not database.is_sqlite:
            session.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        config.attributes["connection"] = session.connection()
        try:
            command.upgrade(config, "head")
        except CommandError as error:
            raise ConflictError(
                f"The database was written by a later release of Itemsmith. {error}"
            ) from None
