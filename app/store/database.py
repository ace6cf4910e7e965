"""Connections to PostgreSQL or SQLite, and the database's clock."""

import shutil
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from pydantic_core import to_json
from sqlalchemy import URL, Double, Engine, create_engine, event, make_url
from sqlalchemy.exc import InterfaceError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.orm import Session
from sqlalchemy.sql.functions import FunctionElement

from app.core.settings import Settings

# The database is down, locked or full: the same call may succeed later.
OUTAGES = (OperationalError, InterfaceError, PoolTimeoutError)

_LOCK_SECONDS = 30  # SQLite has one writer at a time, and a large dataset takes seconds to store
_SPARE_BYTES = 2**20  # of disk, for the small transactions that end a job
_SQLITE_SETUP = (
    "PRAGMA page_size=16384",  # most bytes are in large blocks
    "PRAGMA journal_mode=WAL",
    "PRAGMA foreign_keys=ON",
    "PRAGMA secure_delete=FAST",  # within pages; `erasure` sees to whole ones
    "PRAGMA journal_size_limit=67108864",  # the log shrinks again after a large result
)


class Database:
    """Sessions are short: open one, do the SQL, and leave it before any slow work."""

    def __init__(self, settings: Settings, *, durable: bool = True) -> None:
        """A worker need not be `durable`: if a power cut loses its last commits, the part runs again."""
        url = settings.database_url or f"sqlite:///{settings.file('itemsmith.db')}"
        self.is_sqlite = url.startswith("sqlite")
        if self.is_sqlite:
            connect = partial(_sqlite_engine, make_url(url), durable)
            self._begin = "BEGIN IMMEDIATE"  # a transaction that began by reading could not wait to write
        else:
            from app.store import postgresql  # its driver takes a while to load

            connect = partial(_postgresql_engine, postgresql.parse_url(url), **postgresql.OPTIONS)
            self._begin = postgresql.transaction_settings(durable)
        self.engine = connect()
        # A pool of its own, so that reads never queue behind writers, and need no BEGIN or ROLLBACK.
        self._reader = connect(isolation_level="AUTOCOMMIT", pool_reset_on_return=None)
        # SQLite's own wait is a sleep with back-off; a lock hands over at once.
        self._one_writer = threading.Lock()

    def read(self) -> Session:
        """For `with`: each statement sees what was committed before it. Rows stay usable afterwards."""
        return Session(self._reader)

    @contextmanager
    def write(self) -> Iterator[Session]:
        """One transaction, committed at the end of the block. Rows stay usable afterwards."""
        with (
            Session(self.engine, expire_on_commit=False) as session,
            self._turn_to_write() if self.is_sqlite else nullcontext(),
            session.begin(),
        ):
            session.connection().exec_driver_sql(self._begin)
            yield session

    def require_disk(self, size: int) -> None:
        """Call it in a transaction that stores what a later one may have to delete.

        SQLite needs room to move its log into its file. If the log filled the disk, nothing could be deleted.
        """
        if self.is_sqlite:
            log = Path(f"{Path(str(self.engine.url.database)).resolve()}-wal")
            logged = size + (log.stat().st_size if log.exists() else 0)
            if shutil.disk_usage(log.parent).free < size + logged + _SPARE_BYTES:
                raise OperationalError(None, None, OSError("the disk is nearly full"))

    def end_frozen_writers(self) -> None:
        """On PostgreSQL, so that their locks are freed. SQLite has no way to."""
        if not self.is_sqlite:
            from app.store import postgresql

            with self.read() as session:
                postgresql.end_frozen_writers(session)

    def close(self) -> None:
        self.engine.dispose()
        self._reader.dispose()

    @contextmanager
    def _turn_to_write(self) -> Iterator[None]:
        if not self._one_writer.acquire(timeout=_LOCK_SECONDS):
            raise PoolTimeoutError("the database is locked")
        try:
            yield
        finally:
            self._one_writer.release()


def _engine(url: URL, setup: Sequence[str], **options: Any) -> Engine:
    engine = create_engine(url, hide_parameters=True, json_serializer=_as_json, pool_use_lifo=True, **options)
    run_on_connect(engine, setup)
    return engine


def _sqlite_engine(url: URL, durable: bool, **options: Any) -> Engine:
    setup = [*_SQLITE_SETUP, f"PRAGMA synchronous={'FULL' if durable else 'NORMAL'}"]
    # Connections are cheap to keep and slow to open, so there is one for each of the API's threads.
    return _engine(
        url, setup, pool_size=40, max_overflow=-1, connect_args={"timeout": _LOCK_SECONDS}, **options
    )


def _postgresql_engine(url: URL, **options: Any) -> Engine:
    from app.store.postgresql import watch_connections

    engine = _engine(url, (), **options)
    watch_connections(engine)
    return engine


def cause_of(outage: Exception) -> str:
    """For the log: the driver's words, on one line and without the statement."""
    return " ".join(str(getattr(outage, "orig", outage)).split())


def _as_json(document: object) -> str:
    return to_json(document, inf_nan_mode="null").decode()


def run_on_connect(engine: Engine, statements: Sequence[str]) -> None:
    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        for statement in statements:
            connection.execute(statement)
        connection.commit()


class Clock(FunctionElement[float]):
    """Seconds since 1970 by the database's clock, the only one that all machines share."""

    type = Double()
    inherit_cache = True


@compiles(Clock, "postgresql")
def _postgresql_clock(*_: Any, **__: Any) -> str:
    return "date_part('epoch', clock_timestamp())"


@compiles(Clock, "sqlite")
def _sqlite_clock(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"
