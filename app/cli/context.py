"""What the commands of the service share."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from pydantic import ValidationError

from app.core.errors import ForbiddenError, InvalidRequestError, UnavailableError
from app.core.settings import Settings

if TYPE_CHECKING:
    from app.store.database import Database

_NO_RIGHT = ("42501", "3F000")  # to a table or schema; to any schema at all

DataDir = Annotated[
    Path | None,
    typer.Option(
        help="The folder for the database and caches.", show_default="ITEMSMITH_DATA_DIR, or the user's"
    ),
]


def load_settings(data_dir: Path | None) -> Settings:
    os.umask(0o077)  # other people share the server
    if data_dir is not None:
        os.environ["ITEMSMITH_DATA_DIR"] = str(data_dir)  # for child processes too
    try:
        return Settings()
    except ValidationError as error:
        faults = (f"ITEMSMITH_{str(fault['loc'][0]).upper()}: {fault['msg']}." for fault in error.errors())
        raise InvalidRequestError(" ".join(faults)) from None


@contextmanager
def open_database(settings: Settings) -> Iterator["Database"]:
    """An outage or a missing right inside the block ends the command with a plain message."""
    from sqlalchemy.exc import ProgrammingError

    from app.store.database import OUTAGES, Database, cause_of

    try:
        yield Database(settings)
    except OUTAGES as error:
        raise UnavailableError(f"The database is unavailable: {cause_of(error)}") from None
    except ProgrammingError as error:
        if getattr(error.orig, "sqlstate", None) not in _NO_RIGHT:
            raise
        raise ForbiddenError(
            f"PostgreSQL says: {str(error.orig).splitlines()[0]}. Make the user of ITEMSMITH_DATABASE_URL "
            "the owner of the database and its tables, or run: GRANT USAGE, CREATE ON SCHEMA public TO name"
        ) from None
