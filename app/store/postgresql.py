"""Connections to PostgreSQL. Through a pooler, which shares them out, they keep no state between uses."""

import re
import select
from typing import Any

import psycopg
from psycopg import errors
from sqlalchemy import URL, Engine, event, make_url, text
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import DisconnectionError, OperationalError
from sqlalchemy.orm import Session

from app.core.errors import InvalidRequestError

_CONNECT_SECONDS = 5  # a client should hear 503 before it gives up
_FROZEN_SECONDS = 30  # a process that freezes in a transaction must not keep its locks for ever
_RUNS_BEFORE_PREPARING = 1
_WRITER = "itemsmith writing"
_END_FROZEN = text(
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() "
    "AND usename = current_user AND application_name = :name AND wait_event = 'ClientRead' "
    "AND state_change < clock_timestamp() - make_interval(secs => :seconds)"
)
_SEVERAL_HOSTS = re.compile(r"(?P<start>[\w+]+://(?:.*@)?)(?P<hosts>[^/?@]*,[^/?@]*)(?P<end>(?:[/?][^@]*)?)")
_HOST = re.compile(r"\[?(.*?)\]?(?::(\d+))?")
# The server answers, but this connection is of no more use. A new one may reach the new primary.
_PASSING = (errors.IdleInTransactionSessionTimeout, errors.ReadOnlySqlTransaction)

OPTIONS: dict[str, Any] = {
    "pool_size": 10,
    "max_overflow": 0,
    "connect_args": {"prepare_threshold": None, "client_encoding": "utf8"},
}


def parse_url(given: str) -> URL:
    """With our defaults. It may list hosts as libpq does, `one:5432,two:5432`: the writable one is used."""
    defaults = {
        "connect_timeout": str(_CONNECT_SECONDS),
        "tcp_user_timeout": str(_FROZEN_SECONDS * 1000),
        "keepalives_idle": "60",
    }
    if several := _SEVERAL_HOSTS.fullmatch(given):
        places = [
            place.groups("5432") for each in several["hosts"].split(",") if (place := _HOST.fullmatch(each))
        ]
        hosts, ports = map(",".join, zip(*places, strict=True))
        defaults |= {"host": hosts, "port": ports, "target_session_attrs": "read-write"}
        given = several["start"] + several["end"]
    try:
        url = make_url(given)
    except ValueError:
        raise InvalidRequestError("ITEMSMITH_DATABASE_URL: the port must be a number.") from None
    known = {option.keyword.decode() for option in psycopg.pq.Conninfo.get_defaults()}
    if unknown := sorted(url.query.keys() - known):
        raise InvalidRequestError(
            f"ITEMSMITH_DATABASE_URL: PostgreSQL has no connection parameter {unknown[0]!r}. Leave it out."
        )
    return url.set(drivername="postgresql+psycopg", query={**defaults, **url.query})


def transaction_settings(durable: bool) -> str:
    statement = (
        f"SET LOCAL idle_in_transaction_session_timeout = '{_FROZEN_SECONDS}s'; "
        f"SET LOCAL application_name = '{_WRITER}'"
    )
    return statement if durable else f"{statement}; SET LOCAL synchronous_commit = off"


def end_frozen_writers(session: Session) -> None:
    """Those that stopped halfway through sending statements. The server's timeout does not see them."""
    session.execute(_END_FROZEN, {"name": _WRITER, "seconds": _FROZEN_SECONDS})


def watch_connections(engine: Engine) -> None:
    @event.listens_for(engine, "connect")
    def prepare_if_direct(connection: Any, _: object) -> None:
        """Planning takes longer than most of our statements. A pooler gives a made-up process id."""
        if connection.execute("SELECT pg_backend_pid()").fetchone() == (connection.info.backend_pid,):
            connection.prepare_threshold = _RUNS_BEFORE_PREPARING
        connection.commit()

    @event.listens_for(engine, "checkout")
    def replace_if_closed(connection: Any, *_: object) -> None:
        """An idle connection has something to read only if the server ended it. This spares a ping."""
        poller = select.poll()
        poller.register(connection.fileno(), select.POLLIN)
        if poller.poll(0):
            raise DisconnectionError

    @event.listens_for(engine, "handle_error")
    def as_outage(context: ExceptionContext) -> OperationalError | None:
        if not isinstance(context.original_exception, _PASSING):
            return None
        context.is_disconnect = True
        return OperationalError(None, None, context.original_exception)
