"""One line an event, on standard error, with the request or job that it belongs to."""

import json
import logging
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from types import MappingProxyType

from app.core.settings import Settings

_context: ContextVar[Mapping[str, object]] = ContextVar("log_context", default=MappingProxyType({}))
_BUILT_IN = {*vars(logging.makeLogRecord({})), "message", "color_message", "data"}


@contextmanager
def log_context(**fields: object) -> Iterator[None]:
    """Add these fields to every line logged inside the block."""
    token = _context.set({**_context.get(), **fields})
    try:
        yield
    finally:
        _context.reset(token)


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        fields = {**_context.get(), **{k: v for k, v in vars(record).items() if k not in _BUILT_IN}}
        trace = {"traceback": self.formatException(record.exc_info)} if record.exc_info else {}
        level, message = record.levelname.lower(), record.getMessage()
        if self._as_json:
            head = {"time": time, "level": level, "logger": record.name, "message": message}
            return json.dumps({**head, **fields, **trace}, default=str)
        pairs = (f"{name}={json.dumps(value, default=str)}" for name, value in fields.items())
        return "\n".join([" ".join([time, level, message, *pairs]), *trace.values()])


def configure_logs(settings: Settings) -> None:
    handler = logging.StreamHandler()
    log_format = settings.log_format or ("text" if sys.stderr.isatty() else "json")
    handler.setFormatter(_Formatter(as_json=log_format == "json"))
    # Libraries only warn: their debug output can hold headers and addresses with passwords.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    for package in "app", "worker":
        logging.getLogger(package).setLevel(settings.log_level.upper())
