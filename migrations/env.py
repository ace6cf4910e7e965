"""Alembic runs this file. `itemsmith migrate` hands it an open transaction; `alembic` itself does not."""

from alembic import context
from sqlalchemy import Connection

from app.core.settings import Settings
from app.store.database import Database
from app.store.models import Base


def run(connection: Connection) -> None:
    context.configure(connection, target_metadata=Base.metadata, render_as_batch=True)
    context.run_migrations()


if (connection := context.config.attributes.get("connection")) is not None:
    run(connection)
else:
    with Database(Settings()).write() as session:
        run(session.connection())
