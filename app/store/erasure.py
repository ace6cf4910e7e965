"""Making deleted data leave SQLite's files, where it would lie readable in free pages and in the log.

Free pages are cut off the end of the file, a few at a time. Overwriting them as they are freed would need as
much disk as is being deleted, so a full disk could never be cleared.
"""

import logging
import sqlite3
import time
from contextlib import closing

from app.store.database import Database

logger = logging.getLogger(__name__)

_INCREMENTAL = 2  # of `auto_vacuum`
_PAGES_AT_ONCE = 256  # holds the one write lock for some milliseconds
_PAUSE_SECONDS = 0.005  # lets other writers in
_WAIT_SECONDS = 1  # for readers to leave the log; writers wait behind us meanwhile


def allow_erasure(database: Database) -> None:
    """A file that was made without it is rewritten, once."""
    if not database.is_sqlite:
        return
    try:
        with _connect(database) as connection:
            if _pragma(connection, "auto_vacuum") != _INCREMENTAL:
                connection.executescript(f"PRAGMA auto_vacuum={_INCREMENTAL}; VACUUM")
    except sqlite3.OperationalError as error:
        logger.warning(
            "Deleted data stays in the database file until a later start can rewrite it: %s", error
        )


def erase_deleted(database: Database) -> None:
    """What a busy database does not allow now is left for the next call."""
    if not database.is_sqlite:
        return
    try:
        with _connect(database) as connection:
            while _pragma(connection, "auto_vacuum") and _pragma(connection, "freelist_count"):
                connection.executescript(f"PRAGMA incremental_vacuum({_PAGES_AT_ONCE})")
                time.sleep(_PAUSE_SECONDS)
            _pragma(connection, "wal_checkpoint(TRUNCATE)")
    except sqlite3.OperationalError as error:
        logger.info("Deleted data will be erased later: %s", error)


def _connect(database: Database) -> closing[sqlite3.Connection]:
    connection = sqlite3.connect(str(database.engine.url.database), _WAIT_SECONDS)
    connection.executescript("PRAGMA secure_delete=FAST; PRAGMA synchronous=NORMAL")
    return closing(connection)


def _pragma(connection: sqlite3.Connection, name: str) -> object:
    return connection.execute(f"PRAGMA {name}").fetchall()[0][0]
