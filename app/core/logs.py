"""One line an event, on standard error, with the request or job that it belongs to."""

import logging
import sys

import structlog
from structlog import processors
from structlog.typing import Processor

from app.core.settings import Settings


def configure_logs(settings: Settings) -> None:
    """A line has the fields in its `extra`, and those that `structlog.contextvars` has bound."""
    rendering: list[Processor] = [
        structlog.dev.ConsoleRenderer(
            colors=False, exception_formatter=structlog.dev.plain_traceback, repr_native_str=True
        )
    ]
    if (settings.log_format or ("text" if sys.stderr.isatty() else "json")) == "json":
        rendering = [
            processors.format_exc_info,
            processors.EventRenamer("message"),
            processors.JSONRenderer(default=str),
        ]
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=[
                processors.TimeStamper("iso", key="time"),
                processors.add_log_level,
                structlog.stdlib.add_logger_name,
                structlog.contextvars.merge_contextvars,
                structlog.stdlib.ExtraAdder(),
            ],
            processors=[structlog.stdlib.ProcessorFormatter.remove_processors_meta, *rendering],
        )
    )
    # Libraries only warn: their debug output can hold headers and addresses with passwords.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    for package in "app", "worker":
        logging.getLogger(package).setLevel(settings.log_level.upper())
