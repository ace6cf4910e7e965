"""Waking workers through Celery. A message says only "look at the table", so losing one costs a moment."""

import logging
from typing import Any

from celery import Celery
from kombu.exceptions import OperationalError
from sqlalchemy.exc import DBAPIError

from app.core.settings import Settings

logger = logging.getLogger(__name__)

TASK = "itemsmith.run_parts"
QUEUE = "itemsmith"
_SOCKET_SECONDS = (
    2  # how long a hung Redis may hold up a request; above the 1 s for which a worker blocks on it
)
_OUTAGES = (OperationalError, DBAPIError, OSError)


def make_celery(settings: Settings) -> Celery:
    url = settings.broker_url or f"sqlite:///{settings.file('broker.db')}"
    transport: dict[str, Any]
    if url.startswith("sqlite:"):
        # A late acknowledgement is the only way here to take no more messages than there are slots.
        transport = {"broker_transport": "app.queue.embedded_broker:Transport", "task_acks_late": True}
        options = {}
    else:
        # On Redis it would deliver a long task again when its visibility timeout passed.
        transport = {"worker_disable_prefetch": True}
        options = {"socket_timeout": _SOCKET_SECONDS, "socket_connect_timeout": _SOCKET_SECONDS}
    celery = Celery("itemsmith", set_as_current=False)
    celery.conf.update(
        broker_url=url,
        broker_transport_options={**options, "max_retries": 0},
        broker_connection_max_retries=None,
        task_default_queue=QUEUE,
        task_ignore_result=True,
        task_publish_retry=False,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        **transport,
    )
    return celery


class Broker:
    def __init__(self, settings: Settings) -> None:
        self._celery = make_celery(settings)
        self._was_up = True

    def wake(self, count: int = 1) -> None:
        """Never raises: workers send these again for as long as parts wait."""
        try:
            for _ in range(count):
                self._celery.send_task(TASK, ignore_result=True)
        except _OUTAGES as error:
            if self._was_up:
                logger.warning("The broker is unavailable, so queued jobs wait.", extra={"cause": str(error)})
            self._was_up = False
        else:
            self._was_up = True

    def is_up(self) -> bool:
        with self._celery.connection_for_write() as connection:
            try:
                connection.default_channel.queue_declare(QUEUE)
            except _OUTAGES + connection.connection_errors:
                return False
        return True
